"""Groups of processes, over `torch.distributed`: NCCL for GPU tensors and gloo for the rest."""

from __future__ import annotations

import atexit
import datetime
import os
from collections.abc import Sequence
from typing import Any

import torch
import torch.distributed as dist

from paddleshim._core import errors
from paddleshim._core.namespace import export
from paddleshim._core.place import as_device, current_device, set_current_device
from paddleshim.distributed.environment import ParallelEnv

#: Where the processes meet, as a URL of `torch.distributed`. `spawn` sets it.
RENDEZVOUS_VARIABLE = "PADDLESHIM_RENDEZVOUS"


class Group:
    """Some of a job's processes. `rank` is this one's index among them, or -1."""

    def __init__(self, ranks: Sequence[int], id: int = 0, process_group: Any = None) -> None:
        self.ranks, self.id, self.process_group = list(ranks), id, process_group
        self.rank = self.get_group_rank(ParallelEnv().rank)
        self.nranks = self.world_size = len(ranks) if self.is_member() else -1

    def is_member(self) -> bool:
        """Whether this process belongs."""
        return self.rank >= 0

    def get_group_rank(self, rank: int) -> int:
        """The index in the group of the process with this global rank, or -1."""
        return self.ranks.index(rank) if rank in self.ranks else -1

    def _connected(self) -> Any:
        """The torch group, None being the whole job. A program connects when it first runs."""
        if not dist.is_initialized():
            init_parallel_env()
        return self.process_group

    def __repr__(self) -> str:
        return f"rank: {self.rank}, nranks: {self.nranks}, id: {self.id}, ranks: {self.ranks}"


#: The groups that `new_group` made. The id of each is one more than its index.
_groups: list[Group] = []


def _or_world(group: Group | None) -> Group:
    return Group(range(ParallelEnv().world_size)) if group is None else group


def _rendezvous(env: ParallelEnv) -> str:
    if RENDEZVOUS_VARIABLE in os.environ:
        return os.environ[RENDEZVOUS_VARIABLE]
    if "MASTER_ADDR" in os.environ and "MASTER_PORT" in os.environ:
        return "env://"
    master = os.environ.get("PADDLE_MASTER") or env.trainer_endpoints[0]
    if not master:
        raise ValueError(
            f"this is one of {env.world_size} processes, but none of PADDLE_MASTER, "
            "PADDLE_TRAINER_ENDPOINTS and MASTER_ADDR with MASTER_PORT says where they meet"
        )
    return f"tcp://{master}"


def init_parallel_env() -> Group | None:
    """Connect to the job's other processes, and return the group of all. Alone, do nothing."""
    env = ParallelEnv()
    if env.world_size == 1:
        errors.warn("this job has one process, so init_parallel_env has nothing to do")
        return None
    if not dist.is_initialized():
        on_gpu = current_device().type == "cuda"
        if on_gpu:
            set_current_device(as_device(f"gpu:{env.device_id}"))
        backend = "cpu:gloo,cuda:nccl" if on_gpu and dist.is_nccl_available() else "gloo"
        dist.init_process_group(backend, _rendezvous(env), rank=env.rank, world_size=env.world_size)
        atexit.register(destroy_process_group)
    return _or_world(None)


def is_available() -> bool:
    """Whether this build of torch can connect processes."""
    return torch.distributed.is_available()


def is_initialized() -> bool:
    """Whether this process is connected to others."""
    return dist.is_available() and dist.is_initialized()


def get_rank(group: Group | None = None) -> int:
    """This process's index in the job, or in a group."""
    return ParallelEnv().rank if group is None else group.rank


def get_world_size(group: Group | None = None) -> int:
    """The number of processes in the job, or in a group."""
    return ParallelEnv().world_size if group is None else group.world_size


def new_group(
    ranks: Sequence[int] | None = None,
    backend: str | None = None,
    timeout: datetime.timedelta = datetime.timedelta(seconds=1800),
) -> Group:
    """A group of the processes with these ranks. Every process of the job must make this call."""
    world = _or_world(None)
    ranks = sorted(world.ranks if ranks is None else ranks)
    if not ranks or len(set(ranks) & set(world.ranks)) != len(ranks):
        raise ValueError(f"{ranks} are not distinct ranks among {world.nranks} process(es)")
    process_group = None
    if len(ranks) > 1:
        world._connected()
        process_group = dist.new_group(ranks, timeout, backend)
    _groups.append(Group(ranks, len(_groups) + 1, process_group))
    return _groups[-1]


def get_group(id: int = 0) -> Group | None:
    """The group with this id. That of the whole job is 0."""
    return _or_world(None) if id == 0 else next((g for g in _groups if g.id == id), None)


def destroy_process_group(group: Group | None = None) -> None:
    """Close the connections of one group, or all."""
    if group is None or group.id == 0:
        _groups.clear()
        if is_initialized():
            dist.destroy_process_group()
    elif group.nranks > 1:
        dist.destroy_process_group(group.process_group)


export(globals())
