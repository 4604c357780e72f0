"""Sharing out an optimiser's state, or the parameters too, among the replicas of a model."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from paddleshim._core.namespace import export
from paddleshim.distributed.fleet import Fleet
from paddleshim.distributed.fleet.meta_optimizers.dygraph_optimizer import _SharedOutOptimizer
from paddleshim.distributed.group import Group, _or_world, get_rank
from paddleshim.distributed.objects import all_gather_object
from paddleshim.distributed.parallel import DataParallel
from paddleshim.framework.io import save
from paddleshim.nn.layer.layers import Layer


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

    The levels "os" and "os_g" share out the optimiser's state. "p_g_os" is FSDP, which shards the
    parameters and gradients too. `dp_group` joins groups that each hold a copy. Buffers always
    start the same, so `sync_buffers` is a hint, as are the sizes and `sync_comm`.
    """
    if level not in ("os", "os_g", "p_g_os"):
        raise AssertionError(f"level must be 'os', 'os_g' or 'p_g_os', but received {level!r}")
    if offload:
        raise NotImplementedError("group_sharded_parallel cannot offload to the CPU")
    group = _or_world(group)
    copies = dp_group if dp_group is not None and dp_group.nranks > 1 else None
    if group.nranks > 1 and level == "p_g_os":
        from paddleshim.distributed.sharding._fsdp import FullySharded

        model = FullySharded(model, optimizer, group, copies, exclude_layer or ())
    else:
        model = DataParallel(DataParallel(model, group=copies) if copies else model, group=group)
        optimizer = _SharedOutOptimizer(optimizer, group)
    return model, optimizer, scaler and Fleet().distributed_scaler(scaler)


def _on_host(state: Any) -> Any:
    if isinstance(state, dict):
        return {key: _on_host(item) for key, item in state.items()}
    return state.numpy() if hasattr(state, "numpy") else state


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
        shares = [_on_host(optimizer.state_dict())]
        if isinstance(optimizer, _SharedOutOptimizer):
            all_gather_object(shares, shares.pop(), model.group)
        files["model.pdopt"] = state = {k: v for share in shares for k, v in share.items()}
        if "master_weights" in state:
            masters = (share.get("master_weights", {}) for share in shares)
            state["master_weights"] = {k: v for each in masters for k, v in each.items()}
    if get_rank(model.group) == 0:
        for name, state in files.items():
            save(state, os.path.join(output, name))


export(globals())
