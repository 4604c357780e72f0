"""Laying tensors out on meshes. A sharded tensor still stands for the whole one.

In a job of one process a layout is only noted, and the process holds everything.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from paddleshim._core import errors
from paddleshim._core.aliases import DTypeLike, PlaceLike, TensorLike
from paddleshim._core.kernel import assign, kernel
from paddleshim._core.namespace import export
from paddleshim._core.parameter import ParameterBase
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._core.tensor import Tensor, TensorBase, wrap
from paddleshim._ir.recorder import in_dynamic_mode
from paddleshim._ir.variable import Variable
from paddleshim._job.group import get_world_size
from paddleshim.distributed.auto_parallel.placement_type import (
    Partial,
    Placement,
    ReduceType,
    Replicate,
    Shard,
    _checked,
    _from_mapping,
)
from paddleshim.distributed.auto_parallel.process_mesh import ProcessMesh, get_mesh
from paddleshim.tensor import to_tensor

Placements = Sequence[Placement]


def _torch_layout(mesh: ProcessMesh, placements: Placements) -> tuple[Any, Any, Any]:
    """The module that knows DTensor, which takes a while to import, and the layout in its terms."""
    from paddleshim.distributed.auto_parallel import _dtensor, _eager

    _eager.activate()
    return _dtensor, _dtensor.device_mesh(mesh), list(map(_dtensor.to_torch, placements))


def _own_shard(x: torch.Tensor, mesh: ProcessMesh, placements: Placements) -> torch.Tensor:
    """A DTensor that shares no memory with `x`, so that the other shards can be freed."""
    dtensor, *layout = _torch_layout(mesh, placements)
    return dtensor.place(x, *layout, copy=True)


_reshard = kernel(name="reshard", infer=lambda x, *_: x.bare(), shards="itself")(_own_shard)


def _resized(x: Spec, mesh: ProcessMesh, placements: Placements, power: int) -> Spec:
    shape = list(x.shape)
    for placement, count in zip(placements, mesh.shape, strict=True):
        if isinstance(placement, Shard) and (size := shape[placement.dim]) != UNKNOWN:
            shape[placement.dim] = (
                size * count if power > 0 else UNKNOWN if size % count else size // count
            )
    return x.with_shape(shape)


@kernel(
    name="to_local",
    infer=lambda x, mesh, placements, _: _resized(x, mesh, placements, -1),
    shards="itself",
)
def _to_local(x: torch.Tensor, mesh: ProcessMesh, placements: Any, gradient: Any) -> torch.Tensor:
    dtensor, *layout = _torch_layout(mesh, placements)
    same = getattr(x, "device_mesh", None) == layout[0] and list(x.placements) == layout[1]  # type: ignore[attr-defined]
    x = x if same else dtensor.place(x, *layout)
    return dtensor.part(x, *layout, _torch_layout(mesh, gradient)[2])


@kernel(
    name="from_local",
    infer=lambda x, mesh, placements: _resized(x, mesh, placements, 1),
    shards="itself",
)
def _from_local(x: torch.Tensor, mesh: ProcessMesh, placements: Any) -> torch.Tensor:
    dtensor, *layout = _torch_layout(mesh, placements)
    mean = Partial(ReduceType.kRedAvg)
    terms = math.prod(
        n for n, placement in zip(mesh.shape, placements, strict=True) if placement == mean
    )
    return dtensor.spread(x / terms if terms > 1 else x, *layout)


def _layout(x: Any) -> tuple[Any, Any]:
    """The mesh and the placements of a tensor, which are None if it is not distributed."""
    noted = vars(x).get("_layout", (None, None))
    if not isinstance(x, Tensor) or not hasattr(x._t, "placements"):
        return noted[0], noted[1] and list(noted[1])
    from paddleshim.distributed.auto_parallel import _dtensor

    theirs = x._t.device_mesh  # type: ignore[attr-defined]
    mesh = noted[0] or _dtensor.MESHES.get(theirs) or ProcessMesh(theirs.mesh.tolist())
    return mesh, list(map(_dtensor.from_torch, x._t.placements))


def _local_value(x: Tensor) -> Tensor:
    """This process's part. It shares the tensor's memory."""
    local = x._t.detach()
    return wrap(local.to_local() if hasattr(local, "to_local") else local)


_kind: Any
for _kind in (Variable, Tensor):
    _kind.process_mesh = property(lambda x: _layout(x)[0])
    _kind.placements = property(lambda x: _layout(x)[1])
    _kind.is_dist = lambda x: _layout(x)[0] is not None
Tensor._local_value = _local_value  # type: ignore[attr-defined]
Tensor._local_shape = property(lambda x: _local_value(x).shape)  # type: ignore[attr-defined]


def _noted(x: Any, mesh: ProcessMesh, placements: Placements) -> Any:
    x._layout = mesh, placements
    return x


def _checked_layout(x: Any, mesh: Any, placements: Placements) -> tuple[ProcessMesh, Placements]:
    if not isinstance(mesh, ProcessMesh):
        raise TypeError(f"expected a ProcessMesh, but received {type(mesh).__name__}")
    return mesh, _checked(placements, mesh.ndim, x.ndim)


def _layouts(variable: Variable) -> dict[str, Any]:
    """Make the variable's program run on DTensors, and return the layouts of its state."""
    from paddleshim.distributed.auto_parallel._program import Layouts

    program = variable.block.program
    if program.strategy.pipeline:
        raise NotImplementedError("a program cannot have both shard_tensor and a pipeline")
    if not program.strategy.layouts:
        program.strategy = program.strategy._replace(layouts=Layouts(_own_shard))
    return program.strategy.layouts.state


