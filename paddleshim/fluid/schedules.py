"""Schedules that advance by themselves, each time that an optimiser steps.

Each formula is written on a tensor, so that it can also be recorded on a program's step counter.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from paddleshim._core.aliases import DTypeLike, TensorLike
from paddleshim._core.kernel import cast
from paddleshim._core.namespace import export
from paddleshim._core.tensor import TensorBase
from paddleshim._ir.node import Role
from paddleshim._ir.program import default_main_program
from paddleshim._kernels.creation import full, full_like
from paddleshim.fluid._counter import _decay_step_counter
from paddleshim.optimizer.lr import ReduceOnPlateau
from paddleshim.tensor.arithmetic import clip, minimum
from paddleshim.tensor.math import ceil, cos, exp, floor
from paddleshim.tensor.search import where

#: What the state of a plateau was called, and is now.
_PLATEAU_KEYS = {
    "best_loss": "best",
    "cooldown_counter": "cooldown_counter",
    "epoch_num": "last_epoch",
    "learning_rate": "last_lr",
    "num_bad_epochs": "num_bad_epochs",
}


class LearningRateDecay:
    """Calling it gives the rate, and moves on. A subclass defines `step`, from `step_num`."""

    def __init__(self, begin: int = 0, step: int = 1, dtype: DTypeLike = "float32") -> None:
        self.step_num, self.step_size, self.dtype = begin, step, dtype

    def __call__(self) -> Any:
        rate = self.step()
        self.step_num += self.step_size
        return rate if isinstance(rate, TensorBase) else self.create_lr_var(rate)

    def create_lr_var(self, lr: float) -> Any:
        """A number as a tensor."""
        return full([1], lr, self.dtype)

    def step(self) -> Any:
        """The present rate."""
        return cast(self._rate(full([1], self.step_num, "float64")), self.dtype)

    def _rate(self, step: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no formula in terms of the step")

    def _record(self) -> Any:
        """The rate as a variable of the main program. Clones for testing leave it out."""
        with default_main_program().in_role(Role.OPTIMIZE):
            return self._rate(_decay_step_counter(self.step_num))

    def state_dict(self) -> dict[str, Any]:
        """How far the schedule has come."""
        return {"step_num": self.step_num}

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Continue from a `state_dict`."""
        vars(self).update({key: state_dict[key] for key in self.state_dict()})

    set_dict = set_state_dict


