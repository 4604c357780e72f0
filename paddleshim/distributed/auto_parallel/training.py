"""Sharding the parts of a training loop: layers, optimisers and data."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim._core.tensor import TensorBase
from paddleshim.distributed.auto_parallel.api import (
    _shard_in_place,
    dtensor_from_local,
    shard_tensor,
)
from paddleshim.distributed.auto_parallel.placement_type import Placement, Replicate, Shard
from paddleshim.distributed.auto_parallel.process_mesh import ProcessMesh, get_mesh
from paddleshim.nn.layer.layers import Layer


def shard_layer(
    layer: Layer,
    process_mesh: ProcessMesh,
    shard_fn: Callable[[str, Layer, ProcessMesh], Any] | None = None,
    input_fn: Callable[[Any, ProcessMesh], Any] | None = None,
    output_fn: Callable[[Any, ProcessMesh], Any] | None = None,
) -> Layer:
    """Call `shard_fn(name, sublayer, mesh)` on each sublayer, and replicate what that leaves."""
    if not isinstance(process_mesh, ProcessMesh):
        raise ValueError(f"process_mesh must be a ProcessMesh, but received {process_mesh!r}")
    for name, sublayer in layer.named_sublayers(include_self=True) if shard_fn else ():
        shard_fn(name, sublayer, process_mesh)  # type: ignore[misc]
    for parameter in layer.parameters():
        if not parameter.is_dist():
            _shard_in_place(parameter, process_mesh, [])
    if input_fn is not None:
        layer.register_forward_pre_hook(lambda _, inputs: input_fn(inputs, process_mesh))
    if output_fn is not None:
        layer.register_forward_post_hook(lambda _, __, outputs: output_fn(outputs, process_mesh))
    return layer


class ShardingStage1:
    """A `shard_fn` that splits an optimiser's state over an axis of the mesh, as ZeRO does."""

    def __init__(self, sharding_mesh_dim: str | int, mesh: ProcessMesh | None = None) -> None:
        self._sharding_mesh_dim, self._mesh = sharding_mesh_dim, mesh

    def _layout(self, param: Any) -> tuple[ProcessMesh, list[Placement]]:
        """The parameter's, with its first whole axis split too."""
        mesh = param.process_mesh or self._mesh or get_mesh()
        if mesh is None:
            raise ValueError(f"{type(self).__name__} needs a mesh, or a call of set_mesh")
        placements = param.placements or [Replicate()] * mesh.ndim
        axis = mesh._axis(self._sharding_mesh_dim)
        whole = [dim for dim in range(param.ndim) if Shard(dim) not in placements]
        if whole and placements[axis].is_replicated():
            placements[axis] = Shard(whole[0])
        return mesh, placements

    def __call__(self, key: str, param: TensorLike, accumulator: Any) -> TensorLike:
        same = accumulator.shape == param.shape and not key.endswith("pow_acc")
        return shard_tensor(accumulator, *self._layout(param)) if same else accumulator


class ShardingStage2(ShardingStage1):
    """The same as stage 1: gradients keep the layout of their parameters."""


class ShardingStage3(ShardingStage1):
    """It splits the parameters and their gradients too."""


def _follow(key: str, param: Any, accumulator: Any) -> Any:
    if param.is_dist() and accumulator.shape == param.shape and not key.endswith("pow_acc"):
        return shard_tensor(accumulator, param.process_mesh, param.placements)
    return accumulator


def _shard_state(optimizer: Any, shard_fn: Callable[[str, Any, Any], Any]) -> None:
    """Have `shard_fn` lay out each accumulator and master weight when it is made."""
    add, create_master = optimizer._add_accumulator, optimizer._create_master_weight

    def laid_out(key: str, param: Any, state: Any) -> Any:
        chosen = state if state.is_dist() else shard_fn(key, param, state)
        if chosen is not state and chosen.is_dist():
            _shard_in_place(state, chosen.process_mesh, chosen.placements)
        return state

    optimizer._add_accumulator = lambda name, param, *args, **kwargs: laid_out(
        name, param, add(name, param, *args, **kwargs)
    )
    optimizer._create_master_weight = lambda p: laid_out("master_weight", p, create_master(p))


def shard_optimizer(
    optimizer: Any,
    shard_fn: Callable[[str, Any, Any], Any] | None = None,
    gradient_accumulation_steps: int = 1,
) -> Any:
    """Lay the optimiser's state out as `shard_fn(name, param, state)` does, or as its parameter is.

    Each backward pass reduces its own gradients, so `gradient_accumulation_steps` is a hint.
    """
    if isinstance(shard_fn, ShardingStage3):
        for param in optimizer._all_parameters():
            _shard_in_place(param, *shard_fn._layout(param))
    _shard_state(optimizer, shard_fn or _follow)
    return optimizer


def shard_scaler(scaler: Any) -> Any:
    """The same scaler: its check for overflow takes in every shard already."""
    return scaler


class ShardDataloader:
    """A loader's batches as distributed tensors."""

    def __init__(
        self,
        dataloader: Any,
        meshes: Any,
        input_keys: Sequence[str] | None = None,
        shard_dims: Any = None,
        is_dataset_splitted: bool = False,
        dense_tensor_idx: Any = None,
    ) -> None:
        self._dataloader, self._keys, self._is_split = dataloader, input_keys, is_dataset_splitted
        self._meshes = list(meshes) if isinstance(meshes, (list, tuple)) else [meshes]
        dims = shard_dims if isinstance(shard_dims, (list, tuple)) else [shard_dims]
        self._dims, self._dense = list(dims), dense_tensor_idx
        if is_dataset_splitted and shard_dims is None:
            raise ValueError("is_dataset_splitted needs shard_dims")

    def __len__(self) -> int:
        return len(self._dataloader)

    def _shard(self, item: Any, field: int, dense: Any = ()) -> Any:
        if isinstance(item, (list, tuple)):
            return [x if at in dense else self._shard(x, field) for at, x in enumerate(item)]
        if not isinstance(item, TensorBase) or dense:
            return item
        mesh, dim = (each[min(field, len(each) - 1)] for each in (self._meshes, self._dims))
        split = None if dim is None else mesh._axis(dim)
        placements = [Shard(0) if axis == split else Replicate() for axis in range(mesh.ndim)]
        return (dtensor_from_local if self._is_split else shard_tensor)(item, mesh, placements)

    def _batch(self, batch: Any) -> Any:
        if isinstance(batch, TensorBase):
            return self._shard(batch, 0)
        is_dict = isinstance(batch, Mapping)
        keys = (self._keys or list(batch)) if is_dict else range(len(batch))
        result: Any = copy.copy(batch) if is_dict else list(batch)
        for field, key in enumerate(keys):
            dense = self._dense[field] if self._dense and field < len(self._dense) else ()
            result[key] = self._shard(batch[key], field, dense or ())
        return result

    def __iter__(self) -> Iterator[Any]:
        return map(self._batch, self._dataloader)

    __call__ = __iter__


def shard_dataloader(
    dataloader: Any,
    meshes: Any,
    input_keys: Sequence[str] | None = None,
    shard_dims: Any = None,
    is_dataset_splitted: bool = False,
    dense_tensor_idx: Any = None,
) -> ShardDataloader:
    """Split each batch's rows over the mesh axis `shard_dims`.

    Every process must load the same batches or, with `is_dataset_splitted`, only its own rows.
    """
    options = input_keys, shard_dims, is_dataset_splitted, dense_tensor_idx
    return ShardDataloader(dataloader, meshes, *options)


export(globals())
