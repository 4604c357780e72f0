"""Setting up a job, its model and its optimiser."""

from __future__ import annotations

import math
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.mode import mode
from paddleshim._ir.recorder import in_dynamic_mode
from paddleshim._job.environment import ParallelEnv
from paddleshim._job.group import _choose_device, get_rank, get_world_size, init_parallel_env
from paddleshim._job.hybrid import _not_set_up
from paddleshim._unsupported import NO_SERVER, Unsupported
from paddleshim.distributed.collective import all_reduce
from paddleshim.distributed.fleet.base.distributed_strategy import DistributedStrategy
from paddleshim.distributed.fleet.base.role_maker import PaddleCloudRoleMaker
from paddleshim.distributed.fleet.base.topology import (
    CommunicateTopology,
    HybridCommunicateGroup,
    get_hybrid_communicate_group,
)
from paddleshim.distributed.fleet.base.util_factory import UtilBase
from paddleshim.distributed.fleet.layers.mpu.random import model_parallel_random_seed
from paddleshim.distributed.fleet.meta_optimizers.dygraph_optimizer import HybridParallelOptimizer
from paddleshim.distributed.fleet.meta_parallel.pipeline_parallel import PipelineParallel
from paddleshim.distributed.fleet.meta_parallel.tensor_parallel import TensorParallel
from paddleshim.distributed.parallel import DataParallel, sync_params_buffers

#: The axes of a job in their default order, by the names that `hybrid_configs` has for them.
_AXES = {"dp": "data", "pp": "pipe", "sharding": "sharding", "sep": "sep", "mp": "model"}


