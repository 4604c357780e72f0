"""Learning rates that follow a program's step counter. In eager mode they are schedule objects."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._core import unique_name
from paddleshim._core.namespace import export
from paddleshim._ir.recorder import in_dynamic_mode
from paddleshim.fluid import schedules
from paddleshim.fluid._counter import _decay_step_counter  # noqa: F401  (scripts import it here)


def _follow(schedule: schedules.LearningRateDecay, cases: int = 0) -> Any:
    """`cases` counts the branches of the `Switch` with which Paddle records it."""
    if in_dynamic_mode():
        return schedule
    unique_name.skip_unnamed(cases)
    return schedule._record()


def noam_decay(d_model: float, warmup_steps: int, learning_rate: float = 1.0) -> Any:
    """Rise linearly for `warmup_steps`, then fall with the square root of the step."""
    return _follow(schedules.NoamDecay(d_model, warmup_steps, learning_rate=learning_rate))


def exponential_decay(
    learning_rate: float, decay_steps: int, decay_rate: float, staircase: bool = False
) -> Any:
    """`learning_rate * decay_rate ** (step / decay_steps)`."""
    return _follow(schedules.ExponentialDecay(learning_rate, decay_steps, decay_rate, staircase))


def natural_exp_decay(
    learning_rate: float, decay_steps: int, decay_rate: float, staircase: bool = False
) -> Any:
    """`learning_rate * exp(-decay_rate * step / decay_steps)`."""
    return _follow(schedules.NaturalExpDecay(learning_rate, decay_steps, decay_rate, staircase))


def inverse_time_decay(
    learning_rate: float, decay_steps: int, decay_rate: float, staircase: bool = False
) -> Any:
    """`learning_rate / (1 + decay_rate * step / decay_steps)`."""
    return _follow(schedules.InverseTimeDecay(learning_rate, decay_steps, decay_rate, staircase))


def polynomial_decay(
    learning_rate: float,
    decay_steps: int,
    end_learning_rate: float = 0.0001,
    power: float = 1.0,
    cycle: bool = False,
) -> Any:
    """Fall to `end_learning_rate` over `decay_steps`, or with `cycle` over each multiple of it."""
    options = end_learning_rate, power, cycle
    return _follow(schedules.PolynomialDecay(learning_rate, decay_steps, *options), int(cycle))


def piecewise_decay(boundaries: Sequence[int], values: Sequence[float]) -> Any:
    """`values[i]` before the step `boundaries[i]`, and the last value from the last one on."""
    return _follow(schedules.PiecewiseDecay(boundaries, values, 0), len(values))


def cosine_decay(learning_rate: float, step_each_epoch: int, epochs: int) -> Any:
    """Fall along half a cosine wave, an epoch at a time."""
    return _follow(schedules.CosineDecay(learning_rate, step_each_epoch, epochs))


def linear_lr_warmup(learning_rate: Any, warmup_steps: int, start_lr: float, end_lr: float) -> Any:
    """Go from `start_lr` to `end_lr` over `warmup_steps`, then follow `learning_rate`."""
    return _follow(schedules.LinearLrWarmup(learning_rate, warmup_steps, start_lr, end_lr), 2)


export(globals())
