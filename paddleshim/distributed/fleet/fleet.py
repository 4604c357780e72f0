"""Setting up a data-parallel job, its model and its optimiser."""

from __future__ import annotations

from typing import Any

from paddleshim._core.mode import mode
from paddleshim._core.namespace import export
from paddleshim._graph.ir import Role
from paddleshim._graph.program import default_startup_program, program_guard
from paddleshim._graph.recorder import in_dynamic_mode
from paddleshim.distributed.collective import ReduceOp, all_reduce, barrier, broadcast
from paddleshim.distributed.fleet.base.distributed_strategy import DistributedStrategy
from paddleshim.distributed.fleet.base.role_maker import PaddleCloudRoleMaker
from paddleshim.distributed.fleet.base.topology import HybridCommunicateGroup
from paddleshim.distributed.group import get_rank, get_world_size, init_parallel_env
from paddleshim.distributed.parallel import DataParallel

_strategy: DistributedStrategy | None = None


def _adopt(strategy: DistributedStrategy) -> None:
    global _strategy
    strategy.hybrid_configs = {}  # checks the degrees, which may have been edited in place
    degree = strategy.hybrid_configs["dp_degree"]
    if degree not in (-1, 1, get_world_size()):  # Paddle, too, widens 1 to the whole job
        raise ValueError(f"dp_degree is {degree}, but the job has {get_world_size()} process(es)")
    _strategy = strategy


def _current() -> DistributedStrategy:
    if _strategy is None:
        # Packages catch this type to learn that they are not running under fleet.
        raise AttributeError("fleet has not been set up; call fleet.init(is_collective=True) first")
    return _strategy


def init(
    role_maker: PaddleCloudRoleMaker | None = None,
    is_collective: bool = False,
    strategy: DistributedStrategy | None = None,
    log_level: int | str = "INFO",
) -> None:
    """Join the job. In static mode the processes connect when a program first needs them to."""
    if role_maker is None:
        PaddleCloudRoleMaker(is_collective or get_world_size() == 1)
    elif not isinstance(role_maker, PaddleCloudRoleMaker):
        raise ValueError(f"role_maker must be a role maker, not {type(role_maker).__name__}")
    _adopt(strategy or DistributedStrategy())
    if in_dynamic_mode() and get_world_size() > 1:
        init_parallel_env()


def worker_index() -> int:
    """This process's rank."""
    return get_rank()


def worker_num() -> int:
    """The number of processes."""
    return get_world_size()


def is_first_worker() -> bool:
    """Whether this process's rank is 0."""
    return get_rank() == 0


def barrier_worker() -> None:
    """Wait until every process has come here."""
    with mode.using(recorder=None):
        barrier()


def get_hybrid_communicate_group() -> HybridCommunicateGroup:
    """The job's groups."""
    _current()
    return HybridCommunicateGroup()


def distributed_model(model: Any) -> Any:
    """The model to train in eager mode: with several processes, a `DataParallel`."""
    bucket = _current().fuse_grad_size_in_MB
    return DataParallel(model, comm_buffer_size=bucket) if get_world_size() > 1 else model


class _AveragingOptimizer:
    """An optimiser whose recorded update takes the mean of every process's gradients."""

    def __init__(self, inner: Any) -> None:
        self._inner = inner

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def backward(self, loss: Any, startup_program: Any = None, *args: Any, **kwargs: Any) -> Any:
        program, startup = loss.block.program, startup_program or default_startup_program()
        pairs = self._inner.backward(loss, startup_program, *args, **kwargs)
        with program_guard(program), program.in_role(Role.BACKWARD):
            for _, gradient in pairs:
                all_reduce(gradient, ReduceOp.AVG)
        with program_guard(startup):
            for parameter in startup.all_parameters():
                broadcast(parameter, 0)
        return pairs

    def minimize(
        self,
        loss: Any,
        startup_program: Any = None,
        parameter_list: Any = None,
        no_grad_set: Any = None,
    ) -> tuple[Any, Any]:
        pairs = self.backward(loss, startup_program, parameter_list, no_grad_set)
        with program_guard(loss.block.program, startup_program):
            return self._inner.apply_gradients(pairs), pairs


def distributed_optimizer(optimizer: Any, strategy: DistributedStrategy | None = None) -> Any:
    """The optimiser to use. In eager mode it is `distributed_model` that averages gradients."""
    _adopt(strategy or _current())
    alone = in_dynamic_mode() or get_world_size() == 1
    return optimizer if alone else _AveragingOptimizer(optimizer)


export(globals())
