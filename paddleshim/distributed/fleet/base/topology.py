"""The groups of a job, along each kind of parallelism."""

from __future__ import annotations

import math
from collections import namedtuple
from collections.abc import Sequence
from typing import Any

import numpy as np

from paddleshim._core.namespace import export, missing
from paddleshim._job import hybrid
from paddleshim._job.group import Group, _own_group, get_rank, get_world_size

_AXES = ("data", "pipe", "sharding", "sep", "context", "model")


class ParallelMode:
    """The kinds of parallelism."""

    DATA_PARALLEL, TENSOR_PARALLEL, PIPELINE_PARALLEL, SHARDING_PARALLEL = range(4)
    SEGMENT_PARALLEL = 4


class CommunicateTopology:
    """A job's ranks, laid out in row-major order on a grid with named axes."""

    def __init__(
        self, hybrid_group_names: Sequence[str] = _AXES, dims: Sequence[int] = (1, 1, 1, 1, 1, 1)
    ) -> None:
        self._dims = dict(zip(hybrid_group_names, dims, strict=True))
        self._grid = np.arange(math.prod(dims)).reshape(dims)

    def get_hybrid_group_names(self) -> list[str]:
        return list(self._dims)

    def get_dim(self, axis_name: str) -> int:
        return self._dims[axis_name]

    get_dim_size = get_dim

    def world_size(self) -> int:
        return self._grid.size

    def get_rank(self, **coordinates: int) -> int:
        """The rank at an index along each axis."""
        return int(self._grid[tuple(coordinates[name] for name in self._dims)])

    def get_coord(self, rank: int) -> Any:
        """A rank's index along each axis, as a named tuple."""
        coordinate: Any = namedtuple("Coordinate", self._dims)  # type: ignore[misc]
        return coordinate(*map(int, np.unravel_index(rank, self._grid.shape)))

    def get_rank_from_stage(self, global_rank: int, **coordinates: int) -> int:
        """The rank that differs from `global_rank` in these coordinates only."""
        return self.get_rank(**{**self.get_coord(global_rank)._asdict(), **coordinates})

    def get_axis_list(self, axis_name: str, index: int) -> list[int]:
        """The ranks that have this index along this axis."""
        return self._grid.take(index, list(self._dims).index(axis_name)).flatten().tolist()

    def get_comm_list(self, axis_name: str) -> list[list[int]]:
        """The ranks on each line of the grid that runs along this axis."""
        return self.get_fused_ranks([axis_name])

    def get_fused_ranks(self, fused_axis: Sequence[str]) -> list[list[int]]:
        """The ranks on each slice of the grid that spans these axes."""
        axes = [at for at, name in enumerate(self._dims) if name in fused_axis]
        slices = np.moveaxis(self._grid, axes, range(-len(axes), 0))
        return slices.reshape(-1, math.prod(self._grid.shape[at] for at in axes)).tolist()


def _accessors(axis: str) -> tuple[Any, ...]:
    """The methods that give an axis's group, its size, our index in it, and its first rank."""
    return (
        lambda self: self._groups[axis],
        lambda self: self._groups[axis].nranks,
        lambda self: self._groups[axis].rank,
        lambda self: self._groups[axis].ranks[0],
    )


class HybridCommunicateGroup:
    """This process's group along each axis. The latest one made is the job's.

    `hybrid_configs` tunes NCCL, so it is a hint.
    """

    def __init__(self, topology: CommunicateTopology, hybrid_configs: Any = None) -> None:
        used = {name: size for name, size in topology._dims.items() if size != 1}
        if used.keys() - {"data", "pipe", "sharding", "model"}:
            raise NotImplementedError("the axes of a job are data, pipe, sharding and model")
        if topology.world_size() != get_world_size():
            raise ValueError(
                f"the degrees are {used}, but the job has {get_world_size()} process(es)"
            )
        self._topology, self.global_rank, self.nranks = topology, get_rank(), get_world_size()
        self._groups = {axis: _own_group(topology.get_comm_list(axis)) for axis in _AXES}
        #: The processes that hold one copy of the model between them.
        self._parts = self._groups["model" if "pipe" not in used else "pipe"]
        if {"pipe", "model"} <= used.keys():
            self._parts = _own_group(topology.get_fused_ranks(["pipe", "model"]))
        for short, axis in (("dp", "data"), ("mp", "model"), ("pp", "pipe"), ("sharding",) * 2):
            group = self._groups[axis]  # packages read these
            vars(self).update({f"_{short}_comm_group": group, f"_{short}_degree": group.nranks})
        hybrid.layout = self

    def topology(self) -> CommunicateTopology:
        return self._topology

    def get_global_rank(self) -> int:
        return self.global_rank

    def get_parallel_mode(self) -> int:
        """The `ParallelMode` that decides which wrapper `distributed_model` gives."""
        if self.get_pipe_parallel_world_size() > 1:
            return ParallelMode.PIPELINE_PARALLEL
        if self.get_model_parallel_world_size() > 1:
            return ParallelMode.TENSOR_PARALLEL
        sharded = self.get_sharding_parallel_world_size() > 1
        return ParallelMode.SHARDING_PARALLEL if sharded else ParallelMode.DATA_PARALLEL

    def get_rank_from_stage(self, stage_id: int, **coordinates: int) -> int:
        return self._topology.get_rank_from_stage(self.global_rank, pipe=stage_id, **coordinates)

    def get_check_parallel_group(self, sharding: bool = False) -> Group:
        return self._parts

    (
        get_data_parallel_group,
        get_data_parallel_world_size,
        get_data_parallel_rank,
        get_data_parallel_group_src_rank,
    ) = _accessors("data")
    (
        get_model_parallel_group,
        get_model_parallel_world_size,
        get_model_parallel_rank,
        get_model_parallel_group_src_rank,
    ) = _accessors("model")
    (
        get_sharding_parallel_group,
        get_sharding_parallel_world_size,
        get_sharding_parallel_rank,
        get_sharding_parallel_group_src_rank,
    ) = _accessors("sharding")
    (
        get_sep_parallel_group,
        get_sep_parallel_world_size,
        get_sep_parallel_rank,
        get_sep_parallel_group_src_rank,
    ) = _accessors("sep")
    get_pipe_parallel_group, get_pipe_parallel_world_size, get_stage_id = _accessors("pipe")[:3]


def get_hybrid_communicate_group() -> HybridCommunicateGroup:
    """The job's groups."""
    return hybrid.current_layout()


def __getattr__(name: str) -> HybridCommunicateGroup | None:
    if name != "_HYBRID_PARALLEL_GROUP":
        raise missing(__name__, name)
    return hybrid.layout


export(globals())
