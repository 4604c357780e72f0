"""`DistributeTranspiler`, in the modes that need no parameter server."""

from __future__ import annotations

from collections.abc import Sequence

from paddleshim._core.errors import check_choice
from paddleshim._core.namespace import export
from paddleshim._ir.program import Program, default_main_program
from paddleshim._unsupported import NO_SERVER, Unsupported, require
from paddleshim.fluid.transpiler.collective import GradAllReduce, LocalSGD

_PASSES = {"grad_allreduce": GradAllReduce, "local_sgd": LocalSGD}


class DistributeTranspilerConfig:
    """`mode` is "nccl2", or "collective" with a `collective_mode`. The rest are hints."""

    mode = "pserver"
    collective_mode: str | None = None
    nccl_comm_num = 1
    use_hierarchical_allreduce = False
    hierarchical_allreduce_inter_nranks = 0
    print_log = False
    wait_port = sync_mode = slice_var_up = True


class DistributeTranspiler:
    """Makes a training program one replica of a job."""

    def __init__(self, config: DistributeTranspilerConfig | None = None) -> None:
        self.config = config or DistributeTranspilerConfig()

    def transpile(
        self,
        trainer_id: int,
        program: Program | None = None,
        pservers: str = "127.0.0.1:6174",
        trainers: str | Sequence[str] | int = 1,
        sync_mode: bool = True,
        startup_program: Program | None = None,
        current_endpoint: str = "127.0.0.1:6174",
    ) -> None:
        """Edit the programs, after `minimize`. `trainers` has the endpoint of each process."""
        mode = self.config.mode
        require(mode in ("nccl2", "collective"), f"the transpiler's mode {mode!r}", NO_SERVER)
        kind = "grad_allreduce" if mode == "nccl2" else str(self.config.collective_mode)
        check_choice("collective_mode", kind, _PASSES)
        if isinstance(trainers, int):
            raise ValueError(f"trainers must list the processes' endpoints, not be {trainers}")
        self.origin_program = program or default_main_program()
        _PASSES[kind]().transpile(startup_program, program, trainer_id, trainers, current_endpoint)
        self.origin_program.strategy = self.origin_program.strategy._replace(is_replica=True)

    def get_trainer_program(self, wait_port: bool = True) -> Program:
        """The program that was transpiled."""
        return self.origin_program

    get_pserver_program = get_pserver_programs = Unsupported("a server's program", NO_SERVER)
    get_startup_program = get_pserver_program


export(globals())
