"""Setting up a job, its model and its optimiser."""

from __future__ import annotations

from typing import Any

from paddleshim._core.mode import mode
from paddleshim._core.namespace import export
from paddleshim._graph.ir import Role
from paddleshim._graph.program import default_startup_program, program_guard
from paddleshim._graph.recorder import in_dynamic_mode
from paddleshim.distributed._exchange import eager_only
from paddleshim.distributed.collective import ReduceOp, all_reduce, barrier, broadcast
from paddleshim.distributed.fleet.base.distributed_strategy import DistributedStrategy
from paddleshim.distributed.fleet.base.role_maker import PaddleCloudRoleMaker
from paddleshim.distributed.fleet.base.topology import (
    CommunicateTopology,
    HybridCommunicateGroup,
    _not_set_up,
    _or_model_group,
    get_hybrid_communicate_group,
)
from paddleshim.distributed.fleet.layers.mpu.random import model_parallel_random_seed
from paddleshim.distributed.fleet.meta_parallel.tensor_parallel import (
    TensorParallel,
    _SplitGlobalNormClip,
)
from paddleshim.distributed.group import Group, get_rank, get_world_size, init_parallel_env
from paddleshim.distributed.parallel import DataParallel
from paddleshim.nn.clip import ClipGradByGlobalNorm

_strategy: DistributedStrategy | None = None


def _topology(strategy: DistributedStrategy) -> CommunicateTopology:
    strategy.hybrid_configs = {}  # checks the degrees, which may have been edited in place
    configs = strategy.hybrid_configs
    data, model = configs["dp_degree"], max(configs["mp_degree"], 1)
    if model > 1 and not in_dynamic_mode():
        eager_only()
    if data == -1 or data == model == 1:  # Paddle, too, widens 1 to the whole job
        data = max(get_world_size() // model, 1)
    dims = {"data": data, "pipe": 1, "sharding": 1, "sep": 1, "model": model}
    order = [axis for axis in configs.get("order", ()) if axis in ("dp", "mp")]
    names = list(reversed(dims) if order == ["mp", "dp"] else dims)
    return CommunicateTopology(names, [dims[name] for name in names])


def _current() -> DistributedStrategy:
    if _strategy is None:
        raise _not_set_up()
    return _strategy


def init(
    role_maker: PaddleCloudRoleMaker | None = None,
    is_collective: bool = False,
    strategy: DistributedStrategy | None = None,
    log_level: int | str = "INFO",
) -> None:
    """Join the job. In static mode the processes connect when a program first needs them to."""
    global _strategy
    if role_maker is None:
        PaddleCloudRoleMaker(is_collective or get_world_size() == 1)
    elif not isinstance(role_maker, PaddleCloudRoleMaker):
        raise ValueError(f"role_maker must be a role maker, not {type(role_maker).__name__}")
    strategy = strategy or DistributedStrategy()
    groups = HybridCommunicateGroup(_topology(strategy))
    _strategy = strategy
    if in_dynamic_mode() and get_world_size() > 1:
        init_parallel_env()
    if groups.get_model_parallel_world_size() > 1:
        seed = strategy.tensor_parallel_configs.get("tensor_init_seed", -1)
        model_parallel_random_seed(None if seed == -1 else seed)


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


def distributed_model(model: Any) -> Any:
    """The model to train in eager mode: with several processes, a `DataParallel` of some kind."""
    strategy, groups = _current(), get_hybrid_communicate_group()
    if groups.get_model_parallel_world_size() > 1:
        return TensorParallel(model, groups, strategy)
    bucket = strategy.fuse_grad_size_in_MB
    return DataParallel(model, comm_buffer_size=bucket) if get_world_size() > 1 else model


def distributed_scaler(scaler: Any) -> Any:
    """Make a `GradScaler` skip a step in every process if the gradients overflow in any."""
    unscale_here = scaler.unscale_

    def unscale(optimizer: Any) -> None:
        unscale_here(optimizer)
        if scaler.is_enable():
            overflows = scaler._found_inf.astype("int32")
            all_reduce(overflows)
            scaler._found_inf._overwrite(overflows > 0)

    scaler.unscale_ = scaler._unscale = unscale
    return scaler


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


def _clip_across(peers: Group, optimizer: Any) -> None:
    def widened(clip: Any) -> Any:
        return _SplitGlobalNormClip(clip, peers) if isinstance(clip, ClipGradByGlobalNorm) else clip

    optimizer._grad_clip = widened(optimizer._grad_clip)
    for group in optimizer._param_groups or ():
        if isinstance(group, dict) and "grad_clip" in group:
            group["grad_clip"] = widened(group["grad_clip"])


def distributed_optimizer(optimizer: Any, strategy: DistributedStrategy | None = None) -> Any:
    """The optimiser to use. In eager mode it is `distributed_model` that averages gradients."""
    global _strategy
    strategy, peers = strategy or _current(), _or_model_group(None)
    topology = _topology(strategy)
    if (topology.get_dim("model"), topology.world_size()) != (peers.nranks, get_world_size()):
        raise ValueError("the strategy's degrees differ from those that fleet.init was given")
    _strategy = strategy
    if peers.nranks > 1:
        _clip_across(peers, optimizer)
    alone = in_dynamic_mode() or get_world_size() == 1
    return optimizer if alone else _AveragingOptimizer(optimizer)


export(globals())
