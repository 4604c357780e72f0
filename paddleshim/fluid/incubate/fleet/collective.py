"""The first `fleet` for collective training, over the present one."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim._ir.program import Program, default_startup_program
from paddleshim._ir.variable import Variable
from paddleshim._unsupported import hint, require
from paddleshim.distributed import fleet as current
from paddleshim.distributed.fleet.meta_optimizers.recorded import FleetOptimizer
from paddleshim.distributed.fleet.utils.fs import LocalFS
from paddleshim.fluid import io
from paddleshim.fluid._mode import assume_static
from paddleshim.fluid.transpiler.collective import LocalSGD
from paddleshim.static import BuildStrategy, ExecutionStrategy, Executor

_CHECKPOINT = "__paddle_fleet_checkpoint__"
_STATE, _STATUS = "_paddle_fleet_param__", "fleet_train_status"


class DistributedStrategy(BuildStrategy):
    """How to train: with mixed precision, recomputation or local SGD. The rest are hints."""

    def __init__(self) -> None:
        super().__init__()
        self.use_local_sgd = self.use_dist_fc = self.forward_recompute = self.use_amp = False
        self.mode, self.nccl_comm_num = "nccl2", 1
        self.collective_mode: str | None = None
        self.recompute_checkpoints: list[Variable] = []
        self.amp_loss_scaling = 2**15
        self.exec_strategy = ExecutionStrategy()

    def _as_current(self) -> current.DistributedStrategy:
        require(not self.use_dist_fc, "use_dist_fc")
        require(not self.sync_batch_norm or fleet.worker_num() == 1, "sync_batch_norm in a program")
        strategy = current.DistributedStrategy()
        if self.use_amp:
            strategy.amp = True
            strategy.amp_configs = {"init_loss_scaling": float(self.amp_loss_scaling)}
        if self.forward_recompute:
            strategy.recompute = True
            strategy.recompute_configs = {"checkpoints": list(self.recompute_checkpoints)}
        if self.gradient_scale_strategy == self.GradientScaleStrategy.One:
            strategy.gradient_scale_configs = {"scale_strategy": "sum"}
        return strategy


class CollectiveOptimizer:
    """Records the update of one replica, and leaves its programs in `fleet`."""

    def __init__(self, optimizer: Any, strategy: DistributedStrategy | None = None) -> None:
        strategy = strategy or DistributedStrategy()
        self._is_local = strategy.use_local_sgd or strategy.collective_mode == "local_sgd"
        alone = not (strategy.use_amp or strategy.forward_recompute)
        require(alone or not self._is_local, "local SGD with use_amp or forward_recompute")
        self._optimizer = (
            optimizer if self._is_local else FleetOptimizer(optimizer, strategy._as_current())
        )

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_optimizer"), name)

    def minimize(
        self,
        loss: TensorLike,
        startup_program: Program | None = None,
        parameter_list: Any = None,
        no_grad_set: Any = None,
    ) -> Any:
        """Record the gradients, their exchange and the update."""
        main, startup = loss.block.program, startup_program or default_startup_program()
        results = self._optimizer.minimize(loss, startup, parameter_list, no_grad_set)
        if self._is_local:
            endpoints = [""] * fleet.worker_num()
            LocalSGD().transpile(startup, main, fleet.worker_index(), endpoints, "")
        fleet.main_program = fleet._origin_program = main
        fleet.startup_program = startup
        return results


@dataclass
class TrainStatus:
    """The last epoch that a checkpoint has seen."""

    epoch_no: int = -1

    @property
    def _epoch_no(self) -> int:
        return self.epoch_no

    def next(self) -> int:
        """The epoch to go on with."""
        return self.epoch_no + 1


def _checkpoints(root: str | os.PathLike[str], fs: object) -> dict[int, Path]:
    """The complete checkpoints by their numbers, oldest first."""
    require(fs is None or isinstance(fs, LocalFS), "a file system that is not local")
    matches = {
        path: re.fullmatch(rf"{_CHECKPOINT}\.(\d+)", path.name) for path in Path(root).glob("*")
    }
    return dict(sorted((int(match[1]), path) for path, match in matches.items() if match))


class Collective(current.Fleet):
    """A job in which every process trains the whole model."""

    main_program: Program | None = None
    startup_program: Program | None = None
    _origin_program: Program | None = None
    init_worker = run_worker = stop_worker = hint  # type: ignore[assignment]

    def init(self, role_maker: Any = None) -> Collective:  # type: ignore[override]
        """Join the job."""
        assume_static()
        super().init(role_maker, is_collective=True)
        return self

    def distributed_optimizer(self, optimizer: Any, strategy: Any = None) -> CollectiveOptimizer:
        """The optimiser whose `minimize` sets `main_program`."""
        self._optimizer = CollectiveOptimizer(optimizer, strategy)
        return self._optimizer

    def split_files(self, files: Sequence[str]) -> list[str]:
        """This process's share of the files."""
        return self.util.get_file_shard(list(files))

    def save_inference_model(
        self,
        executor: Executor,
        dirname: str,
        feeded_var_names: Sequence[str] | None = None,
        target_vars: Sequence[Variable] | None = None,
        main_program: Program | None = None,
        export_for_deployment: bool = True,
    ) -> None:
        """`fluid.io.save_inference_model`, by default of `main_program`."""
        model = feeded_var_names, target_vars, executor, main_program or self.main_program
        io.save_inference_model(dirname, *model, export_for_deployment=export_for_deployment)

    def save_persistables(
        self,
        executor: Executor,
        dirname: str | os.PathLike[str],
        main_program: Program | None = None,
        filename: str | None = None,
    ) -> None:
        """`fluid.io.save_persistables`, by default of `main_program`."""
        io.save_persistables(executor, dirname, main_program or self.main_program, filename)

    def save_check_point(
        self,
        executor: Executor,
        path: str,
        train_status: TrainStatus,
        main_program: Program | None = None,
        fs: LocalFS | None = None,
        local_cache_path: str = ".cache",
        remain_all_checkpoint: bool = True,
    ) -> None:
        """Write the next numbered checkpoint. It gets its name only once it is complete."""
        folder = Path(path, f"{_CHECKPOINT}.{max(_checkpoints(path, fs), default=-1) + 1}")
        draft = folder.with_name(f"{folder.name}.tmp")
        self.save_persistables(executor, draft, main_program, _STATE)
        (draft / _STATUS).write_text(json.dumps({"epoch_no": train_status.epoch_no}))
        draft.rename(folder)
        if not remain_all_checkpoint:
            self.clean_redundant_check_points(path)

    def load_check_point(
        self,
        executor: Executor,
        path: str,
        trainer_id: int,
        main_program: Program | None = None,
        fs: LocalFS | None = None,
        local_cache_path: str = ".cache",
        ignore_empty: bool = True,
    ) -> TrainStatus | None:
        """Restore the latest checkpoint and return its status, or None if there is none."""
        if not (found := _checkpoints(path, fs)):
            if ignore_empty:
                return None
            raise AssertionError(f"there is no checkpoint in {path}")
        folder = found[max(found)]
        io.load_persistables(executor, folder, main_program or self.main_program, _STATE)
        return TrainStatus(json.loads((folder / _STATUS).read_text())["epoch_no"])

    def clean_redundant_check_points(
        self, root_path: str, fs: LocalFS | None = None, checkpoint_num: int = 1
    ) -> None:
        """Delete all but the latest checkpoints."""
        for folder in list(_checkpoints(root_path, fs).values())[: -max(checkpoint_num, 1)]:
            shutil.rmtree(folder)


export(globals())
fleet = Collective()
