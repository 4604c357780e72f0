"""Sequences laid end to end. They can be fed, but no operator here reads their lengths."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from paddleshim._core.aliases import PlaceLike
from paddleshim._core.namespace import export
from paddleshim._ir.scope import DenseTensor

_Lengths = Sequence[Sequence[int]]


class _Sequences(DenseTensor):
    """Each level's lengths group the items of the next level, and the last level's the rows."""

    def __init__(self, rows: Any, lengths: _Lengths, place: PlaceLike) -> None:
        super().__init__()
        self.set(rows, place)
        self._lengths = [list(level) for level in lengths]
        if not self.has_valid_recursive_sequence_lengths():
            raise AssertionError(f"the lengths {lengths} do not add up to {self.shape()[0]} rows")

    def recursive_sequence_lengths(self) -> list[list[int]]:
        """The lengths at each level."""
        return [list(level) for level in self._lengths]

    def lod(self) -> list[list[int]]:
        """The offsets at each level."""
        return [list(itertools.accumulate(level, initial=0)) for level in self._lengths]

    def has_valid_recursive_sequence_lengths(self) -> bool:
        """Whether each level accounts for the one below it."""
        counts = [*map(len, self._lengths), self.shape()[0]]
        return list(map(sum, self._lengths)) == counts[1:]


def create_lod_tensor(data: Any, recursive_seq_lens: _Lengths, place: PlaceLike) -> DenseTensor:
    """A tensor of the rows of an array, or of a list of sequences, with their lengths."""
    if isinstance(data, list):
        if [list(map(len, data))] != [list(level) for level in recursive_seq_lens]:
            raise AssertionError(f"the sequences do not have the lengths {recursive_seq_lens}")
        data = np.concatenate(data)[..., None]
    elif not isinstance(data, (np.ndarray, DenseTensor)):
        raise TypeError(f"data must be an array, a list or a tensor, not {type(data).__name__}")
    return _Sequences(data, recursive_seq_lens, place)


def create_random_int_lodtensor(
    recursive_seq_lens: _Lengths, base_shape: Sequence[int], place: PlaceLike, low: int, high: int
) -> DenseTensor:
    """Sequences of integers from `low` to `high` inclusive, drawn by numpy."""
    rows = np.random.randint(low, high + 1, [sum(recursive_seq_lens[-1]), *base_shape])
    return _Sequences(rows.astype("int64"), recursive_seq_lens, place)


export(globals())
