"""`paddle.distributed.fsdp`: sharding a model's parameters, gradients and optimiser state."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from paddleshim._core.namespace import export
from paddleshim._job import hybrid
from paddleshim._job.group import Group, _or_world
from paddleshim.distributed.auto_parallel.api import _shard_in_place
from paddleshim.distributed.auto_parallel.process_mesh import ProcessMesh, get_mesh
from paddleshim.distributed.auto_parallel.training import ShardingStage3, _follow
from paddleshim.nn.layer.layers import Layer


class _Body(Layer):
    """What a layer computes now, so that its `forward` can be replaced by a wrapper of this."""

    def __init__(self, layer: Layer) -> None:
        super().__init__()
        self.layer, self.forward = layer, layer.forward  # type: ignore[method-assign]


def _groups() -> tuple[Group, Group | None]:
    """The group to shard over, and that of the processes with the same shards."""
    if (hcg := hybrid.layout) is None:
        return _or_world(None), None
    if hcg._parts.nranks > 1:
        raise NotImplementedError("fully_shard does not combine with mp_degree or pp_degree")
    shards, data = hcg.get_sharding_parallel_group(), hcg.get_data_parallel_group()
    return (data, None) if shards.nranks == 1 else (shards, data if data.nranks > 1 else None)


def fully_shard(
    module: Layer,
    *,
    mesh: ProcessMesh | None = None,
    reshard_after_forward: bool | int | None = None,
    shard_placement_fn: Callable[[Any], Any] | None = None,
    mp_policy: Any = None,
    offload_policy: Any = None,
    ignored_params: Iterable[Any] | None = None,
    enable_tensor_fusion_and_overlap: bool = True,
) -> Layer:
    """Leave each process a part of the module's parameters and of their state, and return it.

    With a `mesh`, or after `set_mesh`, they become distributed tensors, split over its first axis.
    Otherwise this is torch's FSDP, and each process reads its own data. `ignored_params` stay
    whole. `reshard_after_forward` and `enable_tensor_fusion_and_overlap` are hints.
    """
    if any(option is not None for option in (shard_placement_fn, mp_policy, offload_policy)):
        raise NotImplementedError(
            "fully_shard does not support shard_placement_fn, mp_policy or offload_policy"
        )
    ignored = {id(param) for param in ignored_params or ()}
    if (mesh := get_mesh() if mesh is None else mesh) is not None:
        for param in module.parameters():
            if id(param) not in ignored:
                _shard_in_place(param, *ShardingStage3(0, mesh)._layout(param))
                param._lay_out_state = _follow_in_place
        return module
    group, copies = _groups()
    if group.nranks == 1:
        return module
    from paddleshim.distributed.sharding._fsdp import FullySharded

    module.forward = FullySharded(_Body(module), group, copies, ignored).forward  # type: ignore[method-assign]
    return module


def _follow_in_place(key: str, param: Any, state: Any) -> None:
    if (chosen := _follow(key, param, state)) is not state:
        _shard_in_place(state, chosen.process_mesh, chosen.placements)


export(globals())
