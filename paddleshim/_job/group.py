"""Groups of processes, over `torch.distributed`: NCCL for GPU tensors and gloo for the rest."""

from __future__ import annotations

import atexit
import datetime
import functools
import itertools
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
import torch.distributed as dist

from paddleshim._core import errors
from paddleshim._core.mode import mode
from paddleshim._core.namespace import export
from paddleshim._core.place import as_device, current_device, set_current_device
from paddleshim._job import meeting as _meeting
from paddleshim._job.environment import ParallelEnv


class _CommunicationError(RuntimeError):
    """Another process did not do its part."""


class Group:
    """Some of a job's processes. `rank` is this one's index among them, or -1."""

    def __init__(self, ranks: Sequence[int], id: int = 0, process_group: Any = None) -> None:
        self.ranks, self.id, self.process_group = list(ranks), id, process_group
        self.name = f"_default_pg{id or ''}"
        self.rank = self.get_group_rank(ParallelEnv().rank)
        self.nranks = self.world_size = len(ranks) if self.is_member() else -1

    @property
    def backend(self) -> str:
        return "NCCL" if "nccl" in _backend() else "GLOO"

    def is_member(self) -> bool:
        """Whether this process belongs."""
        return self.rank >= 0

    def get_group_rank(self, rank: int) -> int:
        """The index in the group of the process with this global rank, or -1."""
        return self.ranks.index(rank) if rank in self.ranks else -1

    def get_global_rank(self, rank: int) -> int:
        """The global rank of the process with this index in the group, or -1."""
        return self.ranks[rank] if 0 <= rank < len(self.ranks) else -1

    def _connected(self) -> Any:
        """The torch group, None being the whole job. A program connects when it first runs."""
        if not dist.is_initialized():
            init_parallel_env()
        while _unconnected:
            group, timeout, backend = _unconnected.pop(0)
            group.process_group = dist.new_group(group.ranks, timeout, backend)
        return self.process_group

    @contextmanager
    def _explaining(self, operation: str) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            if not re.search(
                "timed out|timeout|connection|broken pipe|mismatch between", str(error), re.I
            ):
                raise
            raise _CommunicationError(
                f"rank {get_rank()} could not finish {operation} with the ranks {self.ranks}: "
                "one of them has ended, or did not make the same call in time "
                f"({_meeting.TIMEOUT_VARIABLE} sets the seconds). {error}"
            ) from None

    def _call(self, operation: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Do an operation of `torch.distributed` in this group."""
        with self._explaining(operation.__name__):
            return operation(*args, group=self._connected(), **kwargs)

    def __deepcopy__(self, memo: dict[int, Any]) -> Group:
        return self

    def __repr__(self) -> str:
        return f"rank: {self.rank}, nranks: {self.nranks}, id: {self.id}, ranks: {self.ranks}"


#: The groups that `new_group` made. The id of each is one more than its index.
_groups: list[Group] = []
#: Those that have no torch group yet, with its timeout and backend.
_unconnected: list[tuple[Group, datetime.timedelta, str | None]] = []
#: A job may connect again, and must not read what it wrote in the store before.
_connections = itertools.count()


def _or_world(group: Group | None) -> Group:
    """`group`, or for None the group of all processes."""
    return Group(range(ParallelEnv().world_size)) if group is None else group


def _get_global_group() -> Group:
    return _or_world(None)


def _backend() -> str:
    on_gpu = current_device().type == "cuda" and dist.is_nccl_available()
    wanted = os.environ.get("PADDLE_DISTRI_BACKEND", "auto").lower()
    return "cpu:gloo,cuda:nccl" if on_gpu and wanted != "gloo" else "gloo"


@functools.cache
def _store() -> dist.Store:
    atexit.register(destroy_process_group)
    return _meeting.open_store(ParallelEnv())


def _choose_device() -> None:
    """Move to the GPU that the launcher gave this process."""
    if current_device().type == "cuda":
        set_current_device(as_device(f"gpu:{ParallelEnv().device_id}"))


def init_parallel_env(nccl_config: Any = None) -> Group | None:
    """Connect to the job's other processes, and return the group of all. Alone, do nothing.

    `nccl_config` is a hint.
    """
    env = ParallelEnv()
    if env.world_size == 1:
        errors.warn("this job has one process, so init_parallel_env has nothing to do")
        return None
    if not dist.is_initialized():
        _choose_device()
        attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
        dist.init_process_group(
            _backend(),
            store=dist.PrefixStore(f"paddleshim/{attempt}/{next(_connections)}", _store()),
            rank=env.rank,
            world_size=env.world_size,
            timeout=_meeting.patience(),
        )
    return _or_world(None)


def create_nccl_config(nccl_config: Mapping[str, Any] | None = None) -> dict[str, Any] | None:
    """Settings for NCCL, which the functions that take them treat as hints."""
    return None if nccl_config is None else dict(nccl_config)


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


def get_backend(group: Group | None = None) -> str:
    """What carries the tensors of the current device: "NCCL" or "GLOO"."""
    return _or_world(group).backend


def new_group(
    ranks: Sequence[int] | None = None,
    backend: str | None = None,
    timeout: datetime.timedelta = _meeting.DEFAULT_TIMEOUT,
    nccl_comm_init_option: int = 0,
    nccl_config: Any = None,
) -> Group:
    """A group of the processes with these ranks. Every process of the job must make this call.

    In static mode it connects when a program first communicates. The NCCL options are hints.
    """
    world = _or_world(None)
    ranks = sorted(world.ranks if ranks is None else map(int, ranks))
    if not ranks or len(set(ranks) & set(world.ranks)) != len(ranks):
        raise ValueError(f"{ranks} are not distinct ranks among {world.nranks} process(es)")
    _groups.append(group := Group(ranks, len(_groups) + 1))
    if len(ranks) > 1:
        timeout = _meeting.patience() if timeout is _meeting.DEFAULT_TIMEOUT else timeout
        _unconnected.append((group, timeout, backend))
        if mode.recorder is None or is_initialized():
            group._connected()
    return group


def _own_group(partition: Sequence[Sequence[int]]) -> Group:
    """Make a group of each part of the job, and return this process's."""
    if len(partition) == 1:
        return _or_world(None)
    if len(partition[0]) == 1:
        return Group([get_rank()], id=-1)
    groups = [new_group(ranks) for ranks in partition]
    return next(group for group in groups if group.is_member())


def get_group(id: int = 0) -> Group | None:
    """The group with this id. That of the whole job is 0."""
    return _or_world(None) if id == 0 else next((g for g in _groups if g.id == id), None)


def destroy_process_group(group: Group | None = None) -> None:
    """Close the connections of one group, or all."""
    if group is None or group.id == 0:
        _groups.clear()
        _unconnected.clear()
        if is_initialized():
            dist.destroy_process_group()
    elif group.nranks > 1:
        dist.destroy_process_group(group._connected())


def gloo_init_parallel_env(rank_id: int, rank_num: int, server_endpoint: str) -> None:
    """Join a job that no launcher describes. The process of rank 0 listens at the endpoint."""
    os.environ.update(
        PADDLE_TRAINER_ID=str(rank_id),
        PADDLE_TRAINERS_NUM=str(rank_num),
        PADDLE_MASTER=server_endpoint,
    )
    init_parallel_env()


def gloo_barrier() -> None:
    """Wait until every process has come here."""
    if get_world_size() > 1:
        _or_world(None)._call(dist.barrier)


def gloo_release() -> None:
    """Leave the job that `gloo_init_parallel_env` joined."""
    destroy_process_group()


class ReduceOp:
    """How `all_reduce` combines tensors."""

    SUM, MAX, MIN, PROD, AVG = range(5)


export(globals())
