"""Evaluating a program with moving averages of its parameters."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from paddleshim._core import unique_name
from paddleshim._core.kernel import assign
from paddleshim._core.mode import mode
from paddleshim._core.namespace import export
from paddleshim._ir.node import Role
from paddleshim._ir.program import Program, default_main_program
from paddleshim._ir.recorder import recording
from paddleshim._kernels.averaging import apply_moving_average_, moving_average_
from paddleshim.static.variables import create_global_var


class ExponentialMovingAverage:
    """Keeps `average = decay * average + (1 - decay) * parameter` for the main program.

    With `thres_steps`, the decay is at most `(1 + thres_steps) / (10 + thres_steps)`.
    """

    def __init__(
        self, decay: float = 0.999, thres_steps: Any = None, name: str | None = None
    ) -> None:
        if mode.recorder is None:
            raise RuntimeError("ExponentialMovingAverage is for static mode")
        self._decay, self._thres_steps = decay, thres_steps
        self._program = default_main_program()
        self._params = [
            p for p in self._program.all_parameters() if p.do_model_average is not False
        ]
        stems = [f"{name or ''}{param.name}" for param in self._params]
        self._ema_vars = {
            p.name: create_global_var(p.shape, 0, p.dtype, name=unique_name.generate(f"{stem}_ema"))
            for p, stem in zip(self._params, stems, strict=True)
        }
        # The first in a program takes Paddle's names. Others count for themselves.
        names = ["scheduled_ema_decay_rate", "@EMA_STEP_COUNTER@"]
        if self._program.find(names[0]) is not None:
            names = [unique_name.generate(key) for key in names]
        self._schedule = (
            create_global_var([1], decay, "float32", name=names[0]),
            create_global_var([1], 0, "int64", name=names[1]),
        )

        self.apply_program, self.restore_program = Program(), Program()
        with recording(block := self.apply_program.global_block()):
            saved = [
                block.add_input(unique_name.generate(f"{stem}.ema_tmp"), p._spec.bare(), True)
                for p, stem in zip(self._params, stems, strict=True)
            ]
            for backup, param in zip(saved, self._params, strict=True):
                backup._overwrite(assign(param))
            apply_moving_average_(self._params, list(self._ema_vars.values()), *self._schedule)
        with recording(self.restore_program.global_block()):
            for backup, param in zip(saved, self._params, strict=True):
                param._overwrite(assign(backup))

    def update(self) -> None:
        """Record the update of the averages. Call it after the optimiser's `minimize`."""
        averages, program = list(self._ema_vars.values()), self._program
        with recording(program.current_block()), program.in_role(Role.OPTIMIZE):
            moving_average_(averages, *self._schedule, self._params, self._decay, self._thres_steps)

    @contextmanager
    def apply(self, executor: Any, need_restore: bool = True) -> Iterator[None]:
        """Within the block the parameters hold their averages, divided by `1 - decay ** steps`."""
        executor.run(self.apply_program)
        try:
            yield
        finally:
            if need_restore:
                self.restore(executor)

    def restore(self, executor: Any) -> None:
        """Give the parameters back the values that they had before `apply`."""
        executor.run(self.restore_program)


export(globals())
