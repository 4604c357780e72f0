"""Marking parts of a program for profilers."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import ContextDecorator, ExitStack, contextmanager
from typing import Any

import torch

from paddleshim._core.namespace import export
from paddleshim.base import nvtx
from paddleshim.profiler.trace import SEPARATOR, TracerEventType, load_profiler_result  # noqa: F401

#: The profilers that have started, but for those that only time steps.
_running: list[Any] = []


def in_profiler_mode() -> bool:
    """Whether a profiler is running."""
    return bool(_running)


class RecordEvent(ContextDecorator):
    """A named range in a running profiler's trace: a block, a function, or `begin` to `end`."""

    def __init__(self, name: str, event_type: Any = TracerEventType.PythonUserDefined) -> None:
        self.name, self.event_type = name, TracerEventType(event_type)
        self._open: list[ExitStack] = []

    def begin(self) -> None:
        """Open the range."""
        self._open.append(stack := ExitStack())
        if _running:
            label = f"{self.event_type.name}{SEPARATOR}{self.name}"
            stack.enter_context(torch.profiler.record_function(label))
        if any(profiler.emit_nvtx for profiler in _running):
            nvtx.nvprof_nvtx_push(self.name)
            stack.callback(nvtx.nvprof_nvtx_pop)

    def end(self) -> None:
        """Close the range."""
        if self._open:
            self._open.pop().close()

    def __enter__(self) -> RecordEvent:
        self.begin()
        return self

    def __exit__(self, *error: object) -> None:
        self.end()


@contextmanager
def job_schedule_profiler_range(
    iter_id: int, start: int, end: int, exit_after_prof: bool = True
) -> Iterator[bool]:
    """Gives whether a step is from `start` up to `end`. After the last, it may exit the program."""
    yield start <= iter_id < end
    if exit_after_prof and start <= iter_id == end - 1:
        sys.exit()


def switch_job_schedule_profiler(
    model: Any, iter_id: int, start: int, end: int, exit_after_prof: bool = True
) -> None:
    """Tell a distributed model's engine whether this is a step to profile."""
    with job_schedule_profiler_range(iter_id, start, end, exit_after_prof) as wanted:
        model._engine.enable_job_schedule_profiler = wanted


export(globals())
