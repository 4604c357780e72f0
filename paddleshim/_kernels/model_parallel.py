"""Differentiable communication among processes that compute one loss together.

The processes hold a tensor in one of three forms: replicated (each has all of it), split (each has
a slice along one axis) or partial (each has one term of its sum). A `Step` changes the form.
`exchange` pairs the step of the forward pass with the one that its gradient takes.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist

from paddleshim._core.kernel import kernel
from paddleshim._core.spec import Spec
from paddleshim._job.group import Group

Step = Callable[[torch.Tensor, int, Group], torch.Tensor]


def copy(x: torch.Tensor, axis: int = 0, group: Group | None = None) -> torch.Tensor:
    """The step that exchanges nothing."""
    return x.detach().clone(memory_format=torch.contiguous_format)


def add(x: torch.Tensor, axis: int, group: Group) -> torch.Tensor:
    """Sum the processes' terms: from partial to replicated."""
    total = copy(x)
    group._call(dist.all_reduce, total)
    return total


def join(x: torch.Tensor, axis: int, group: Group) -> torch.Tensor:
    """Concatenate the processes' slices: from split to replicated."""
    x = x.contiguous()
    parts = [torch.empty_like(x) for _ in group.ranks]
    group._call(dist.all_gather, parts, x)
    return torch.cat(parts, axis)


def split(x: torch.Tensor, axis: int, group: Group) -> torch.Tensor:
    """Keep this process's slice: from replicated to split."""
    size, rest = divmod(x.shape[axis], group.nranks)
    if rest:
        raise ValueError(f"axis {axis} cannot be split evenly among {group.nranks} processes")
    return copy(x.narrow(axis, group.rank * size, size))


def add_and_split(x: torch.Tensor, axis: int, group: Group) -> torch.Tensor:
    """Keep this process's slice of the sum: from partial to split."""
    return split(add(x, axis, group), axis, group)


class _Exchange(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, there: Step, back: Step, axis: int, group: Group) -> Any:
        ctx.reverse = back, there, axis, group
        return there(x, axis, group)

    @staticmethod
    def backward(ctx: Any, *grads: torch.Tensor) -> Any:
        return _Exchange.apply(*grads, *ctx.reverse), None, None, None, None


def eager_only(*_: Any) -> Any:
    """The shape rule of what cannot be recorded."""
    raise NotImplementedError("paddleshim implements model parallelism in eager mode only")


def _unless_shared(x: Spec, there: Step, back: Step, axis: int, group: Group) -> Spec:
    return x.bare() if group.nranks == 1 else eager_only()


@kernel(name="model_parallel_exchange", infer=_unless_shared)
def exchange(x: torch.Tensor, there: Step, back: Step, axis: int, group: Group) -> torch.Tensor:
    """`there(x)`, whose gradient is `back(gradient)`."""
    return x.clone() if group.nranks == 1 else _Exchange.apply(x, there, back, axis, group)


def _locate(ids: torch.Tensor, size: int, group: Group) -> tuple[torch.Tensor, torch.Tensor]:
    """Each id's index among this process's `size` entries, and whether it is another's."""
    if ids.dtype not in (torch.int32, torch.int64):
        raise ValueError(f"ids must be int32 or int64, not {ids.dtype}")
    if ((ids < 0) | (ids >= size * group.nranks)).any():
        raise ValueError(f"every id must be at least 0 and below {size * group.nranks}")
    foreign = ids // size != group.rank
    return (ids % size).long(), foreign


@kernel(infer=eager_only)
def c_embedding(ids: torch.Tensor, weight: torch.Tensor, group: Group) -> torch.Tensor:
    """The rows at `ids` of a table that is split by rows."""
    local, foreign = _locate(ids, len(weight), group)
    rows = torch.embedding(weight, local).masked_fill(foreign.unsqueeze(-1), 0)
    return _Exchange.apply(rows, add, copy, 0, group)


@kernel(infer=eager_only, amp="black")
def c_softmax_with_cross_entropy(
    logits: torch.Tensor, label: torch.Tensor, ignore_index: int, group: Group
) -> torch.Tensor:
    """Each sample's cross entropy, from logits that are split by class and never joined."""
    if label.shape != (*logits.shape[:-1], 1):
        raise ValueError("there must be one label for each row of logits")
    ignored = label == ignore_index
    local, foreign = _locate(label.masked_fill(ignored, 0), logits.shape[-1], group)
    wide = logits.to(torch.promote_types(logits.dtype, torch.float32))
    peak = wide.detach().amax(-1, keepdim=True)
    group._call(dist.all_reduce, peak, dist.ReduceOp.MAX)
    shifted = wide - peak
    terms = shifted.exp().sum(-1, keepdim=True), shifted.gather(-1, local).masked_fill(foreign, 0)
    total, chosen = _Exchange.apply(torch.stack(terms), add, copy, 0, group)
    return (total.log() - chosen).masked_fill(ignored, 0).to(logits.dtype)
