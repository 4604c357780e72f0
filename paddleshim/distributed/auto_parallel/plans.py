"""`parallelize`: sharding a model by a plan for each of its layers, over the mesh axis "mp"."""

from __future__ import annotations

import enum
import re
from collections.abc import Callable, Mapping
from typing import Any

from paddleshim._core import errors
from paddleshim._core.namespace import export
from paddleshim.distributed.auto_parallel.api import reshard, shard_tensor
from paddleshim.distributed.auto_parallel.placement_type import Placement, Replicate, Shard
from paddleshim.distributed.auto_parallel.process_mesh import ProcessMesh, get_mesh, set_mesh
from paddleshim.distributed.auto_parallel.training import (
    ShardingStage1,
    ShardingStage3,
    shard_layer,
    shard_optimizer,
)
from paddleshim.nn.layer.layers import Layer
from paddleshim.tensor import transpose

SplitPoint = enum.Enum("SplitPoint", "BEGINNING END", start=0)


def _along_mp(x: Any, mesh: ProcessMesh, placement: Placement) -> list[Placement]:
    placements = x.placements or [Replicate()] * mesh.ndim
    placements[mesh._axis("mp")] = placement
    return placements


def _moved(values: Any, mesh: ProcessMesh, placement: Placement, swap: bool = False) -> Any:
    """The tensor, or the first of a tuple, placed anew. `swap` exchanges its first two axes."""
    if isinstance(values, tuple):
        return (_moved(values[0], mesh, placement, swap), *values[1:])
    x = transpose(values, [1, 0, *range(2, values.ndim)]) if swap else values
    return reshard(x, mesh, _along_mp(x, mesh, placement))


class _Plan:
    def apply(self, layer: Layer, process_mesh: ProcessMesh, shard_param_list: list[str]) -> None:
        """Shard the layer's parameters, or only those that are listed, and add its hooks."""
        raise NotImplementedError


def _shard_parameters(layer: Layer, mesh: ProcessMesh, names: list[str], dim: int) -> None:
    for name in names:
        if (param := getattr(layer, name, None)) is not None and not param.is_dist():
            shard_tensor(param, mesh, _along_mp(param, mesh, Shard(dim)))


class ColWiseParallel(_Plan):
    """Splits the outputs of a linear layer or an embedding."""

    def __init__(self, gather_output: bool = False) -> None:
        self.gather_output = gather_output

    def apply(self, layer: Layer, process_mesh: ProcessMesh, shard_param_list: list[str]) -> None:
        _shard_parameters(layer, process_mesh, shard_param_list or ["weight", "bias"], -1)
        if self.gather_output:
            layer.register_forward_post_hook(lambda _, x, y: _moved(y, process_mesh, Replicate()))


class RowWiseParallel(_Plan):
    """Splits a weight's rows. The input is split to match, whatever `is_input_parallel` says."""

    def __init__(self, is_input_parallel: bool = True) -> None:
        self.is_input_parallel = is_input_parallel

    def apply(self, layer: Layer, process_mesh: ProcessMesh, shard_param_list: list[str]) -> None:
        names = [name for name in shard_param_list if name != "bias"]
        _shard_parameters(layer, process_mesh, names or ["weight"], 0)


class PrepareLayerInput(_Plan):
    """Adds the hook that `fn(process_mesh=mesh)` gives, before the layer."""

    def __init__(self, fn: Callable[..., Any] | None = None) -> None:
        if not callable(fn):
            raise AssertionError(f"fn must be callable, but received {fn!r}")
        self.fn = fn

    def apply(self, layer: Layer, process_mesh: ProcessMesh, shard_param_list: list[str]) -> None:
        layer.register_forward_pre_hook(self.fn(process_mesh=process_mesh))


class PrepareLayerOutput(PrepareLayerInput):
    """Adds the hook that `fn(process_mesh=mesh)` gives, after the layer."""

    def apply(self, layer: Layer, process_mesh: ProcessMesh, shard_param_list: list[str]) -> None:
        layer.register_forward_post_hook(self.fn(process_mesh=process_mesh))


class _SequencePlan(_Plan):
    """Where the sequence is split it comes first, if `need_transpose`, and otherwise second."""

    #: Whether it is split on the way in, and on the way out. None leaves it as it is.
    _splits: tuple[bool | None, bool | None]

    def __init__(self, need_transpose: bool = True) -> None:
        self.need_transpose = need_transpose

    def apply(self, layer: Layer, process_mesh: ProcessMesh, shard_param_list: list[str]) -> None:
        def moved(values: Any, split: bool | None) -> Any:
            placement = Shard(0 if self.need_transpose else 1) if split else Replicate()
            return (
                None
                if split is None
                else _moved(values, process_mesh, placement, self.need_transpose)
            )

        layer.register_forward_pre_hook(lambda _, x: moved(x, self._splits[0]))
        layer.register_forward_post_hook(lambda _, x, y: moved(y, self._splits[1]))


class SequenceParallelBegin(_SequencePlan):
    """The sequence is split from this layer's output on."""

    _splits = None, True


class SequenceParallelEnd(_SequencePlan):
    """The sequence is whole from this layer's input on."""

    _splits = False, None


class SequenceParallelDisable(_SequencePlan):
    """The sequence is whole within this layer."""

    _splits = False, True


class SequenceParallelEnable(_SequencePlan):
    """The sequence is split within this layer."""

    _splits = True, False

    def __init__(self) -> None:
        super().__init__()


def _apply_plans(model: Layer, mesh: ProcessMesh, plans: Mapping[str, Any]) -> None:
    """A key is a pattern for the names of layers, or of their parameters."""
    for key, listed in plans.items():
        owner, _, last = key.rpartition(".")
        matched = False
        for name, layer in model.named_sublayers():
            names = [last] if last in layer._parameters and re.fullmatch(owner, name) else []
            if names or re.fullmatch(key, name):
                matched = True
                for plan in listed if isinstance(listed, list) else [listed]:
                    plan.apply(layer, mesh, names)
        if not matched:
            errors.warn(f"the plan for {key!r} matches no layer or parameter")


def parallelize(
    model: Layer,
    optimizer: Any = None,
    mesh: ProcessMesh | None = None,
    config: Mapping[str, Any] | None = None,
) -> tuple[Layer, Any]:
    """Apply `config`'s "mp_config" to the model, and "dp_config" over the mesh axis "dp"."""
    if config is None:
        errors.warn("parallelize has no config, so it does nothing")
        return model, optimizer
    for key, options in config.items():
        if options is not None and key not in ("mp_config", "dp_config"):
            raise NotImplementedError(f"parallelize takes mp_config and dp_config, not {key}")
    set_mesh(mesh := mesh or get_mesh())
    if mesh is None:
        raise AssertionError("parallelize needs a mesh, or a call of set_mesh")
    _apply_plans(model, mesh, (config.get("mp_config") or {}).get("parallelize_plan", {}))
    shard_layer(model, mesh)
    options = config.get("dp_config") or {}
    if options.get("offload") or options.get("exclude_layer"):
        raise NotImplementedError("dp_config takes sharding_level only")
    errors.check_choice("sharding_level", level := int(options.get("sharding_level", 0)), range(4))
    stage = (ShardingStage3 if level == 3 else ShardingStage1)("dp", mesh) if level else None
    return model, optimizer and shard_optimizer(optimizer, stage)


export(globals())
