"""Averaging gradients over a group: during the backward pass on torch's DDP, or at its end.

DDP expects one backward pass for each forward pass, which reaches just the parameters that the
outputs came from. It skips the reduction in a second pass, and raises if the loss uses another
parameter. So it is never given the model. It holds the leaves, is started by the first gradient of
each backward pass, and is told at the end of that pass which leaves got none.
"""

from __future__ import annotations

import functools
import weakref
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import torch
import torch.distributed as dist
from torch.autograd.graph import get_gradient_edge
from torch.utils.weak import WeakIdKeyDictionary

from paddleshim._job import meeting as _meeting
from paddleshim._job.group import Group, get_world_size
from paddleshim._kernels.group_gradients import combine
from paddleshim._kernels.torch_private import after_backward, in_backward

TWO_GRADIENTS = (
    "a data-parallel parameter got two gradients in one backward pass, as when a PyLayer calls "
    "backward itself; use fleet.utils.recompute, or else no_sync and fused_allreduce_gradients"
)
#: The leaves whose gradient is a mean over this group, which only one of its processes holds.
SCATTERED: Any = WeakIdKeyDictionary()


def anywhere(here: list[bool], device: torch.device, group: Group) -> list[bool]:
    """For each flag, whether any process has it set."""
    counts = torch.tensor(here, dtype=torch.int32).to(device, non_blocking=True)
    group._call(dist.all_reduce, counts)
    return here if all(here) else counts.bool().tolist()


def _is_averaged(leaf: torch.Tensor, group: Group) -> bool:
    ranks = SCATTERED[leaf].ranks if leaf in SCATTERED else []
    if ranks != group.ranks and len(set(ranks) & set(group.ranks)) > 1:
        raise ValueError(f"gradients sharded over {ranks} cannot be averaged over {group.ranks}")
    return ranks == group.ranks


def _mean_of_rows(leaf: torch.Tensor, group: Group) -> torch.Tensor:
    """The mean of the processes' sparse gradients. Each fills its own stretch of a common list."""
    own = None if leaf.grad is None else leaf.grad.coalesce()
    counts = torch.zeros(group.nranks, dtype=torch.int64, device=leaf.device)
    counts[group.rank] = 0 if own is None else len(own.values())
    group._call(dist.all_reduce, counts)
    total, start = int(counts.sum()), int(counts[: group.rank].sum())
    rows, values = counts.new_zeros(total), leaf.new_zeros(total, *leaf.shape[1:])
    if own is not None:
        stretch = slice(start, start + len(own.values()))
        rows[stretch], values[stretch] = own.indices()[0], own.values() / group.nranks
    group._call(dist.all_reduce, rows)
    group._call(dist.all_reduce, values)
    return torch.sparse_coo_tensor(rows[None], values, leaf.shape, check_invariants=False)


def average(leaves: Sequence[torch.Tensor], group: Group, bucket_bytes: float) -> None:
    """Average their gradients now. One that no process has stays None."""
    if not (leaves := [leaf for leaf in leaves if not _is_averaged(leaf, group)]):
        return
    held = [leaf.grad is not None for leaf in leaves]
    dense = [leaf.grad is not None and not leaf.grad.is_sparse for leaf in leaves]
    flags = anywhere(held + dense, leaves[0].device, group)
    gradients = []
    for leaf, is_used, is_dense in zip(leaves, flags, flags[len(leaves) :], strict=False):
        if is_dense:
            zeros = functools.partial(torch.zeros_like, leaf, dtype=leaf.grad_dtype)
            leaf.grad = zeros() if leaf.grad is None else leaf.grad.to_dense()
            gradients.append(leaf.grad)
        elif is_used:
            leaf.grad = _mean_of_rows(leaf, group)
    combine(gradients, group, group.nranks, bucket_bytes)


@functools.lru_cache(maxsize=1)
def _second_connection(world: Any) -> Any:
    return dist.new_group(timeout=_meeting.patience())


def bucket_connection(group: Group) -> Any:
    """The torch group that DDP uses.

    When a bucket leaves depends on the parameters that a process used, so buckets must not queue
    with what else a backward pass exchanges, such as `SyncBatchNorm`'s statistics. Only the whole
    job can open another connection.
    """
    own = group._connected()
    return _second_connection(dist.group.WORLD) if group.nranks == get_world_size() else own


class _Leaves(torch.nn.Module):
    def __init__(self, leaves: Sequence[torch.Tensor]) -> None:
        super().__init__()
        self.leaves = leaves

    def named_parameters(self, *args: Any, **kwargs: Any) -> Iterator[tuple[str, Any]]:
        return ((str(at), leaf) for at, leaf in enumerate(self.leaves))

    def forward(self) -> None:
        """Calling DDP only readies it for a backward pass, so there is nothing to compute."""


class _NoGradient(torch.autograd.Function):
    """Its backward pass visits the inputs, and gives them nothing."""

    @staticmethod
    def forward(ctx: Any, *leaves: torch.Tensor) -> torch.Tensor:
        return leaves[0].new_zeros((), dtype=torch.float32)

    @staticmethod
    def backward(ctx: Any, *_: torch.Tensor) -> tuple[None, ...]:
        return (None,) * len(ctx.needs_input_grad)


def _identities(leaves: Sequence[torch.Tensor]) -> list[tuple[Any, torch.Size]]:
    """The nodes that DDP hooks, which a cast replaces, and the shapes that it lays out."""
    return [(get_gradient_edge(leaf).node, leaf.shape) for leaf in leaves]


