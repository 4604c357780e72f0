"""Named stopwatches, which trainers use to report where a step's time goes."""

from __future__ import annotations

import time
from collections.abc import Iterable

import torch


def _now() -> float:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


class _Timer:
    """Adds up the seconds between each `start` and `stop`, waiting for the GPU at both."""

    def __init__(self, name: str) -> None:
        self.name, self.start_time = name, 0.0
        self.elapsed_, self.started_ = 0.0, False

    def start(self) -> None:
        if self.started_:
            raise AssertionError(f"the timer {self.name} is running already")
        self.start_time, self.started_ = _now(), True

    def stop(self) -> None:
        if not self.started_:
            raise AssertionError(f"the timer {self.name} is not running")
        self.elapsed_, self.started_ = self.elapsed_ + _now() - self.start_time, False

    def reset(self) -> None:
        self.elapsed_, self.started_ = 0.0, False

    def elapsed(self, reset: bool = True) -> float:
        """The seconds so far. A running timer keeps running."""
        now = _now()
        total = self.elapsed_ + (now - self.start_time) * self.started_
        self.elapsed_, self.start_time = 0.0 if reset else total, now
        return total


_GPUEventTimer = _Timer


class Timers:
    """Call it with a name to get that timer. `use_event` is a hint."""

    def __init__(self) -> None:
        self.timers: dict[str, _Timer] = {}

    def __call__(self, name: str, use_event: bool = False) -> _Timer:
        return self.timers.setdefault(name, _Timer(name))

    def log(self, names: Iterable[str], normalizer: float = 1.0, reset: bool = True) -> None:
        """Print these timers' milliseconds, divided by `normalizer`."""
        times = (f"{n}: {self.timers[n].elapsed(reset) * 1000 / normalizer:.2f}" for n in names)
        print(" | ".join(["time (ms)", *times]), flush=True)


_GLOBAL_TIMERS: Timers | None = None


def is_timer_initialized() -> bool:
    """Whether `set_timers` has been called."""
    return _GLOBAL_TIMERS is not None


def set_timers() -> None:
    """Make the process's timers, once."""
    global _GLOBAL_TIMERS
    if _GLOBAL_TIMERS is not None:
        raise AssertionError("the timers exist already")
    _GLOBAL_TIMERS = Timers()


def get_timers() -> Timers:
    """The process's timers."""
    if _GLOBAL_TIMERS is None:
        raise AssertionError("there are no timers until set_timers() is called")
    return _GLOBAL_TIMERS
