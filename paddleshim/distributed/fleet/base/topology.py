"""The groups of a job, along each kind of parallelism."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from paddleshim._core.namespace import export
from paddleshim.distributed.group import Group, _or_world, get_rank, get_world_size, new_group


class CommunicateTopology:
    """A job's ranks, laid out in row-major order on a grid with named axes."""

    def __init__(
        self,
        hybrid_group_names: Sequence[str] = ("data", "pipe", "sharding", "sep", "model"),
        dims: Sequence[int] = (1, 1, 1, 1, 1),
    ) -> None:
        self._dims = dict(zip(hybrid_group_names, dims, strict=True))

    def get_hybrid_group_names(self) -> list[str]:
        return list(self._dims)

    def get_dim(self, axis_name: str) -> int:
        return self._dims[axis_name]

    get_dim_size = get_dim

    def world_size(self) -> int:
        return math.prod(self._dims.values())

    def get_comm_list(self, axis_name: str) -> list[list[int]]:
        """The ranks on each line of the grid that runs along this axis."""
        grid = np.arange(self.world_size()).reshape(list(self._dims.values()))
        lines = np.moveaxis(grid, list(self._dims).index(axis_name), -1)
        return lines.reshape(-1, self._dims[axis_name]).tolist()


def _group_along(topology: CommunicateTopology, axis: str) -> Group:
    if topology.get_dim(axis) == get_world_size():
        return _or_world(None)
    if topology.get_dim(axis) == 1:
        return Group([get_rank()], id=-1)
    groups = [new_group(ranks) for ranks in topology.get_comm_list(axis)]
    return next(group for group in groups if group.is_member())


class HybridCommunicateGroup:
    """This process's data group and model group. Along other axes it is a group of its own.

    The latest one made is the job's.
    """

    _latest: HybridCommunicateGroup | None = None

    def __init__(self, topology: CommunicateTopology) -> None:
        data, model = topology.get_dim("data"), topology.get_dim("model")
        if topology.world_size() != data * model:
            raise NotImplementedError("paddleshim implements data and model parallelism only")
        if data * model != get_world_size():
            raise ValueError(
                f"dp_degree is {data} and mp_degree is {model}, "
                f"but the job has {get_world_size()} process(es)"
            )
        self._topology = topology
        self._data, self._model = _group_along(topology, "data"), _group_along(topology, "model")
        HybridCommunicateGroup._latest = self

    def topology(self) -> CommunicateTopology:
        return self._topology

    def get_global_rank(self) -> int:
        return get_rank()

    def get_data_parallel_group(self) -> Group:
        return self._data

    def get_data_parallel_world_size(self) -> int:
        return self._data.nranks

    def get_data_parallel_rank(self) -> int:
        return self._data.rank

    def get_data_parallel_group_src_rank(self) -> int:
        return self._data.ranks[0]

    def get_model_parallel_group(self) -> Group:
        return self._model

    def get_model_parallel_world_size(self) -> int:
        return self._model.nranks

    def get_model_parallel_rank(self) -> int:
        return self._model.rank

    def get_model_parallel_group_src_rank(self) -> int:
        return self._model.ranks[0]

    def get_pipe_parallel_group(self) -> Group:
        return Group([get_rank()], id=-1)

    def get_pipe_parallel_world_size(self) -> int:
        return self.get_pipe_parallel_group().nranks

    def get_stage_id(self) -> int:
        return self.get_pipe_parallel_group().rank

    get_sharding_parallel_group = get_sep_parallel_group = get_pipe_parallel_group
    get_sharding_parallel_world_size = get_sep_parallel_world_size = get_pipe_parallel_world_size
    get_sharding_parallel_rank = get_sep_parallel_rank = get_stage_id


def _not_set_up() -> AttributeError:
    # Packages catch this type to learn that they are not running under fleet.
    return AttributeError("fleet has not been set up; call fleet.init(is_collective=True) first")


def get_hybrid_communicate_group() -> HybridCommunicateGroup:
    """The job's groups."""
    if HybridCommunicateGroup._latest is None:
        raise _not_set_up()
    return HybridCommunicateGroup._latest


def _or_model_group(group: Group | None) -> Group:
    return get_hybrid_communicate_group().get_model_parallel_group() if group is None else group


export(globals())
