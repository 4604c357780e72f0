"""Progress through a number of steps, as a bar or as lines."""

from __future__ import annotations

import shutil
import sys
import time
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

import numpy as np

from paddleshim._core.namespace import export


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(map(_shown, value))
    if isinstance(value, (np.ndarray, np.generic)) and value.size == 1:
        bits = value.dtype == np.uint16  # how an array holds bfloat16
        value = ((value.astype(np.uint32) << 16).view(np.float32) if bits else value).item()
    if isinstance(value, float):
        return format(value, ".4f" if abs(value) > 1e-3 else ".4e")
    return str(value)


def _duration(seconds: float) -> str:
    if seconds >= 1 or not seconds:
        return f"{seconds:.0f}s"
    return f"{seconds * 1e3:.0f}ms" if seconds >= 1e-3 else f"{seconds * 1e6:.0f}us"


def _clock(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"
    return f"{minutes}:{rest:02}" if minutes else f"{rest}s"


class ProgressBar:
    """With `verbose` 1 it redraws one line. With 2 or 3 each update is a line of its own."""

    def __init__(
        self,
        num: int | None = None,
        width: int = 30,
        verbose: int = 1,
        start: bool = True,
        file: TextIO | None = None,
        name: str = "step",
    ) -> None:
        if isinstance(num, int) and num <= 0:
            raise TypeError(f"num must be None or a positive integer, not {num}")
        columns = shutil.get_terminal_size().columns or 80
        self._width = max(min(width, int(columns * 0.6), columns - 50), 0)
        self._num, self._verbose, self.file, self.name = num, verbose, file, name
        self._start = time.perf_counter() if start else None
        self._drawn = 0

    def start(self) -> None:
        """Time the steps from now."""
        self._start = time.perf_counter()

    def _count(self, done: float) -> str:
        if self._num is None:
            return f"{self.name} {done:3}"
        return f"{self.name} {int(done):{len(str(self._num))}}/{self._num}"

    def _bar(self, done: float, total: int) -> str:
        filled = int(self._width * min(done / total, 1))
        head = ">" if filled and done < total else ""
        return f"[{head.rjust(filled, '=').ljust(self._width, '.')}]"

    def update(self, current_num: float, values: Iterable[Sequence[Any]] = ()) -> None:
        """Show that so many steps are done, with these pairs of a name and a value."""
        now = time.perf_counter()
        self._start = self._start or now
        each = (now - self._start) / current_num if current_num else 0
        parts = [self._count(current_num), *(f"{name}: {_shown(value)}" for name, value in values)]
        running = False
        if self._verbose == 1 and self._num is not None:
            parts[0] += f" {self._bar(current_num, self._num)}"
            if running := current_num < self._num:
                parts.append(f"ETA: {_clock(each * (self._num - current_num))}")
        line = " - ".join([*parts, f"{_duration(each)}/{self.name}"])
        if self._verbose == 1:
            line, self._drawn = f"\r{line.ljust(self._drawn)}", len(line)
        if self._verbose:
            print(line, end="" if running else "\n", file=self.file or sys.stdout, flush=True)


export(globals())
