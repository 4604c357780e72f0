"""Passes that turn a recorded training program into one replica of a job."""

from __future__ import annotations

from collections.abc import Sequence

from paddleshim._core.namespace import export
from paddleshim._ir.editor import editing
from paddleshim._ir.program import Program, default_main_program, default_startup_program
from paddleshim._ir.recorder import recording
from paddleshim._ir.updating import recording_update
from paddleshim._ir.variable import handle
from paddleshim._job.group import Group, _or_world, get_rank, get_world_size
from paddleshim._kernels.group_gradients import all_reduce_each
from paddleshim._kernels.programs import GRAD
from paddleshim.distributed.collective import broadcast

_BUCKET_BYTES = 32 * 2**20


class Collective:
    """Every replica starts from the first one's parameters. `nrings` is a hint."""

    def __init__(self, nrings: int = 2) -> None:
        self.nrings = nrings

    def transpile(
        self,
        startup_program: Program | None,
        main_program: Program | None,
        rank: int,
        endpoints: str | Sequence[str],
        current_endpoint: str,
        wait_port: bool = True,
    ) -> None:
        """Edit both programs. The rank and the number of endpoints must be the launcher's."""
        count = len(endpoints.split(",") if isinstance(endpoints, str) else endpoints)
        if (rank, count) != (actual := (get_rank(), get_world_size())):
            raise ValueError(
                f"this trainer is said to be (rank, count) = {rank, count}, but the job's is "
                f"{actual}; start it with paddle.distributed.launch"
            )
        if count == 1:
            return
        startup, main = startup_program or default_startup_program(), main_program
        with recording(startup.global_block()):
            for parameter in startup.all_parameters():
                broadcast(parameter, 0)
        self._exchange(main or default_main_program(), _or_world(None))

    def _exchange(self, program: Program, replicas: Group) -> None:
        raise NotImplementedError(f"{type(self).__name__} does not say what replicas exchange")


class GradAllReduce(Collective):
    """The update takes the mean of every replica's gradients."""

    def _exchange(self, program: Program, replicas: Group) -> None:
        with editing(program.global_block()) as edit:
            for node in edit.nodes(GRAD.name):
                pairs = zip(node["inputs"], node.returns, strict=True)
                grads = [handle(grad) for (x, *_), grad in pairs if x.variable.is_parameter]
                if grads:
                    with edit.inserting_after(node):
                        all_reduce_each(grads, replicas, replicas.nranks, _BUCKET_BYTES)
                    exchange = edit.following(node)
                    assert exchange is not None
                    for before, after in exchange.written:
                        edit.replace_uses(before, after, but=[exchange])


class LocalSGD(Collective):
    """Each replica takes its own step, and then all take the mean of their parameters."""

    def _exchange(self, program: Program, replicas: Group) -> None:
        with recording_update(program, None):
            all_reduce_each(program.all_parameters(), replicas, replicas.nranks, _BUCKET_BYTES)


export(globals())
