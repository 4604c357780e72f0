"""The groups of a job, along each kind of parallelism."""

from __future__ import annotations

from paddleshim._core.namespace import export
from paddleshim.distributed.group import Group, _or_world, get_rank


class HybridCommunicateGroup:
    """A data-parallel job: along every other axis, each process is a group of its own."""

    def get_global_rank(self) -> int:
        return get_rank()

    def get_data_parallel_group(self) -> Group:
        return _or_world(None)

    def get_data_parallel_world_size(self) -> int:
        return _or_world(None).nranks

    def get_model_parallel_group(self) -> Group:
        return Group([get_rank()], id=-1)

    def get_model_parallel_world_size(self) -> int:
        return self.get_model_parallel_group().nranks

    def get_model_parallel_rank(self) -> int:
        return self.get_model_parallel_group().rank

    get_data_parallel_rank = get_global_rank
    get_pipe_parallel_group = get_sharding_parallel_group = get_model_parallel_group
    get_pipe_parallel_world_size = get_sharding_parallel_world_size = get_model_parallel_world_size
    get_stage_id = get_sharding_parallel_rank = get_model_parallel_rank


export(globals())