def _topology(strategy: DistributedStrategy) -> CommunicateTopology:
    strategy.hybrid_configs = {}  # checks the degrees, which may have been edited in place
    configs = strategy.hybrid_configs
    dims = {axis: max(configs[f"{key}_degree"], 1) for key, axis in _AXES.items()}
    others = math.prod(dims.values()) // dims["data"]
    if others > 1 and not in_dynamic_mode():
        raise NotImplementedError(
            "the degrees of hybrid_configs are for eager mode; "
            "a program takes strategy.pipeline or shard_tensor"
        )
    if configs["dp_degree"] == -1 or dims["data"] == others == 1:  # Paddle, too, widens 1
        dims["data"] = max(get_world_size() // others, 1)
    names = [
        _AXES[key] for key in dict.fromkeys([*configs.get("order", ()), *_AXES]) if key in _AXES
    ]
    return CommunicateTopology(names, [dims[name] for name in names])


class Fleet:
    """A job. `paddle.distributed.fleet` offers the methods of one of these as functions."""

    util = UtilBase()
    init_server = run_server = init_worker = Unsupported("servers", NO_SERVER)

    def __init__(self) -> None:
        self._user_defined_strategy: DistributedStrategy | None = None
        self._optimizer: Any = None
        self._role_maker = PaddleCloudRoleMaker(is_collective=True)

    @property
    def _hcg(self) -> HybridCommunicateGroup:
        return get_hybrid_communicate_group()

    def _strategy(self) -> DistributedStrategy:
        if self._user_defined_strategy is None:
            raise _not_set_up()
        return self._user_defined_strategy

    def init(
        self,
        role_maker: PaddleCloudRoleMaker | None = None,
        is_collective: bool = False,
        strategy: DistributedStrategy | None = None,
        log_level: int | str = "INFO",
    ) -> Fleet:
        """Join the job. In static mode the processes connect when a program first needs them to."""
        if role_maker is None:
            PaddleCloudRoleMaker(is_collective or get_world_size() == 1)
        elif not isinstance(role_maker, PaddleCloudRoleMaker):
            raise ValueError(f"role_maker must be a role maker, not {type(role_maker).__name__}")
        strategy = strategy or DistributedStrategy()
        groups = HybridCommunicateGroup(_topology(strategy))
        self._user_defined_strategy = strategy
        if get_world_size() > 1:
            init_parallel_env() if in_dynamic_mode() else _choose_device()
        if groups.get_model_parallel_world_size() > 1:
            seed = strategy.tensor_parallel_configs.get("tensor_init_seed", -1)
            model_parallel_random_seed(None if seed == -1 else seed)
        return self

    def worker_index(self) -> int:
        """This process's rank."""
        return get_rank()

    def worker_num(self) -> int:
        """The number of processes."""
        return get_world_size()

    rank, nranks, world_size = worker_index, worker_num, worker_num

    def local_rank(self) -> int:
        """This process's index on its machine."""
        return ParallelEnv()._rank_in_node

    rank_in_node = local_rank

    def node_num(self) -> int:
        """The number of machines."""
        return ParallelEnv()._nodes

    def worker_endpoints(self, to_string: bool = False) -> Any:
        """The name of each process, as a list or joined by commas."""
        endpoints = ParallelEnv().trainer_endpoints
        return ",".join(endpoints) if to_string else endpoints

    def is_first_worker(self) -> bool:
        """Whether this process's rank is 0."""
        return get_rank() == 0

    def is_worker(self) -> bool:
        """Every process is a worker."""
        return True

    def is_server(self) -> bool:
        """No process is a server."""
        return False

    def barrier_worker(self) -> None:
        """Wait until every process has come here."""
        self.util.barrier()

    stop_worker = barrier_worker

    def get_hybrid_communicate_group(self) -> HybridCommunicateGroup:
        """The job's groups."""
        return self._hcg

    def distributed_model(self, model: Any) -> Any:
        """The model to train in eager mode. It starts from the same state in every replica."""
        strategy, groups = self._strategy(), self._hcg
        sync_params_buffers(model, groups.get_sharding_parallel_group())
        if groups.get_pipe_parallel_world_size() > 1:
            return PipelineParallel(model, groups, strategy)
        if groups.get_model_parallel_world_size() > 1:
            return TensorParallel(model, groups, strategy)
        bucket, peers = strategy.fuse_grad_size_in_MB, groups.get_data_parallel_group()
        if get_world_size() == 1:
            return model
        return DataParallel(model, None, bucket, 1, strategy.find_unused_parameters, peers)

    def distributed_scaler(self, scaler: Any) -> Any:
        """Make a `GradScaler` skip a step in every process if the gradients overflow in any."""
        unscale_here = scaler.unscale_

        def unscale(optimizer: Any) -> None:
            unscale_here(optimizer)
            if scaler.is_enable():
                with mode.using(autocast=None):
                    all_reduce(overflows := scaler._found_inf.astype("int32"))
                    scaler._found_inf._overwrite(overflows > 0)

        scaler.unscale_ = scaler._unscale = unscale
        return scaler

    def distributed_optimizer(
        self, optimizer: Any, strategy: DistributedStrategy | None = None
    ) -> Any:
        """The optimiser to use. In eager mode it is `distributed_model` that averages gradients."""
        strategy, groups = strategy or self._strategy(), self._hcg
        if any(groups._groups[k].nranks != size for k, size in _topology(strategy)._dims.items()):
            raise ValueError("the strategy's degrees differ from those that fleet.init was given")
        self._user_defined_strategy = strategy
        if in_dynamic_mode():
            self._optimizer = HybridParallelOptimizer(optimizer, groups, strategy)
        else:
            from paddleshim.distributed.fleet.meta_optimizers.recorded import FleetOptimizer

            self._optimizer = FleetOptimizer(optimizer, strategy)
        return self._optimizer

    def minimize(self, loss: TensorLike, *args: Any, **kwargs: Any) -> Any:
        """`minimize` of the latest `distributed_optimizer`."""
        if self._optimizer is None:
            raise AssertionError("call fleet.distributed_optimizer first")
        return self._optimizer.minimize(loss, *args, **kwargs)
