"""Making LoD tensors: sequences laid end to end, with their lengths beside them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from paddleshim._core.aliases import PlaceLike
from paddleshim._core.namespace import export
from paddleshim._ir.scope import DenseTensor

_Lengths = Sequence[Sequence[int]]


def _sequences(rows: Any, lengths: _Lengths, place: PlaceLike) -> DenseTensor:
    tensor = DenseTensor()
    tensor.set(rows, place)
    tensor.set_recursive_sequence_lengths(lengths)
    return tensor


def create_lod_tensor(data: Any, recursive_seq_lens: _Lengths, place: PlaceLike) -> DenseTensor:
    """A tensor of the rows of an array, or of a list of sequences, with their lengths."""
    if isinstance(data, list):
        if [list(map(len, data))] != [list(level) for level in recursive_seq_lens]:
            raise AssertionError(f"the sequences do not have the lengths {recursive_seq_lens}")
        data = np.array([row for sequence in data for row in sequence])[..., None]
    elif not isinstance(data, (np.ndarray, DenseTensor)):
        raise TypeError(f"data must be an array, a list or a tensor, not {type(data).__name__}")
    return _sequences(data, recursive_seq_lens, place)


def create_random_int_lodtensor(
    recursive_seq_lens: _Lengths, base_shape: Sequence[int], place: PlaceLike, low: int, high: int
) -> DenseTensor:
    """Sequences of integers from `low` to `high` inclusive, drawn by numpy."""
    rows = np.random.randint(low, high + 1, [sum(recursive_seq_lens[-1]), *base_shape])
    return _sequences(rows.astype("int64"), recursive_seq_lens, place)


export(globals())
