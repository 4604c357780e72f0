"""Training a model whose parameters are split."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from paddleshim._core.arguments import leaves
from paddleshim._core.namespace import export
from paddleshim._core.tensor import Tensor, wrap
from paddleshim.distributed.collective import broadcast
from paddleshim.distributed.fleet.base.distributed_strategy import DistributedStrategy
from paddleshim.distributed.fleet.base.topology import HybridCommunicateGroup
from paddleshim.distributed.objects import broadcast_object_list
from paddleshim.distributed.parallel import DataParallel, sync_params_buffers
from paddleshim.nn.layer.layers import Layer


class TensorParallel(DataParallel):
    """A `DataParallel` over the data group, whose model group shares all that is not split.

    The group's first process gives the others its replicated state at the start and, unless
    `mp_configs` turns `need_broadcast_data` off, its inputs at each call.
    """

    def __init__(
        self,
        layers: Layer,
        hcg: HybridCommunicateGroup,
        strategy: DistributedStrategy | None = None,
    ) -> None:
        strategy, peers = strategy or DistributedStrategy(), hcg.get_model_parallel_group()
        sync_params_buffers(layers, peers, is_model_parallel=True)
        bucket, varies = strategy.fuse_grad_size_in_MB, strategy.find_unused_parameters
        super().__init__(layers, None, bucket, 1, varies, hcg.get_data_parallel_group())
        options = strategy.hybrid_configs.get("mp_configs", {})
        self._peers, self._shares_inputs = peers, options.get("need_broadcast_data", True)

    def _share(self, tensors: list[Tensor]) -> None:
        source, shapes = self._peers.ranks[0], [tensor.shape for tensor in tensors]
        broadcast_object_list(shapes, source, self._peers)
        for tensor, shape in zip(tensors, shapes, strict=True):
            # Other memory, because an input may be a view of this process's data set.
            shared = wrap(tensor._t.new_empty(shape)) if self._peers.rank else tensor
            broadcast(shared, source, self._peers)
            if shared is not tensor:
                tensor._swap_memory(shared._t)

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if self._shares_inputs:
            self._share(list(_tensors_in([inputs, kwargs])))
        return super().forward(*inputs, **kwargs)


def _tensors_in(item: Any) -> Iterable[Tensor]:
    for leaf in leaves(item, (Tensor, dict)):
        yield from _tensors_in(list(leaf.values())) if isinstance(leaf, dict) else [leaf]


export(globals())
