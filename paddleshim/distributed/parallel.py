"""`DataParallel`: one copy of a Layer in each process, with gradients averaged over all."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import torch

from paddleshim._core.namespace import export
from paddleshim._job.environment import ParallelEnv as ParallelEnv
from paddleshim._job.group import Group, _or_world, get_world_size, is_initialized
from paddleshim._job.group import init_parallel_env as init_parallel_env
from paddleshim.distributed._averaging import Averager, average
from paddleshim.distributed.collective import broadcast
from paddleshim.nn.layer.layers import Layer

BUCKET_BYTES = 128 * 2**20

#: Packages ask this whether they run in several processes.
parallel_helper = SimpleNamespace(_is_parallel_ctx_initialized=is_initialized)


def _average_gradients(
    parameters: Iterable[Any], group: Group, bucket_bytes: float = BUCKET_BYTES
) -> None:
    leaves = list(dict.fromkeys(p._t for p in parameters if p._t.requires_grad))
    if leaves and group.nranks > 1:
        average(leaves, group, bucket_bytes)


def sync_params_buffers(
    model: Layer,
    comm_group: Group | None = None,
    src_rank: int | None = None,
    is_model_parallel: bool = False,
    fuse_params: bool = True,
) -> None:
    """Give every process the state of `src_rank`, by default the group's first.

    A model group does not share its split parameters. `fuse_params` is a hint.
    """
    group = _or_world(comm_group)
    for tensor in model.state_dict().values() if group.nranks > 1 else ():
        split = is_model_parallel and getattr(tensor, "is_distributed", False)
        if not (split or getattr(tensor, "no_sync", False)):
            broadcast(tensor, group.ranks[0] if src_rank is None else src_rank, group)


class DataParallel(Layer):
    """Starts every process from the first one's state, and averages gradients in `backward`.

    Unused parameters are always found. Over only part of a job, `find_unused_parameters` makes
    the exchange wait for the end of `backward`. `last_comm_buffer_size` is a hint.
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
        sync_params_buffers(layers, self.group)
        overlaps = self.group.nranks == get_world_size() or not find_unused_parameters
        # Every process must decide alike, whether or not it goes on to use the embedding.
        everything = layers.sublayers(include_self=True)
        overlaps &= not any(getattr(layer, "_sparse", False) for layer in everything)
        self._averager = Averager(self.group, comm_buffer_size * 2**20, overlaps)

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if self.group.nranks > 1 and torch.is_grad_enabled():
            shared = (p for p in self._layers.parameters() if not getattr(p, "no_sync", False))
            self._averager.watch([p for p in shared if p._t.requires_grad], self.grad_need_sync)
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
