"""Schedules that rise and fall."""

from __future__ import annotations

import math
from collections.abc import Callable

from paddleshim._core import errors
from paddleshim._core.namespace import export
from paddleshim.optimizer.lr.scheduler import (
    LRScheduler,
    _check_count,
    _check_rate,
    _check_type,
    _require,
)


def _cosine(start: float, end: float, done: float, total: float = 1) -> float:
    return end + (start - end) * (1 + math.cos(math.pi * done / total)) / 2


def _linear(start: float, end: float, progress: float) -> float:
    return start + (end - start) * progress


def _check_steps(name: str, value: int) -> None:
    _check_type(name, value, int)
    _check_count(name, value, ValueError)


class CosineAnnealingDecay(LRScheduler):
    """Follows a cosine down to `eta_min` in `T_max` epochs, then up again."""

    def __init__(
        self,
        learning_rate: float,
        T_max: int,
        eta_min: float = 0,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        _check_type("T_max", T_max, int)
        _check_type("eta_min", eta_min, float, int)
        _check_count("T_max", T_max)
        self.T_max, self.eta_min = T_max, float(eta_min)
        super().__init__(learning_rate, last_epoch, verbose)

    def _height(self, epoch: int) -> float:
        return _cosine(1, 0, epoch, self.T_max)

    def _get_closed_form_lr(self) -> float:
        return _cosine(self.base_lr, self.eta_min, self.last_epoch, self.T_max)

    def get_lr(self) -> float:
        # Each rate follows from the one before, so a change to `last_lr` carries on.
        epoch = self.last_epoch
        if epoch == 0:
            return self.base_lr
        if (epoch - 1) % (2 * self.T_max) == self.T_max:  # from the bottom no ratio leads up
            return self.last_lr + (self.base_lr - self.eta_min) * self._height(epoch)
        ratio = self._height(epoch) / self._height(epoch - 1)
        return self.eta_min + (self.last_lr - self.eta_min) * ratio


class CosineAnnealingWarmRestarts(LRScheduler):
    """Cosine decays to `eta_min`: the first takes `T_0` epochs, each next `T_mult` times more."""

    def __init__(
        self,
        learning_rate: float,
        T_0: int,
        T_mult: int = 1,
        eta_min: float = 0,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        _check_count("T_0", T_0, ValueError)
        _check_count("T_mult", T_mult, ValueError)
        self.T_0, self.T_mult, self.eta_min = T_0, T_mult, eta_min
        self.T_i, self.T_cur = T_0, float(last_epoch)
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return _cosine(self.base_lr, self.eta_min, self.T_cur, self.T_i)

    def step(self, epoch: float | None = None) -> None:
        """Go on to the next epoch, or to the given one, which may be fractional."""
        epoch = self.last_epoch + 1 + self.T_cur % 1 if epoch is None else epoch
        _require(epoch >= 0, f"epoch must not be negative, but received {epoch}")
        self.T_i, self.T_cur = self.T_0, epoch % self.T_0 if self.T_mult == 1 else epoch
        while self.T_cur >= self.T_i:
            self.T_i, self.T_cur = self.T_i * self.T_mult, self.T_cur - self.T_i
        self.last_epoch = math.floor(epoch)
        self._set_rate(self.get_lr())


class OneCycleLR(LRScheduler):
    """Rises to `max_learning_rate` over `phase_pct` of the steps, then falls to the end rate.

    It starts from the maximum over `divide_factor`. With `three_phase` it first falls back to that.
    """

    def __init__(
        self,
        max_learning_rate: float,
        total_steps: int,
        divide_factor: float = 25.0,
        end_learning_rate: float = 0.0001,
        phase_pct: float = 0.3,
        anneal_strategy: str = "cos",
        three_phase: bool = False,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        _check_rate("max_learning_rate", max_learning_rate)
        _check_rate("end_learning_rate", end_learning_rate)
        _check_steps("total_steps", total_steps)
        _check_type("phase_pct", phase_pct, float)
        _require(0 <= phase_pct <= 1, "phase_pct must be between 0 and 1")
        _require(phase_pct < 0.5 or not three_phase, "three_phase needs a phase_pct below 0.5")
        _check_type("divide_factor", divide_factor, float, int)
        errors.check_choice("anneal_strategy", anneal_strategy, ("cos", "linear"))
        self.total_steps = total_steps
        self.anneal_func = _cosine if anneal_strategy == "cos" else _linear
        start, peak = max_learning_rate / divide_factor, phase_pct * total_steps - 1
        #: The steps between which it anneals, each with its rate.
        self._knots = [
            (0.0, start),
            (peak, max_learning_rate),
            *([(2 * peak, start)] if three_phase else []),
            (total_steps - 1, float(end_learning_rate)),
        ]
        super().__init__(start, last_epoch, verbose)

    def get_lr(self) -> float:
        step, knots = self.last_epoch, self._knots
        _require(step <= self.total_steps, f"step {step} is past the {self.total_steps} planned")
        at = next((at for at in range(1, len(knots)) if step <= knots[at][0]), len(knots) - 1)
        (first, start), (last, end) = knots[at - 1 : at + 1]
        return self.anneal_func(start, end, (step - first) / (last - first) if last > first else 1)


class CyclicLR(LRScheduler):
    """Goes up and down between two rates, with an amplitude that `mode` or `scale_fn` scales."""

    def __init__(
        self,
        base_learning_rate: float,
        max_learning_rate: float,
        step_size_up: int,
        step_size_down: int | None = None,
        mode: str = "triangular",
        exp_gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: str = "cycle",
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        step_size_down = step_size_up if step_size_down is None else step_size_down
        _check_rate("max_learning_rate", max_learning_rate)
        _check_steps("step_size_up", step_size_up)
        _check_steps("step_size_down", step_size_down)
        _check_type("exp_gamma", exp_gamma, float)
        errors.check_choice("scale_mode", scale_mode, ("cycle", "iterations"))
        if scale_fn is None:
            errors.check_choice("mode", mode, ("triangular", "triangular2", "exp_range"))
            scale_mode = "iterations" if mode == "exp_range" else "cycle"
        self.mode, self.gamma = mode, exp_gamma
        self.scale_fn, self.scale_mode = scale_fn or self._scale_by_mode, scale_mode
        self.cycle_size = float(step_size_up + step_size_down)
        self.step_up_pct = step_size_up / self.cycle_size
        self.max_lr = float(max_learning_rate)
        self.amplitude = self.max_lr - base_learning_rate
        super().__init__(base_learning_rate, last_epoch, verbose)

    def _scale_by_mode(self, count: float) -> float:
        if self.mode == "exp_range":
            return self.gamma**count
        return 0.5 ** (count - 1) if self.mode == "triangular2" else 1.0

    def get_lr(self) -> float:
        done, within = divmod(self.last_epoch, self.cycle_size)
        phase = within / self.cycle_size
        height = min(phase / self.step_up_pct, (1 - phase) / (1 - self.step_up_pct))
        count = done + 1 if self.scale_mode == "cycle" else self.last_epoch
        return self.base_lr + self.amplitude * height * self.scale_fn(count)


export(globals())