class PiecewiseDecay(LearningRateDecay):
    """`values[i]` before the step `boundaries[i]`, and the last value from the last one on."""

    def __init__(
        self,
        boundaries: Sequence[int],
        values: Sequence[float],
        begin: int,
        step: int = 1,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(begin, step, dtype)
        if len(values) != len(boundaries) + 1:
            raise ValueError("there must be one more value than there are boundaries")
        self.boundaries, self.values = boundaries, values

    def _rate(self, step: Any) -> Any:
        rate = full_like(step, self.values[-1])
        for boundary, value in reversed(list(zip(self.boundaries, self.values, strict=False))):
            rate = where(step < boundary, full_like(step, value), rate)
        return rate


class _PeriodicDecay(LearningRateDecay):
    def __init__(
        self,
        learning_rate: float,
        decay_steps: int,
        decay_rate: float,
        staircase: bool = False,
        begin: int = 0,
        step: int = 1,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(begin, step, dtype)
        self.learning_rate, self.decay_steps = learning_rate, decay_steps
        self.decay_rate, self.staircase = decay_rate, staircase

    def _periods(self, step: Any) -> Any:
        periods = step / full_like(step, self.decay_steps)
        return floor(periods) if self.staircase else periods


class ExponentialDecay(_PeriodicDecay):
    """`learning_rate * decay_rate ** (step / decay_steps)`."""

    def _rate(self, step: Any) -> Any:
        return self.learning_rate * self.decay_rate ** self._periods(step)


class NaturalExpDecay(_PeriodicDecay):
    """`learning_rate * exp(-decay_rate * step / decay_steps)`."""

    def _rate(self, step: Any) -> Any:
        return self.learning_rate * exp(-self.decay_rate * self._periods(step))


class InverseTimeDecay(_PeriodicDecay):
    """`learning_rate / (1 + decay_rate * step / decay_steps)`."""

    def _rate(self, step: Any) -> Any:
        return self.learning_rate / (1 + self.decay_rate * self._periods(step))


class PolynomialDecay(LearningRateDecay):
    """Falls to `end_learning_rate` over `decay_steps`, or with `cycle` over each multiple of it."""

    def __init__(
        self,
        learning_rate: float,
        decay_steps: int,
        end_learning_rate: float = 0.0001,
        power: float = 1.0,
        cycle: bool = False,
        begin: int = 0,
        step: int = 1,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(begin, step, dtype)
        self.learning_rate, self.end_learning_rate = learning_rate, end_learning_rate
        self.decay_steps, self.power, self.cycle = decay_steps, power, cycle

    def _rate(self, step: Any) -> Any:
        span = full_like(step, self.decay_steps)
        if self.cycle:
            span = span * clip(ceil(step / span), min=1.0)
        left = (1 - minimum(step, span) / span) ** self.power
        return (self.learning_rate - self.end_learning_rate) * left + self.end_learning_rate


class CosineDecay(LearningRateDecay):
    """Falls along half a cosine wave, an epoch at a time."""

    def __init__(
        self,
        learning_rate: float,
        step_each_epoch: int,
        epochs: int,
        begin: int = 0,
        step: int = 1,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(begin, step, dtype)
        self.learning_rate, self.step_each_epoch, self.epochs = (
            learning_rate,
            step_each_epoch,
            epochs,
        )

    def _rate(self, step: Any) -> Any:
        epoch = floor(step / full_like(step, self.step_each_epoch))
        return self.learning_rate * 0.5 * (cos(epoch * (math.pi / self.epochs)) + 1)


class NoamDecay(LearningRateDecay):
    """Rises linearly for `warmup_steps`, then falls with the square root of the step."""

    def __init__(
        self,
        d_model: float,
        warmup_steps: int,
        begin: int = 1,
        step: int = 1,
        dtype: DTypeLike = "float32",
        learning_rate: float = 1.0,
    ) -> None:
        super().__init__(begin, step, dtype)
        self.d_model, self.warmup_steps, self.learning_rate = d_model, warmup_steps, learning_rate

    def _rate(self, step: Any) -> Any:
        shape = minimum(step**-0.5, step * self.warmup_steps**-1.5)
        return self.learning_rate * self.d_model**-0.5 * shape


class LinearLrWarmup(LearningRateDecay):
    """Goes from `start_lr` to `end_lr` over `warmup_steps`, then follows `learning_rate`."""

    def __init__(
        self,
        learning_rate: Any,
        warmup_steps: int,
        start_lr: float,
        end_lr: float,
        begin: int = 1,
        step: int = 1,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(begin, step, dtype)
        if not isinstance(learning_rate, (int, float, TensorBase, LearningRateDecay)):
            raise TypeError(f"learning_rate must be a number or a schedule, not {learning_rate!r}")
        self.learning_rate, self.warmup_steps = learning_rate, warmup_steps
        self.start_lr, self.end_lr = start_lr, end_lr

    def __call__(self) -> Any:
        rate = super().__call__()
        if isinstance(self.learning_rate, LearningRateDecay):
            self.learning_rate()
        return rate

    def _record(self) -> Any:
        later = self.learning_rate
        later = later._record() if isinstance(later, LearningRateDecay) else later
        # In a program the warm-up counts from 0.
        recorded = LinearLrWarmup(later, self.warmup_steps, self.start_lr, self.end_lr, begin=0)
        return LearningRateDecay._record(recorded)

    def _rate(self, step: Any) -> Any:
        later = self.learning_rate
        later = later.step() if isinstance(later, LearningRateDecay) else later
        later = cast(later, step.dtype) if isinstance(later, TensorBase) else full_like(step, later)
        rising = self.start_lr + (self.end_lr - self.start_lr) * (step / self.warmup_steps)
        return where(step < self.warmup_steps, rising, later)


class LambdaDecay(LearningRateDecay):
    """`learning_rate * lr_lambda(epoch)`. It changes only when `epoch` is called."""

    def __init__(self, learning_rate: float, lr_lambda: Callable[[int], float]) -> None:
        super().__init__()
        if not isinstance(learning_rate, (int, float)) or not callable(lr_lambda):
            raise TypeError("learning_rate must be a number, and lr_lambda a function")
        if learning_rate < 0:
            raise ValueError(f"learning_rate must not be negative, but is {learning_rate}")
        self.base_lr, self.lr_lambda, self.epoch_num = float(learning_rate), lr_lambda, 0

    def epoch(self, epoch: int | None = None) -> None:
        """Go on to the next epoch, or to the given one."""
        self.epoch_num = self.epoch_num + 1 if epoch is None else epoch

    def step(self) -> Any:
        return self.create_lr_var(self.base_lr * self.lr_lambda(self.epoch_num))

    def state_dict(self) -> dict[str, Any]:
        return {"epoch_num": self.epoch_num}


class ReduceLROnPlateau(LearningRateDecay):
    """`paddle.optimizer.lr.ReduceOnPlateau`, as it was. Give `step` each epoch's loss."""

    def __init__(
        self,
        learning_rate: Any,
        mode: str = "min",
        decay_rate: float = 0.1,
        patience: int = 10,
        verbose: bool = False,
        threshold: float = 1e-4,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: float = 0,
        eps: float = 1e-8,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        rate = learning_rate.item() if isinstance(learning_rate, TensorBase) else learning_rate
        options = patience, threshold, threshold_mode, cooldown, min_lr, eps, verbose
        self._plateau = ReduceOnPlateau(rate, mode, decay_rate, *options)

    def __call__(self) -> Any:
        return self.step()

    def step(self, loss: TensorLike = None) -> Any:
        """The present rate, after taking `loss` into account if that is given."""
        if loss is not None:
            self._plateau.step(loss)
        return self.create_lr_var(self._plateau.last_lr)

    def state_dict(self) -> dict[str, Any]:
        state = self._plateau.state_dict()
        return {old: state[new] for old, new in _PLATEAU_KEYS.items()}

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        self._plateau.set_state_dict({new: state_dict[old] for old, new in _PLATEAU_KEYS.items()})

    set_dict = set_state_dict


def _check_decay(decay_rate: float) -> None:
    if decay_rate >= 1:
        raise ValueError(f"decay_rate must be below 1, but is {decay_rate}")


class StepDecay(LambdaDecay):
    """Multiplies the rate by `decay_rate` every `step_size` epochs."""

    def __init__(self, learning_rate: float, step_size: int, decay_rate: float = 0.1) -> None:
        if not isinstance(step_size, int):
            raise TypeError(f"step_size must be an int, but received {step_size!r}")
        _check_decay(decay_rate)
        super().__init__(learning_rate, lambda epoch: decay_rate ** (epoch // step_size))


class MultiStepDecay(LambdaDecay):
    """Multiplies the rate by `decay_rate` at each of the epochs `milestones`."""

    def __init__(
        self, learning_rate: float, milestones: Sequence[int], decay_rate: float = 0.1
    ) -> None:
        if list(milestones) != sorted(set(milestones)):
            raise ValueError(f"milestones must increase, but are {milestones}")
        _check_decay(decay_rate)
        super().__init__(learning_rate, lambda at: decay_rate ** sum(at >= m for m in milestones))


export(globals())