def _shard_in_place(x: Any, mesh: ProcessMesh, placements: Placements) -> Any:
    mesh, placements = _checked_layout(x, mesh, placements)
    if get_world_size() == 1:
        pass
    elif isinstance(x, Variable) and x.persistable:
        _layouts(x)[x.name] = mesh, placements
    elif isinstance(x, Variable):
        x._receive(reshard(x, mesh, placements))
    elif x._t.is_leaf:
        from paddleshim.distributed.auto_parallel import _eager

        if isinstance(x, ParameterBase) and not x.is_dist():
            _eager.agree_on(x._t)
        x._rebind(_own_shard(x._t.detach(), mesh, placements).requires_grad_(x._t.requires_grad))
    else:
        x._rebind(_own_shard(x._t, mesh, placements))
    return _noted(x, mesh, placements)


def reshard(dist_tensor: TensorLike, mesh: ProcessMesh, placements: Placements) -> TensorLike:
    """The same tensor in another layout."""
    layout = _checked_layout(dist_tensor, mesh, placements)
    if get_world_size() == 1:
        return _noted(assign(dist_tensor), *layout)
    result = _reshard(dist_tensor, *layout)
    if isinstance(result, Variable):
        _layouts(result)
    return _noted(result, *layout)


class DistAttr:
    """A layout, as the name of the mesh axis that splits each axis of a tensor, or None."""

    def __init__(self, mesh: ProcessMesh, sharding_specs: Sequence[str | None]) -> None:
        self.process_mesh, self.sharding_specs = mesh, list(sharding_specs)
        self.dims_mapping = [-1 if name is None else mesh._axis(name) for name in sharding_specs]


