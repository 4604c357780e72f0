"""`DataParallel`: one copy of a Layer in each process, with gradients averaged over all."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
import torch.distributed as dist

from paddleshim._core.namespace import export
from paddleshim._kernels.torch_private import after_backward
from paddleshim.distributed.collective import broadcast
from paddleshim.distributed.group import Group, _or_world
from paddleshim.nn.layer.layers import Layer


def _buckets(tensors: Sequence[torch.Tensor], limit: float) -> Iterator[list[torch.Tensor]]:
    """Runs of tensors of one dtype, each closed once it has `limit` bytes."""
    bucket: list[torch.Tensor] = []
    size = 0
    for tensor in tensors:
        if bucket and (size >= limit or tensor.dtype is not bucket[0].dtype):
            yield bucket
            bucket, size = [], 0
        bucket.append(tensor)
        size += tensor.nbytes
    if bucket:
        yield bucket


@torch.no_grad()
def _average_gradients(leaves: Sequence[torch.Tensor], group: Group, bucket_bytes: float) -> None:
    peers = group._connected()
    users = leaves[0].new_tensor([leaf.grad is not None for leaf in leaves], dtype=torch.int32)
    dist.all_reduce(users, group=peers)
    gradients = []
    for leaf, count in zip(leaves, users.tolist(), strict=True):
        if count:  # a parameter that no process used keeps having no gradient
            if leaf.grad is None:
                leaf.grad = torch.zeros_like(leaf)
            gradients.append(leaf.grad)
    for bucket in _buckets(gradients, bucket_bytes):
        flat = torch.cat([gradient.flatten() for gradient in bucket]).div_(group.nranks)
        dist.all_reduce(flat, group=peers)
        for gradient, mean in zip(bucket, flat.split([g.numel() for g in bucket]), strict=True):
            gradient.copy_(mean.view(gradient.shape))


class _Averager:
    """Averages the gradients of some leaves at the end of each backward pass that reaches one."""

    def __init__(self, group: Group, bucket_bytes: float) -> None:
        self._group, self._bucket_bytes = group, bucket_bytes
        self._hooks: dict[torch.Tensor, Any] = {}
        self._enabled = self._queued = False

    def watch(self, leaves: Sequence[torch.Tensor], enabled: bool) -> None:
        """Called at each forward pass, since parameters may have been frozen or cast."""
        old = self._hooks
        self._hooks = {
            leaf: old.pop(leaf, None) or leaf.register_post_accumulate_grad_hook(self._queue)
            for leaf in leaves
        }
        for hook in old.values():
            hook.remove()
        self._enabled, self._queued = enabled, False

    def _queue(self, _: torch.Tensor) -> None:
        if self._enabled and not self._queued:
            self._queued = True
            after_backward(self._average)

    def _average(self) -> None:
        self._queued = False
        _average_gradients(list(self._hooks), self._group, self._bucket_bytes)


class DataParallel(Layer):
    """Starts every process from the first one's state, and averages gradients in `backward`.

    Unused parameters are always found. `last_comm_buffer_size` is a hint.
    """

    def __init__(
        self,
        layers: Layer,
        strategy: Any = None,
        comm_buffer_size: int = 25,
        last_comm_buffer_size: int = 1,
        find_unused_parameters: bool = False,
        group: Group | None = None,
    ) -> None:
        if strategy is not None:
            raise NotImplementedError("DataParallel's retired `strategy` is not supported")
        super().__init__(f"{layers.full_name()}_data_parallel")
        self._layers = layers
        self.group = _or_world(group)
        self.find_unused_parameters = find_unused_parameters
        self.grad_need_sync = True
        self._averager = _Averager(self.group, comm_buffer_size * 2**20)
        if self.group.nranks > 1:
            for tensor in layers.state_dict().values():
                broadcast(tensor, self.group.ranks[0], self.group)

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if self.group.nranks > 1 and torch.is_grad_enabled():
            leaves = [p._t for p in self._layers.parameters() if p._t.requires_grad]
            self._averager.watch(leaves, self.grad_need_sync)
        return self._layers(*inputs, **kwargs)

    @contextmanager
    def no_sync(self) -> Iterator[None]:
        """Gradients of forward passes in the block add up locally, until one outside it."""
        outer, self.grad_need_sync = self.grad_need_sync, False
        try:
            yield
        finally:
            self.grad_need_sync = outer

    def scale_loss(self, loss: Any) -> Any:
        """The loss as it is: gradients are averaged, so it needs no scaling."""
        return loss

    def apply_collective_grads(self) -> None:
        """Nothing is left to do: `backward` has averaged the gradients."""

    def state_dict(self, *args: Any, **kwargs: Any) -> Any:
        """The inner Layer's state, under its own keys."""
        return self._layers.state_dict(*args, **kwargs)

    def set_state_dict(self, *args: Any, **kwargs: Any) -> Any:
        """Load the inner Layer's state."""
        return self._layers.set_state_dict(*args, **kwargs)

    set_dict = load_dict = set_state_dict


export(globals())
