"""`ParallelExecutor`, which `CompiledProgram.with_data_parallel` replaced."""

from __future__ import annotations

from typing import Any

from paddleshim._ir.program import Program, default_main_program
from paddleshim.static.compiled import BuildStrategy, CompiledProgram, ExecutionStrategy
from paddleshim.static.executor import Executor
from paddleshim.static.places import cpu_places, cuda_places

__all__ = ["BuildStrategy", "ExecutionStrategy", "ParallelExecutor"]


class ParallelExecutor:
    """Runs one program on parts of each feed, and averages the gradients."""

    def __init__(
        self,
        use_cuda: bool,
        loss_name: str | None = None,
        main_program: Program | None = None,
        share_vars_from: ParallelExecutor | None = None,
        exec_strategy: Any = None,
        build_strategy: Any = None,
        num_trainers: int = 1,
        trainer_id: int = 0,
        scope: Any = None,
    ) -> None:
        build_strategy = build_strategy or BuildStrategy()
        build_strategy.num_trainers, build_strategy.trainer_id = num_trainers, trainer_id
        places = cuda_places() if use_cuda else cpu_places()
        self.device_count, self._executor = len(places), Executor(places[0])
        self._scope: Any = scope if share_vars_from is None else share_vars_from._scope
        self._program = CompiledProgram(main_program or default_main_program()).with_data_parallel(
            loss_name, build_strategy, exec_strategy, places=places
        )

    def run(
        self, fetch_list: Any, feed: Any = None, feed_dict: Any = None, return_numpy: bool = True
    ) -> list[Any]:
        """Run once. `feed` is a dict to split, or a list with a dict for each place."""
        feed = feed_dict if feed is None else feed
        return self._executor.run(
            self._program, feed, fetch_list, scope=self._scope, return_numpy=return_numpy
        )

    def drop_local_exe_scopes(self) -> None:
        """A hint: temporaries are freed at the end of every run."""
