"""The roles of the first `fleet`, whose methods were public."""

from __future__ import annotations

from collections.abc import Sequence

from paddleshim._core.namespace import export
from paddleshim._unsupported import NO_SERVER, mark_unsupported
from paddleshim.distributed.fleet import Fleet
from paddleshim.distributed.fleet.base import role_maker as current
from paddleshim.distributed.fleet.base.role_maker import Role  # noqa: F401


class PaddleCloudRoleMaker(current.PaddleCloudRoleMaker):
    """Says that the job is collective, and that the environment gives this process its rank."""

    worker_index, worker_num = Fleet.worker_index, Fleet.worker_num
    is_worker, is_server, is_first_worker = Fleet.is_worker, Fleet.is_server, Fleet.is_first_worker
    get_trainer_endpoints = Fleet.worker_endpoints

    def generate_role(self) -> None:
        """The environment is read whenever it is needed, so there is nothing to do."""


class UserDefinedCollectiveRoleMaker(current.UserDefinedRoleMaker, PaddleCloudRoleMaker):
    """A role that the script states. It must agree with what the launcher said."""

    def __init__(self, current_id: int = 0, worker_endpoints: Sequence[str] | None = None) -> None:
        super().__init__(True, current_id=current_id, worker_endpoints=worker_endpoints)


export(globals())
mark_unsupported(globals(), "GeneralRoleMaker MPISymetricRoleMaker UserDefinedRoleMaker", NO_SERVER)
