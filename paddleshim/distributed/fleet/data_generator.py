"""Programs that turn lines of raw data into the lines that a dataset reads."""

from __future__ import annotations

import numbers
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from paddleshim._core.namespace import export
from paddleshim.reader import batch

#: The name and the values of each slot.
_Sample = Iterable[tuple[str, Sequence[Any]]]


class DataGenerator:
    """A subclass defines `generate_sample`, and a dataset's `pipe_command` runs it."""

    batch_size_ = 32

    def set_batch(self, batch_size: int) -> None:
        """How many samples `generate_batch` gets at a time."""
        self.batch_size_ = batch_size

    def generate_sample(self, line: str | None) -> Callable[[], Iterable[_Sample | None]]:
        """A function that yields the samples in a line, as `[(name, [value, ...]), ...]`."""
        raise NotImplementedError(f"{type(self).__name__} must define generate_sample")

    def generate_batch(self, samples: list[_Sample]) -> Callable[[], Iterable[_Sample]]:
        """A function that yields these samples. A subclass may change them, as to pad them."""
        return lambda: iter(samples)

    def run_from_stdin(self) -> None:
        """Print the samples in each line of standard input."""
        self._run(sys.stdin)

    def run_from_memory(self) -> None:
        """Print the samples of `generate_sample(None)`."""
        self._run([None])

    def _run(self, lines: Iterable[str | None]) -> None:
        samples = (s for line in lines for s in self.generate_sample(line)() if s is not None)
        for group in batch(lambda: samples, self.batch_size_)():
            sys.stdout.writelines(map(self._gen_str, self.generate_batch(group)()))

    def _gen_str(self, line: _Sample) -> str:
        raise NotImplementedError("derive from MultiSlotDataGenerator, or define _gen_str")


def _slots(sample: _Sample) -> list[tuple[str, Sequence[Any]]]:
    if not isinstance(sample, (list, tuple, zip)):
        raise ValueError(f"a sample is a list of (name, values), but received {sample!r}")
    return list(sample)


class MultiSlotStringDataGenerator(DataGenerator):
    """Prints each slot as the number of its values, and then the values as they are."""

    def _gen_str(self, line: _Sample) -> str:
        words = (word for _, values in _slots(line) for word in (len(values), *values))
        return " ".join(map(str, words)) + "\n"


class MultiSlotDataGenerator(MultiSlotStringDataGenerator):
    """Also checks that every sample has the same slots, each a list of at least one number."""

    _slot_names: list[str] | None = None

    def _gen_str(self, line: _Sample) -> str:
        slots = _slots(line)
        for name, values in slots:
            is_list = isinstance(name, str) and isinstance(values, list) and values
            if not (is_list and all(isinstance(value, numbers.Real) for value in values)):
                raise ValueError(f"the slot {name!r} needs a name and a list of numbers")
        names = [name for name, _ in slots]
        self._slot_names = self._slot_names or names
        if names != self._slot_names:
            raise ValueError(f"a sample has the slots {names}, but the first {self._slot_names}")
        return super()._gen_str(slots)


export(globals())
