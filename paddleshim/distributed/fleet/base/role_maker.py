"""Roles. In collective training every process is a worker."""

from __future__ import annotations

from typing import Any

from paddleshim._core.namespace import export
from paddleshim._job.environment import ParallelEnv
from paddleshim._unsupported import NO_SERVER, refuse


class Role:
    """What a process does."""

    WORKER, SERVER, HETER_WORKER, ALL, COORDINATOR = range(1, 6)


class PaddleCloudRoleMaker:
    """Says that the job is collective, and that the environment gives this process its rank.

    The keywords set up a parameter server's gloo, so they are hints.
    """

    def __init__(self, is_collective: bool = False, **kwargs: Any) -> None:
        if not is_collective:
            refuse("a role that is not collective", NO_SERVER)

    def _worker_index(self) -> int:
        return ParallelEnv().rank

    def _worker_num(self) -> int:
        return ParallelEnv().world_size


class UserDefinedRoleMaker(PaddleCloudRoleMaker):
    """A role that the script states. It must agree with what the launcher said."""

    def __init__(self, is_collective: bool = False, init_gloo: bool = False, **kwargs: Any) -> None:
        if kwargs.get("server_endpoints") or kwargs.get("role", Role.WORKER) != Role.WORKER:
            refuse("a role that is not collective", NO_SERVER)
        super().__init__(is_collective)
        actual = self._worker_index(), self._worker_num()
        count = kwargs.get("worker_num") or len(kwargs.get("worker_endpoints") or ()) or actual[1]
        if (stated := (kwargs.get("current_id", actual[0]), count)) != actual:
            raise ValueError(f"the role is (rank, count) = {stated}, but the job's is {actual}")


export(globals())
