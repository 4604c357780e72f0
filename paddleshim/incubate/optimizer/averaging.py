"""Optimisers that keep averages of the parameters that another optimiser trains."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.kernel import assign
from paddleshim._core.mode import mode
from paddleshim._core.namespace import export
from paddleshim._ir.program import Program, default_main_program
from paddleshim._ir.recorder import recording
from paddleshim._ir.updating import recording_update
from paddleshim._kernels import averaging
from paddleshim.optimizer.optimizer import Optimizer

_SUMS = ("sum_1", "sum_2", "sum_3")
_COUNTS = ("num_accumulates", "old_num_accumulates", "num_updates")


class _Follower(Optimizer):
    """Its update does not use gradients, so it neither clips nor regularises them."""

    def _apply_group(self, pairs: Any, clip: Any) -> None:
        self._create_optimization_pass(pairs)


class LookAhead(_Follower):
    """Every `k` steps, slow weights move `alpha` of the way to the parameters, and replace them."""

    def __init__(
        self, inner_optimizer: Any, alpha: float = 0.5, k: int = 5, name: str | None = None
    ) -> None:
        if inner_optimizer is None or not 0 <= alpha <= 1 or not isinstance(k, int) or k < 1:
            raise AssertionError("LookAhead needs an optimizer, alpha in [0, 1] and an int k > 0")
        super().__init__(float(alpha), inner_optimizer._all_parameters(), name=name)
        self.inner_optimizer, self.alpha, self.k = inner_optimizer, alpha, k

    def step(self) -> None:
        self.inner_optimizer.step()
        super().step()

    def minimize(
        self,
        loss: TensorLike,
        startup_program: Program | None = None,
        parameters: Any = None,
        no_grad_set: Any = None,
    ) -> Any:
        nodes, pairs = self.inner_optimizer.minimize(loss, startup_program, parameters, no_grad_set)
        return nodes + self._apply_optimize(loss, startup_program, pairs), pairs

    def _set_auxiliary_var(self, key: str, val: Any) -> None:
        super()._set_auxiliary_var(key, val)
        self.inner_optimizer._set_auxiliary_var(key, val)

    def _declare_state(self, param: Any) -> None:
        self._add_accumulator("slow", param)
        self._add_accumulator("step", param, "int64", shape=[1])

    def _append_optimize_op(self, block: Any, param_and_grad: tuple[Any, Any]) -> None:
        param = param_and_grad[0]
        slow, step = (self._get_accumulator(name, param) for name in ("slow", "step"))
        master = self.inner_optimizer._master_weights.get(param.name)
        averaging.look_ahead_(
            [param] if master is None else [master, param], slow, step, self.alpha, self.k
        )


class ModelAverage(_Follower):
    """Averages each parameter over a window of recent steps, for evaluation.

    The window is `average_window_rate` of the steps so far, within the two limits. In static mode,
    make it after the other optimiser's `minimize`: that records its step.
    """

    def __init__(
        self,
        average_window_rate: float,
        parameters: Any = None,
        min_average_window: int = 10000,
        max_average_window: int = 10000,
        name: str | None = None,
    ) -> None:
        if min_average_window > max_average_window:
            raise ValueError("min_average_window cannot be more than max_average_window")
        super().__init__(0.0, parameters, name=name)
        self.average_window = average_window_rate
        self.min_average_window, self.max_average_window = min_average_window, max_average_window
        if mode.recorder is not None:
            self._record(default_main_program())

    def _record(self, program: Program) -> None:
        self._parameter_list = self._all_parameters() or program.all_parameters()
        with recording_update(program, None):
            self._create_optimization_pass([(param, None) for param in self._parameter_list])
        self.apply_program, self.restore_program = Program(), Program()
        with recording(self.apply_program.global_block()):
            self._swap_in()
        with recording(self.restore_program.global_block()):
            self._swap_out()

    def _declare_state(self, param: Any) -> None:
        self._add_moments(param, *_SUMS)
        self._add_accumulator("restore", param)
        for name in _COUNTS:
            self._add_accumulator(name, param, "int64", shape=[1])

    def _window_of(self, param: Any) -> list[list[Any]]:
        return [[self._get_accumulator(name, param) for name in each] for each in (_SUMS, _COUNTS)]

    def _append_optimize_op(self, block: Any, param_and_grad: tuple[Any, Any]) -> None:
        limits = self.average_window, self.min_average_window, self.max_average_window
        param = param_and_grad[0]
        averaging.average_accumulates_(*self._window_of(param), param, *limits)

    def _averaged(self) -> list[Any]:
        return [p for p in self._all_parameters() if p.name in self._accumulators_named("restore")]

    def _swap_in(self) -> None:
        for param in self._averaged():
            self._get_accumulator("restore", param)._overwrite(assign(param))
            param._overwrite(averaging.window_average(param, *self._window_of(param)))

    def _swap_out(self) -> None:
        for param in self._averaged():
            param._overwrite(assign(self._get_accumulator("restore", param)))

    def minimize(
        self,
        loss: TensorLike,
        startup_program: Program | None = None,
        parameters: Sequence[TensorLike] | None = None,
        no_grad_set: Any = None,
    ) -> Any:
        """In eager mode, `step`."""
        if mode.recorder is None:
            self.step()

    @contextmanager
    def apply(self, executor: Any = None, need_restore: bool = True) -> Iterator[None]:
        """Within the block the parameters hold their averages."""
        if mode.recorder is None:
            self._swap_in()
        else:
            _given(executor).run(self.apply_program)
        try:
            yield
        finally:
            if need_restore:
                self.restore(executor)

    def restore(self, executor: Any = None) -> None:
        """Give the parameters back the values that they had before `apply`."""
        if mode.recorder is None:
            self._swap_out()
        else:
            _given(executor).run(self.restore_program)


def _given(executor: Any) -> Any:
    if executor is None:
        raise RuntimeError("in static mode, ModelAverage needs an executor")
    return executor


export(globals())
