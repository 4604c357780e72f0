"""LoD ("levels of detail"): how the rows of a tensor are grouped into sequences.

A LoD tensor is a plain torch tensor that carries a `Lod`, so it passes through branches, loops and
arrays as any tensor does. The offsets stay on the host. What is derived from them, such as the
sequence of each row, is computed once and shared by every tensor that has the same level.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

Indices: TypeAlias = NDArray[np.int64]


class LodError(ValueError):
    """A LoD is missing, or does not fit. A run adds the names of the operator's variables."""


class Level:
    """One level. Sequence `i` is the items from `offsets[i]` up to `offsets[i + 1]`.

    The items of the last level are rows, and those of any other are the sequences of the next.
    """

    def __init__(self, offsets: ArrayLike) -> None:
        self.offsets: Indices = np.array(offsets, np.int64).reshape(-1)

    @classmethod
    def of_lengths(cls, lengths: ArrayLike) -> Level:
        return cls(np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)]))

    def __len__(self) -> int:
        """The number of sequences."""
        return len(self.offsets) - 1

    def __repr__(self) -> str:
        return np.array2string(self.offsets, separator=", ", threshold=20)

    def matches(self, other: Level) -> bool:
        return other is self or np.array_equal(self.offsets, other.offsets)

    @property
    def total(self) -> int:
        """The number of items."""
        return int(self.offsets[-1])

    @property
    def starts(self) -> Indices:
        return self.offsets[:-1]

    @cached_property
    def lengths(self) -> Indices:
        return np.diff(self.offsets)

    @cached_property
    def longest(self) -> int:
        return int(self.lengths.max(initial=0))

    @cached_property
    def owners(self) -> Indices:
        """For each item, the sequence that it is in."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @cached_property
    def positions(self) -> Indices:
        """For each item, how many come before it in its sequence."""
        return np.arange(self.total) - self.offsets[self.owners]

    @cached_property
    def mirrored(self) -> Indices:
        """For each item, the one that is as far from the other end of its sequence."""
        return self.offsets[self.owners + 1] - 1 - self.positions

    @cached_property
    def ranked(self) -> Indices:
        """The sequences from the longest to the shortest. Equals stay in their order."""
        return np.argsort(-self.lengths, kind="stable")

    @cached_property
    def steps(self) -> Level:
        """The items regrouped by position: step `t` has one from each sequence longer than `t`."""
        return Level.of_lengths(np.bincount(self.positions))

    @cached_property
    def by_step(self) -> Indices:
        """The items in the order of `steps`, and within a step in the order of `ranked`."""
        return self.offsets[self.ranked[self.steps.positions]] + self.steps.owners


#: The levels of a tensor, outermost first. A dense tensor has none.
Lod: TypeAlias = tuple[Level, ...]


def lod_of(tensor: torch.Tensor) -> Lod:
    """The levels that a tensor carries."""
    return getattr(tensor, "_paddleshim_lod", ())


def with_lod(tensor: torch.Tensor, lod: Iterable[Level]) -> torch.Tensor:
    """Have a tensor that nothing else holds yet carry these levels, and return it."""
    tensor._paddleshim_lod = tuple(lod)  # type: ignore[attr-defined]
    return tensor


def grouped_like(tensor: torch.Tensor, source: torch.Tensor) -> torch.Tensor:
    """Have a new tensor carry the levels of the one that it was made from, if that has any."""
    return with_lod(tensor, lod) if (lod := lod_of(source)) else tensor


def offsets_of(lod: Lod) -> list[list[int]]:
    """The levels as Paddle shows them."""
    return [level.offsets.tolist() for level in lod]


def misfit(lod: Lod, rows: int | None) -> str | None:
    """Why these levels cannot group so many rows, or any number of them if that is None."""
    for level in lod:
        if not level.offsets.size or level.offsets[0] or (level.lengths < 0).any():
            return f"the offsets {level} must start at 0 and never fall"
    for outer, inner in pairwise(lod):
        if outer.total != len(inner):
            return f"the offsets {outer} must end at {len(inner)}, the number of inner sequences"
    if lod and rows is not None and lod[-1].total != rows:
        return f"the offsets {lod[-1]} must end at {rows}, the number of rows"
    return None


def checked(lod: Lod, tensor: torch.Tensor, name: str) -> Lod:
    """`lod`, or an error if it does not fit the tensor of this name."""
    if problem := misfit(lod, len(tensor) if tensor.ndim else 0):
        raise LodError(f"(InvalidArgument) the LoD of {name} does not fit: {problem}")
    return lod


def sequences_of(tensor: torch.Tensor, name: str = "the input", level: int = -1) -> Level:
    """One level of an operand that must have it."""
    lod = lod_of(tensor)
    if not lod:
        raise LodError(
            f"(InvalidArgument) {name} has no LoD; feed the sequences that it comes from with "
            "create_lod_tensor or a DataFeeder, or give a loaded layer a tensor after "
            "get_tensor().set_lod(offsets)"
        )
    if not -len(lod) <= level < len(lod):
        raise LodError(f"(InvalidArgument) {name} has {len(lod)} LoD levels, so none is {level}")
    return lod[level]


def row_spans(tensor: torch.Tensor, name: str = "the input", level: int = 0) -> Level:
    """As `sequences_of`, with the offsets counted in rows whatever levels lie between."""
    found = sequences_of(tensor, name, level)
    for inner in lod_of(tensor)[level:][1:]:
        found = Level(inner.offsets[found.offsets])
    return found


def host_ints(tensor: torch.Tensor) -> Indices:
    """The elements of a tensor of lengths, offsets or ids, as a vector on the host."""
    return tensor.detach().cpu().numpy().astype(np.int64, copy=False).reshape(-1)


def require_equal(what: str, **counts: int) -> None:
    """Refuse operands that do not have equally many of something."""
    if len(set(counts.values())) > 1:
        found = " and ".join(f"{name} has {count}" for name, count in counts.items())
        raise LodError(f"(InvalidArgument) the numbers of {what} must be equal, but {found}")


def require_matching(**levels: Level) -> None:
    """Refuse two operands whose sequences do not have the same lengths."""
    (name, level), (other_name, other) = levels.items()
    if not level.matches(other):
        raise LodError(
            f"(InvalidArgument) {name} and {other_name} must have the same LoD, "
            f"but their offsets are {level} and {other}"
        )


def spans(starts: Indices, lengths: Indices) -> tuple[Level, Indices]:
    """Ranges of items laid end to end: the level that they make, and each item."""
    level = Level.of_lengths(lengths)
    return level, starts[level.owners] + level.positions


def selection(lod: Lod, chosen: Indices) -> tuple[Lod, Indices]:
    """The levels and the rows of some outermost sequences. With no levels, those are rows."""
    levels = []
    for level in lod:
        kept, chosen = spans(level.offsets[chosen], level.lengths[chosen])
        levels.append(kept)
    return tuple(levels), chosen


def joined(lods: Sequence[Lod]) -> Lod:
    """The levels of tensors that are concatenated, or none unless all have equally many."""
    if len(set(map(len, lods))) != 1:
        return ()
    return tuple(
        Level.of_lengths(np.concatenate([level.lengths for level in levels]))
        for levels in zip(*lods, strict=True)
    )


def inverse(order: Indices) -> Indices:
    """The permutation that undoes another."""
    undone = np.empty_like(order)
    undone[order] = np.arange(len(order))
    return undone


def beside(tensor: torch.Tensor, array: NDArray[Any]) -> torch.Tensor:
    """An array of the host on the device of a tensor."""
    return torch.as_tensor(array, device=tensor.device)


def rows_at(tensor: torch.Tensor, rows: Indices) -> torch.Tensor:
    """A copy of these rows."""
    return tensor.index_select(0, beside(tensor, rows))


def sequences_at(tensor: torch.Tensor, chosen: Indices) -> torch.Tensor:
    """A copy of these outermost sequences, or of these rows of a dense tensor."""
    lod, rows = selection(lod_of(tensor), chosen)
    return with_lod(rows_at(tensor, rows), lod)


def concatenated(tensors: Sequence[torch.Tensor]) -> torch.Tensor:
    """The tensors end to end, with their sequences."""
    return with_lod(torch.cat(list(tensors)), joined([lod_of(tensor) for tensor in tensors]))
