"""Sharing out an optimiser's state, or the parameters too, among the replicas of a model."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from paddleshim._core.namespace import export
from paddleshim._job.group import Group, _or_world, get_rank
from paddleshim.distributed._clipping import among_owners
from paddleshim.distributed.fleet import Fleet
from paddleshim.distributed.fleet.meta_optimizers.dygraph_optimizer import _SharedOutOptimizer
from paddleshim.distributed.objects import all_gather_object
from paddleshim.distributed.parallel import DataParallel
from paddleshim.distributed.sharding._scattering import Scatterer
from paddleshim.framework.io import save
from paddleshim.nn.layer.layers import Layer


def _step_from_own_gradients(optimizer: _SharedOutOptimizer) -> None:
    inner, group = optimizer._inner_opt, optimizer._group
    inner = getattr(inner, "_inner_opt", inner)
    apply_groups, apply_group = inner._apply_groups, inner._apply_group

    def with_every_parameter(pairs: list[Any], options: Any) -> None:
        """A process must join each parameter group's clip, even with no gradient there."""
        given = {id(param) for param, _ in pairs}
        others = [(p, None) for p in inner._all_parameters() if id(p) not in given]
        apply_groups(pairs + others, options)

    def with_own_gradients(pairs: list[Any], clip: Any) -> None:
        own = [(p, g) for p, g in pairs if g is not None and optimizer._owns(p)]
        apply_group(own, among_owners(clip, group))

    inner._apply_groups, inner._apply_group = with_every_parameter, with_own_gradients


def group_sharded_parallel(
    model: Layer,
    optimizer: Any,
    level: str,
    scaler: Any = None,
    group: Group | None = None,
    offload: bool = False,
    sync_buffers: bool = False,
    buffer_max_size: int = 2**23,
    segment_size: int = 2**20,
    sync_comm: bool = False,
    dp_group: Group | None = None,
    exclude_layer: Sequence[Any] | None = None,
) -> tuple[Any, Any, Any]:
    """The model, optimiser and scaler to train with.

    The level "os" shares out the optimiser's state, and "os_g" the gradients too, in buckets of
    `buffer_max_size` bytes. "p_g_os" is FSDP, which also shards the parameters. `dp_group` joins
    groups that each hold a copy. Buffers always start the same, so `sync_buffers` is a hint, as
    are `segment_size` and `sync_comm`.
    """
    if level not in ("os", "os_g", "p_g_os"):
        raise AssertionError(f"level must be 'os', 'os_g' or 'p_g_os', but received {level!r}")
    if offload:
        raise NotImplementedError("group_sharded_parallel cannot offload to the CPU")
    group = _or_world(group)
    copies = dp_group if dp_group is not None and dp_group.nranks > 1 else None
    if group.nranks > 1 and level == "p_g_os":
        from paddleshim.distributed.sharding._fsdp import FullySharded

        whole = {
            id(param)
            for layer in model.sublayers(include_self=True)
            if {type(layer).__name__, id(layer)}.intersection(exclude_layer or ())
            for param in layer.parameters()
        }
        model = FullySharded(model, group, copies, whole)
    else:
        model = DataParallel(DataParallel(model, group=copies) if copies else model, group=group)
        optimizer = _SharedOutOptimizer(optimizer, group)
        if group.nranks > 1 and level == "os_g":
            model._averager = Scatterer(group, buffer_max_size, optimizer._param2rank)
            _step_from_own_gradients(optimizer)
    return model, optimizer, scaler and Fleet().distributed_scaler(scaler)


def _on_host(state: Any) -> Any:
    if isinstance(state, dict):
        return {key: _on_host(item) for key, item in state.items()}
    return state.numpy() if hasattr(state, "numpy") else state


def _gathered(share: dict[str, Any], group: Group) -> dict[str, Any]:
    """The whole state of an optimiser, from each process's part."""
    all_gather_object(shares := list[Any](), _on_host(share), group)
    state = {k: v for each in shares for k, v in each.items()}
    if "master_weights" in state:
        masters = (each.get("master_weights", {}) for each in shares)
        state["master_weights"] = {k: v for each in masters for k, v in each.items()}
    return state


def save_group_sharded_model(model: Layer, output: str, optimizer: Any = None) -> None:
    """Write the whole state to `model.pdmodel` and `model.pdopt` in the folder `output`.

    Every process must make this call, and the first of each group writes.
    """
    if not isinstance(model, DataParallel):
        raise ValueError("the model must be one that group_sharded_parallel returned")
    if os.path.isfile(output):
        raise AssertionError(f"{output} must be a folder, but it is a file")
    files = {"model.pdmodel": _on_host(dict(model.state_dict()))}
    if optimizer is not None:
        state, is_share = optimizer.state_dict(), isinstance(optimizer, _SharedOutOptimizer)
        files["model.pdopt"] = _gathered(state, model.group) if is_share else _on_host(state)
    if get_rank(model.group) == 0:
        for name, state in files.items():
            save(state, os.path.join(output, name))


export(globals())
