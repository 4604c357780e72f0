"""How long steps take, and how much of that is spent waiting for a loader."""

from __future__ import annotations

import time
from typing import NamedTuple

from paddleshim.io.reader import _Epoch

#: The steps that the closing summary leaves out.
_WARM_UP = 10


class _Step(NamedTuple):
    reader_cost: float
    batch_cost: float
    samples: int | None


def _figures(steps: list[_Step]) -> tuple[float, float, float]:
    """The mean wait and the mean time of a step, and the samples or steps in a second."""
    waited, spent = sum(s.reader_cost for s in steps), sum(s.batch_cost for s in steps)
    done = sum(1 if step.samples is None else step.samples for step in steps)
    return waited / len(steps), spent / len(steps), done / spent


class StepTimer:
    """Times the intervals between calls of `step`."""

    def __init__(self) -> None:
        self._steps: list[_Step] = []
        self._reported = 0
        self._last = _Epoch.seconds_waited, time.perf_counter()

    def step(self, samples: int | None) -> None:
        """End a step of so many samples."""
        (waited, then), self._last = self._last, (_Epoch.seconds_waited, time.perf_counter())
        self._steps.append(_Step(self._last[0] - waited, self._last[1] - then, samples))

    def _unit(self, unit: str) -> str:
        return "steps/s" if self._steps[-1].samples is None else f"{unit}/s"

    def info(self, unit: str) -> str:
        """The figures of the steps since this was last called."""
        recent, self._reported = self._steps[self._reported :], len(self._steps)
        if not recent:
            return ""
        wait, cost, speed = _figures(recent)
        reader = f" reader_cost: {wait:.5f} s" if wait else ""
        return f"{reader} batch_cost: {cost:.5f} s ips: {speed:.3f} {self._unit(unit)}"

    def summary(self) -> str:
        """The mean and extremes of each figure after the warm-up, or nothing before its end."""
        if not (steps := self._steps[_WARM_UP:]):
            return ""
        names = "reader_cost (s)", "batch_cost (s)", f"ips ({self._unit('samples')})"
        columns = zip(*(_figures([step]) for step in steps), strict=True)
        rows = [
            f"{name:<18}{mean:>14.5f}{max(column):>14.5f}{min(column):>14.5f}"
            for name, mean, column in zip(names, _figures(steps), columns, strict=True)
        ]
        return "\n".join([f"{'Perf Summary':<18}{'avg':>14}{'max':>14}{'min':>14}", *rows])
