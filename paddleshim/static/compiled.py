"""`CompiledProgram`, and the data parallelism that Paddle had until 2.4."""

from __future__ import annotations

import enum
from typing import Any

from paddleshim._core.namespace import export
from paddleshim._core.place import GPU, current_device
from paddleshim._ir.program import Program
from paddleshim._unsupported import require
from paddleshim.static.places import cpu_places, cuda_places


class BuildStrategy:
    """Hints for Paddle's graph passes. Only `gradient_scale_strategy` changes any number."""

    ReduceStrategy = enum.IntEnum("ReduceStrategy", ["AllReduce", "Reduce"], start=0)
    GradientScaleStrategy = enum.IntEnum(
        "GradientScaleStrategy", ["CoeffNumDevice", "One", "Customized"], start=0
    )

    # What scripts read before they set it.
    fuse_all_reduce_ops = fuse_all_optimizer_ops = fuse_broadcast_ops = None
    fuse_elewise_add_act_ops = fuse_bn_act_ops = fuse_relu_depthwise_conv = False
    enable_auto_fusion = enable_sequential_execution = use_hierarchical_allreduce = False
    remove_unnecessary_lock, nccl_comm_num, debug_graphviz_path = True, 1, ""

    def __init__(self) -> None:
        self.reduce_strategy = self.ReduceStrategy.AllReduce
        self.gradient_scale_strategy = self.GradientScaleStrategy.CoeffNumDevice
        self.sync_batch_norm = False
        self.num_trainers = 1
        self.trainer_id = 0
        self.memory_optimize: bool | None = None
        self.enable_inplace = True


class ExecutionStrategy:
    """Hints for Paddle's thread pool. They change no number."""

    def __init__(self) -> None:
        self.num_threads, self.num_iteration_per_run = 0, 1
        self.use_cuda, self.allow_op_delay, self.use_experimental_executor = True, False, True
        self.num_iteration_per_drop_scope = 100


class CompiledProgram:
    """A program that is compiled by Inductor once it has run long enough for that to pay."""

    def __init__(
        self, program_or_graph: Program, build_strategy: BuildStrategy | None = None
    ) -> None:
        if not isinstance(program_or_graph, Program):
            raise TypeError(f"expected a Program, but received {type(program_or_graph).__name__}")
        self._program = program_or_graph
        self._build_strategy = build_strategy or BuildStrategy()
        self._places: list[Any] | None = None

    def with_data_parallel(
        self,
        loss_name: str | None = None,
        build_strategy: BuildStrategy | None = None,
        exec_strategy: ExecutionStrategy | None = None,
        share_vars_from: CompiledProgram | None = None,
        places: Any = None,
    ) -> CompiledProgram:
        """Split each feed among `places`, average the gradients, and concatenate the fetches.

        The parts run one after another on the executor's place, and share its scope.
        """
        if self._places is not None:
            raise AssertionError("with_data_parallel was already called on this program")
        if loss_name is not None:
            self._program.global_block().var(loss_name)
        strategy = self._build_strategy = build_strategy or self._build_strategy
        if places is None:
            places = cuda_places() if current_device().type == GPU else cpu_places()
        self._places = list(places) if isinstance(places, (list, tuple)) else [places]
        if strategy.gradient_scale_strategy == strategy.GradientScaleStrategy.Customized:
            raise NotImplementedError("GradientScaleStrategy.Customized is not supported")
        replicas = strategy.num_trainers * len(self._places)
        require(replicas == 1 or not strategy.sync_batch_norm, "sync_batch_norm in a program")
        is_ready = self._program.strategy.is_replica or loss_name is None
        advice = "transpile it, or use fleet, with one place in each process"
        require(strategy.num_trainers == 1 or is_ready, "num_trainers for this program", advice)
        return self

    @property
    def _averages(self) -> bool:
        strategy = self._build_strategy
        return strategy.gradient_scale_strategy != strategy.GradientScaleStrategy.One


export(globals())