def _suit_ddp(leaves: Sequence[Any]) -> bool:
    """It takes plain tensors on one device, without sparse gradients or `master_grad`'s."""
    if any(hasattr(leaf, "has_sparse_gradient") for leaf in leaves):
        return False
    plain, device = (torch.Tensor, torch.nn.Parameter), leaves[0].device
    return all(type(x) in plain and x.device == device and x.grad_dtype is x.dtype for x in leaves)


class _Overlap:
    """A DDP over some leaves, for as long as they stay what they are."""

    def __init__(self, leaves: list[torch.Tensor], group: Group, bucket_bytes: float) -> None:
        self._leaves, self._group, self.identities = leaves, group, _identities(leaves)
        self._arrived: set[int] | None = None  # None between passes
        self._held: list[bool] = []
        self._ddp = torch.nn.parallel.DistributedDataParallel(
            _Leaves(leaves),
            init_sync=False,
            process_group=bucket_connection(group),
            bucket_cap_mb=bucket_bytes / 2**20,
        )
        self._hooks = [
            node.register_prehook(functools.partial(self._arrive, id(leaf)))
            for leaf, (node, _) in zip(leaves, self.identities, strict=True)
        ]

    def close(self) -> None:
        for hook in self._hooks:
            hook.remove()

    def start(self, first: torch.Tensor) -> None:
        self._arrived = {id(first)}
        self._ddp()

    def _arrive(self, leaf: int, _: Any) -> None:
        if self._arrived is None:
            return
        if leaf in self._arrived:
            raise RuntimeError(TWO_GRADIENTS)
        self._arrived.add(leaf)

    def send_the_rest(self) -> None:
        arrived, self._arrived = self._arrived or (), None
        self._held = [leaf.grad is not None for leaf in self._leaves]
        if missing := [leaf for leaf in self._leaves if id(leaf) not in arrived]:
            with self._group._explaining("all_reduce"):
                _NoGradient.apply(*missing).backward()

    @torch.enable_grad()
    def finish(self) -> None:
        used = anywhere(self._held, self._leaves[0].device, self._group)
        for leaf, is_used in zip(self._leaves, used, strict=True):
            if not is_used:
                leaf.grad = None
        # DDP reorders its buckets once. That waits for the others, so it is not left to `start`.
        with self._ddp.no_sync():
            self._ddp()


class Averager:
    """Averages the gradients of some leaves in each backward pass that reaches one."""

    #: Those that this pass has reached. Only the first may overlap, since they may share leaves.
    _reached: ClassVar[list[Averager]] = []

    def __init__(self, group: Group, bucket_bytes: float, overlaps: bool) -> None:
        self._group, self._bucket_bytes, self._overlaps = group, bucket_bytes, overlaps
        self._hooks: dict[torch.Tensor, Any] = {}
        self._overlap: _Overlap | None = None
        self._enabled = False
        if overlaps and group.nranks > 1 and dist.is_initialized():
            bucket_connection(group)  # every process is here now

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._group, self._bucket_bytes, self._overlaps)

    def _release(self) -> None:
        if self._overlap is not None:
            self._overlap.close()
        self._overlap = None

    def watch(self, parameters: Sequence[Any], enabled: bool) -> None:
        """Called at each forward pass, since parameters may have been frozen or replaced."""
        while self._reached and not in_backward():  # the last backward pass raised
            self._reached.pop()._release()
        if self in self._reached:  # the forward pass is being recomputed
            return
        old = self._hooks
        self._hooks = {p._t: old.pop(p._t, None) or self._hook(p) for p in parameters}
        for hooks, farewell in old.values():
            farewell.detach()
            for hook in hooks:
                hook.remove()
        self._enabled = enabled

    def _register(self, leaf: torch.Tensor) -> list[Any]:
        return [leaf.register_post_accumulate_grad_hook(self._reach)]

    def _hook(self, parameter: Any) -> tuple[Any, Any]:
        """It ends with the parameter: the garbage collector cannot see cycles through torch."""
        leaf = parameter._t
        hooks = self._register(leaf)

        def unhook() -> None:
            for hook in hooks:
                hook.remove()
            self._hooks.pop(leaf, None)
            self._release()

        return hooks, weakref.finalize(parameter, unhook)

    def _leaves(self) -> list[torch.Tensor]:
        return [leaf for leaf in self._hooks if leaf.requires_grad]

    def _reach(self, leaf: torch.Tensor) -> None:
        """It runs before DDP's own hook on the leaf."""
        if not self._enabled or self in self._reached:
            return
        self._reached.append(self)
        if len(self._reached) == 1:
            self._begin(leaf)

    @torch.enable_grad()
    def _begin(self, first: torch.Tensor) -> None:
        if not (self._overlaps and _suit_ddp(leaves := self._leaves())):
            after_backward(self._finish)
            return
        if self._overlap is None or self._overlap.identities != _identities(leaves):
            self._release()
            self._overlap = _Overlap(leaves, self._group, self._bucket_bytes)
        self._overlap.start(first)
        after_backward(functools.partial(self._drain, self._overlap))

    @torch.enable_grad()
    def _drain(self, overlap: _Overlap) -> None:
        overlap.send_the_rest()
        after_backward(functools.partial(self._finish, overlap))  # after DDP's own callback

    def _finish(self, overlap: _Overlap | None = None) -> None:
        if overlap is not None:
            overlap.finish()
        for averager in self._reached[overlap is not None :]:
            averager._complete()
        self._reached.clear()

    def _complete(self) -> None:
        """Do what is left at the end of the pass, unless DDP has."""
        average(self._leaves(), self._group, self._bucket_bytes)
