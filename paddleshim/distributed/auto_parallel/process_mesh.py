"""Grids of processes."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from paddleshim._core.namespace import export
from paddleshim._job.group import Group, get_rank, get_world_size, new_group


class ProcessMesh:
    """Ranks on a grid with named axes. Making one connects nothing."""

    def __init__(
        self,
        mesh: Any = None,
        dim_names: Sequence[str] | None = None,
        shape: Sequence[int] | None = None,
        process_ids: Sequence[int] | None = None,
    ) -> None:
        if mesh is None and shape is not None and process_ids is not None:
            mesh = np.reshape(process_ids, shape)
        if not isinstance(mesh, (list, tuple, np.ndarray)):
            raise ValueError(f"a mesh is a list or array of ranks, but received {mesh!r}")
        self.mesh = np.array(mesh)
        self.shape, self.ndim, self.size = list(self.mesh.shape), self.mesh.ndim, self.mesh.size
        self.process_ids = ids = self.mesh.flatten().tolist()
        if self.mesh.dtype.kind not in "iu" or min(ids) < 0 or len(set(ids)) < len(ids):
            raise AssertionError(f"a mesh holds distinct ranks, but received {mesh!r}")
        names = [f"d{axis}" for axis in range(self.ndim)] if dim_names is None else dim_names
        if len(names) != self.ndim or len(set(names)) != self.ndim:
            raise AssertionError(f"a mesh of {self.ndim} axes needs as many distinct dim_names")
        self.dim_names = list(names)
        self.topology, self.processes = self.shape, ids  # their names before 2.4

    def _axis(self, dim: str | int) -> int:
        if isinstance(dim, str) and dim not in self.dim_names:
            raise ValueError(f"the mesh has the axes {self.dim_names}, and no {dim!r}")
        return self.dim_names.index(dim) if isinstance(dim, str) else dim

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, str):
            return self.get_submesh_with_dim(index)
        items = index if isinstance(index, tuple) else (index,)
        dropped = {axis for axis, item in enumerate(items) if not isinstance(item, slice)}
        names = [name for axis, name in enumerate(self.dim_names) if axis not in dropped]
        return ProcessMesh(np.atleast_1d(self.mesh[index]), names or None)

    def contains(self, process_id: int) -> bool:
        return process_id in self.process_ids

    def get_dim_size(self, dim: str | int | None) -> int:
        return 1 if dim is None else self.shape[self._axis(dim)]

    dim_size = get_dim_size

    def get_rank_by_dim_and_process_id(self, dim: str | int | None, process_id: int) -> int:
        """A process's index along an axis, or -1 if it is not in the mesh."""
        if not self.contains(process_id):
            return -1
        return 0 if dim is None else int(np.argwhere(self.mesh == process_id)[0, self._axis(dim)])

    def get_mesh_with_dim(self, dim_name: str, index: Any = None) -> ProcessMesh:
        """The mesh with this axis first, or its slice at `index` along that."""
        others = [name for name in self.dim_names if name != dim_name]
        moved = ProcessMesh(np.moveaxis(self.mesh, self._axis(dim_name), 0), [dim_name, *others])
        return moved if index is None else moved[index]

    def _lines(self, dim: str | int) -> list[list[int]]:
        axis = self._axis(dim)
        return np.moveaxis(self.mesh, axis, -1).reshape(-1, self.shape[axis]).tolist()

    def get_submesh_with_dim(self, dim_name: str) -> ProcessMesh | None:
        """The line along this axis that this process is on."""
        lines = (line for line in self._lines(dim_name) if get_rank() in line)
        return next((ProcessMesh(line, [dim_name]) for line in lines), None)

    def get_group(self, dim_name: str | None = None) -> Group:
        """The group of that line. Every process of the job must make this call."""
        if dim_name is None and self.ndim > 1:
            raise ValueError("a mesh of several axes needs dim_name")
        groups = [_group_of(tuple(line)) for line in self._lines(dim_name or 0)]
        return next((group for group in groups if group.is_member()), groups[0])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ProcessMesh) and np.array_equal(self.mesh, other.mesh)

    def __hash__(self) -> int:
        return hash((*self.shape, *self.process_ids))

    def __repr__(self) -> str:
        return f"shape {self.shape}, process_ids {self.process_ids}, dim_names {self.dim_names}"


_group_of = functools.cache(new_group)
_global_mesh: ProcessMesh | None = None


def get_mesh() -> ProcessMesh | None:
    """The mesh that `set_mesh` chose."""
    return _global_mesh


def set_mesh(mesh: ProcessMesh | None) -> None:
    """Choose the mesh for the functions that are given none."""
    global _global_mesh
    _global_mesh = mesh


def create_mesh(mesh_dims: Sequence[tuple[str, int]]) -> ProcessMesh:
    """Choose the mesh of the first ranks that has these axes: pairs of a name and a size."""
    names, sizes = zip(*mesh_dims, strict=True)
    set_mesh(mesh := ProcessMesh(np.arange(math.prod(sizes)).reshape(sizes), names))
    return mesh


def _tiles(mesh: ProcessMesh) -> list[ProcessMesh]:
    """Shifted copies of the mesh that have each process of the job once."""
    free, tiles = set(range(get_world_size())), []
    while free:
        tile = mesh.mesh - mesh.mesh.min() + min(free)
        if not free.issuperset(tile.flat):
            break
        free.difference_update(tile.flat)
        tiles.append(ProcessMesh(tile, mesh.dim_names))
    if free or mesh not in tiles:
        raise ValueError(
            f"the mesh {mesh.mesh.tolist()} does not fit a job of {get_world_size()} processes"
        )
    return tiles


export(globals())