def _older_layout(x: Any, dist_attr: Mapping[str, Any] | DistAttr) -> tuple[ProcessMesh, Any]:
    known = ("process_mesh", "dims_mapping")
    given = dist_attr if isinstance(dist_attr, Mapping) else {k: vars(dist_attr)[k] for k in known}
    for key in given.keys() - known:
        errors.warn(f"dist_attr has the keys {known}, so {key!r} is ignored")
    mesh = given.get("process_mesh", get_mesh())
    if mesh is None:
        mesh = list(range(get_world_size()))
    mesh = mesh if isinstance(mesh, ProcessMesh) else ProcessMesh(mesh)
    mapping = given.get("dims_mapping", [-1] * x.ndim)
    if len(mapping) != x.ndim:
        raise AssertionError(f"the layout {mapping} does not fit a tensor of {x.ndim} axes")
    return mesh, _from_mapping(mapping, mesh.ndim)


def shard_tensor(
    data: Any,
    mesh: Any = None,
    placements: Any = None,
    dtype: DTypeLike = None,
    place: PlaceLike = None,
    stop_gradient: bool | None = None,
    *,
    dist_attr: Mapping[str, Any] | DistAttr | None = None,
) -> TensorLike:
    """The tensor `data`, of which every process has all, with each keeping only its part.

    A parameter is sharded in place, and so is any tensor under the older `dist_attr`.
    """
    if not isinstance(data, TensorBase) or dtype is not None or place is not None:
        follows = stop_gradient is None and isinstance(data, TensorBase)
        stop_gradient = data.stop_gradient if follows else stop_gradient
        data = to_tensor(data, dtype, place)
    if dist_attr is not None:
        result = _shard_in_place(data, *_older_layout(data, dist_attr))
    elif placements is None:
        raise TypeError("shard_tensor needs a mesh and placements")
    elif isinstance(data, ParameterBase) or data.persistable:
        result = _shard_in_place(data, mesh, placements)
    else:
        result = reshard(data, mesh, placements)
        if in_dynamic_mode():
            result.retain_grads()
    if stop_gradient is not None:
        result.stop_gradient = stop_gradient
    return result


def dtensor_from_fn(
    fn: Callable[..., Any], mesh: ProcessMesh, placements: Placements, *args: Any, **kwargs: Any
) -> TensorLike:
    """`shard_tensor` of what `fn(*args, **kwargs)` makes."""
    return shard_tensor(fn(*args, **kwargs), mesh, placements)


def dtensor_from_local(local_tensor: Any, mesh: ProcessMesh, placements: Placements) -> Any:
    """The tensor of which this is this process's part. The parts must have one shape."""
    layout = _checked_layout(local_tensor, mesh, placements)
    if get_world_size() == 1:
        return reshard(local_tensor, *layout)
    if isinstance(local_tensor, Variable):
        _layouts(local_tensor)
    return _noted(_from_local(local_tensor, *layout), *layout)


def dtensor_to_local(
    dist_tensor: Any, mesh: ProcessMesh | None = None, placements: Placements | None = None
) -> Any:
    """This process's part, with gradients. `placements` says how the part's gradient will lie."""
    own_mesh, own = _layout(dist_tensor)
    if get_world_size() == 1:
        return assign(dist_tensor)
    if own is None:
        raise ValueError(f"the layout of {dist_tensor.name} is not known; reshard it first")
    resolved = [Replicate() if placement.is_partial() else placement for placement in own]
    _, gradient = _checked_layout(dist_tensor, own_mesh, placements or resolved)
    return _to_local(dist_tensor, own_mesh, own, gradient)


def unshard_dtensor(dist_tensor: TensorLike) -> TensorLike:
    """All of the elements in every process, as a plain tensor."""
    mesh = _layout(dist_tensor)[0]
    if mesh is None and isinstance(dist_tensor, Tensor) and get_world_size() > 1:
        raise ValueError("unshard_dtensor takes a distributed tensor")
    if get_world_size() == 1 or mesh is None:
        return assign(dist_tensor)
    everywhere = [Replicate()] * mesh.ndim
    return assign(_to_local(dist_tensor, mesh, everywhere, everywhere))


def in_auto_parallel_align_mode() -> bool:
    """Whether Paddle's mode for debugging its own sharded kernels is on, which it never is."""
    return False


export(globals())
