"""What `DynamicRNN` and `IfElse` are made of: batches that shrink, split and merge.

A rank table lists the sequences of one level from the longest to the shortest. It is a host tensor
with a row `(index, length)` for each, and carries the levels above that one as its own LoD.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import torch

from paddleshim._core import lod
from paddleshim._core.arguments import Int, Tree
from paddleshim._core.kernel import kernel
from paddleshim._core.lod import Indices, Level, lod_of, rows_at, sequences_of, with_lod
from paddleshim._core.place import current_device
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._kernels.regrouping import other_rows, same_rows


def _read(table: torch.Tensor) -> tuple[Indices, Level]:
    """The rank of each sequence, and their level."""
    order, lengths = table.numpy().T
    ranks = lod.inverse(order)
    return ranks, Level.of_lengths(lengths[ranks])


def _count(x: torch.Tensor) -> int:
    """The number of outermost sequences, or else of rows."""
    return len(levels[0]) if (levels := lod_of(x)) else len(x)


@kernel(infer=lambda x, level: Spec((UNKNOWN, 2), torch.int64), lod="itself")
def lod_rank_table(x: torch.Tensor, level: int = 0) -> torch.Tensor:
    """The rank table of one level."""
    found = sequences_of(x, level=level)
    rows = np.stack([found.ranked, found.lengths[found.ranked]], 1)
    return with_lod(torch.from_numpy(rows), lod_of(x)[:level])


@kernel(infer=lambda rank_table: Spec((1,), torch.int64), lod="none")
def max_sequence_len(rank_table: torch.Tensor) -> torch.Tensor:
    """The length of the longest sequence."""
    return rank_table[:1, 1].sum(0, keepdim=True).to(current_device())


@kernel(infer=lambda x, _: replace(other_rows(x), array=True), lod="itself", linear=True)
def lod_tensor_to_array(x: torch.Tensor, rank_table: torch.Tensor) -> list[torch.Tensor]:
    """A tensor for each step, with that item of each sequence that is long enough, by rank.

    If every sequence is empty there is one step, with no rows.
    """
    depth = len(lod_of(rank_table))
    level, inner = sequences_of(x, level=depth), lod_of(x)[depth + 1 :]
    lod.require_matching(**{"this step input": level, "the first": _read(rank_table)[1]})
    steps = [lod.selection(inner, at) for at in np.split(level.by_step, level.steps.starts[1:])]
    ordered = rows_at(x, np.concatenate([rows for _, rows in steps]))
    parts = ordered.split([len(rows) for _, rows in steps])
    return [with_lod(part, levels) for part, (levels, _) in zip(parts, steps, strict=True)]


@kernel(infer=other_rows, lod="itself", linear=True)
def array_to_lod_tensor(x: Tree, rank_table: torch.Tensor) -> torch.Tensor:
    """The inverse of `lod_tensor_to_array`."""
    ranks, level = _read(rank_table)
    steps, needed = Level.of_lengths(list(map(_count, x))), level.steps.lengths
    if not x or len(steps) < len(needed) or (steps.lengths[: len(needed)] < needed).any():
        raise ValueError("(InvalidArgument) each step must give a row for each of its sequences")
    items = steps.offsets[level.positions] + ranks[level.owners]
    result = lod.sequences_at(lod.concatenated(x), items)
    return with_lod(result, (*lod_of(rank_table), level, *lod_of(result)))


@kernel(infer=other_rows, lod="itself", linear=True)
def shrink_rnn_memory(x: torch.Tensor, rank_table: torch.Tensor, i: Int) -> torch.Tensor:
    """The leading rows or sequences of `x`: one for each sequence that has a step `i`."""
    count = np.count_nonzero(rank_table.numpy()[:, 1] > i)
    if count > _count(x):
        raise ValueError(f"(InvalidArgument) a memory has {_count(x)} rows for {count} sequences")
    return lod.sequences_at(x, np.arange(count)) if lod_of(x) else x[:count]


@kernel(infer=same_rows, lod="itself", linear=True)
def reorder_lod_tensor_by_rank(x: torch.Tensor, rank_table: torch.Tensor) -> torch.Tensor:
    """The sequences of `x`, or its rows if it is dense, in the order of the table."""
    lod.require_equal("sequences", x=_count(x), rank_table=len(rank_table))
    return lod.sequences_at(x, rank_table.numpy()[:, 0])


def _sides(mask: torch.Tensor) -> tuple[Indices, Indices]:
    flags = lod.host_ints(mask)
    return np.flatnonzero(flags), np.flatnonzero(flags == 0)


@kernel(infer=lambda x, *_: (other_rows(x), other_rows(x)), lod="itself", linear=True)
def split_lod_tensor(
    x: torch.Tensor, mask: torch.Tensor, level: int = 0
) -> tuple[torch.Tensor, ...]:
    """The rows, or the sequences of a level, at which `mask` is true, and the others."""
    items = with_lod(x.view_as(x), lod_of(x)[level:])
    lod.require_equal("rows or sequences", x=_count(items), mask=mask.numel())
    return tuple(lod.sequences_at(items, chosen) for chosen in _sides(mask))


@kernel(infer=other_rows, lod="itself", linear=True)
def merge_lod_tensor(
    in_true: torch.Tensor,
    in_false: torch.Tensor,
    x: torch.Tensor,
    mask: torch.Tensor,
    level: int = 0,
) -> torch.Tensor:
    """The inverse of `split_lod_tensor` of `x`. A side that the mask never chooses is not read."""
    sides, parts = _sides(mask), []
    for part, chosen in zip((in_true, in_false), sides, strict=True):
        if len(chosen):
            lod.require_equal("rows or sequences", branch=_count(part), mask=len(chosen))
            parts.append(part)
    whole = lod.concatenated(parts or [in_true])
    merged = lod.sequences_at(whole, lod.inverse(np.concatenate(sides)))
    return with_lod(merged, (*lod_of(x)[:level], *lod_of(merged)))
