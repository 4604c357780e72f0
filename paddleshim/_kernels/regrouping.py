"""Operators that move the rows of LoD tensors between sequences, or pad and unpad them.

Each works out on the host which row goes where, and then moves all rows with one index operation.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

from paddleshim._core import lod
from paddleshim._core.arguments import DType, Tensors, leaves
from paddleshim._core.kernel import kernel
from paddleshim._core.lod import Level, beside, lod_of, rows_at, sequences_of, with_lod
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._core.tensor import TensorBase
from paddleshim._kernels.creation import representable
from paddleshim._kernels.joining import check_one_dtype


def same_rows(x: Spec, *_: Any) -> Spec:
    """The shape rule of a kernel that keeps the shape of its first operand."""
    return x.bare()


def other_rows(x: Spec, *_: Any) -> Spec:
    """The shape rule of a kernel whose number of rows depends on the LoD."""
    return x.with_shape((UNKNOWN, *x.shape[1:]))


def padded(x: torch.Tensor, level: Level, filler: Any = 0, length: int = -1) -> torch.Tensor:
    """`[sequences, length, ...]`, by default as long as the longest sequence."""
    length = level.longest if length == -1 else length
    whole = x.new_empty(len(level) * length, *x.shape[1:])
    whole[:] = filler
    places = beside(x, level.owners * length + level.positions)
    return whole.index_copy_(0, places, x[: level.total]).unflatten(0, (len(level), length))


def unpadded(x: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
    """The first `lengths[i]` steps of each `x[i]`, as sequences."""
    level = Level.of_lengths(lod.host_ints(lengths))
    lod.require_equal("sequences", x=len(x), length=len(level))
    if level.longest > x.shape[1] or (level.lengths < 0).any():
        raise ValueError(f"(InvalidArgument) each length must be from 0 to {x.shape[1]}")
    return with_lod(rows_at(x.flatten(0, 1), level.owners * x.shape[1] + level.positions), [level])


def kept_rows(x: torch.Tensor, level: Level, kept: torch.Tensor) -> tuple[torch.Tensor, Level]:
    """The rows at which a mask is true, and the sequences that are left of them."""
    rows = np.flatnonzero(kept.cpu().numpy())
    return rows_at(x, rows), Level(np.searchsorted(rows, level.offsets))


@kernel(infer=same_rows, lod="makes", linear=True, amp_casts=0)
def lod_reset(
    x: torch.Tensor,
    y: torch.Tensor | None = None,
    target_lod: Sequence[int] = (),
    append: bool = False,
) -> torch.Tensor:
    """`x` with the LoD of `y`, or else with one level whose offsets are `y` or `target_lod`."""
    levels = () if y is None else lod_of(y)
    if not levels:
        offsets = target_lod if y is None else lod.host_ints(y)
        levels = (*(lod_of(x) if append else ()), Level(offsets))
    return with_lod(x.clone(), lod.checked(levels, x, "the result"))


def _concat_spec(x: Sequence[Spec]) -> Spec:
    check_one_dtype(x)
    if any(0 in item.shape[:1] for item in x):
        raise ValueError("(InvalidArgument) an input is declared with no rows, so it has no LoD")
    return other_rows(x[0])


@kernel(infer=_concat_spec, lod="itself", linear=True)
def sequence_concat(x: Tensors) -> torch.Tensor:
    """The first sequence of each tensor end to end, then the second of each, and so on."""
    levels = [sequences_of(item, f"input {at}", 0) for at, item in enumerate(x)]
    lod.require_equal("sequences", **{f"input {at}": len(n) for at, n in enumerate(levels)})
    order = np.argsort(np.concatenate([level.owners for level in levels]), kind="stable")
    joined = Level(sum(level.offsets for level in levels))
    return with_lod(rows_at(torch.cat(list(x)), order), [joined])


@kernel(infer=other_rows, lod="itself", linear=True)
def sequence_slice(x: torch.Tensor, offset: torch.Tensor, length: torch.Tensor) -> torch.Tensor:
    """`length[i]` rows of sequence `i`, from its row `offset[i]` on."""
    level, starts, lengths = sequences_of(x), lod.host_ints(offset), lod.host_ints(length)
    lod.require_equal("sequences", input=len(level), offset=len(starts), length=len(lengths))
    if ((starts < 0) | (lengths < 0) | (starts + lengths > level.lengths)).any():
        raise ValueError("(InvalidArgument) a slice must lie within its sequence")
    sliced, rows = lod.spans(level.starts + starts, lengths)
    return with_lod(rows_at(x, rows), [sliced])


@kernel(infer=other_rows, lod="itself", linear=True)
def sequence_expand(x: torch.Tensor, y: torch.Tensor, ref_level: int = -1) -> torch.Tensor:
    """Each sequence of `x`, or row if it is dense, once for each item of `y`'s at `ref_level`."""
    repeats, own = sequences_of(y, "y", ref_level), lod_of(x)
    if len(own) > 1:
        raise ValueError(f"(InvalidArgument) x may have one LoD level, but has {len(own)}")
    if not len(repeats):
        return with_lod(x.clone(), own)
    lod.require_equal("sequences", x=len(own[0]) if own else len(x), y=len(repeats))
    return lod.sequences_at(x, repeats.owners)


@kernel(infer=lambda x, y: x.with_shape((y.shape[0], *x.shape[1:])), lod="itself", linear=True)
def sequence_expand_as(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """Row `i` of `x` in place of each row of sequence `i` of `y`."""
    level = sequences_of(y, "y")
    lod.require_equal("sequences", x=len(x), y=len(level))
    return with_lod(rows_at(x, level.owners), lod_of(y))


def _pad_spec(x: Spec, pad_value: Spec, padded_length: int) -> tuple[Spec, Spec]:
    return x.with_shape((UNKNOWN, padded_length, *x.shape[1:])), Spec((UNKNOWN,), torch.int64)


@kernel(infer=_pad_spec, lod="none", linear=True)
def sequence_pad(
    x: torch.Tensor, pad_value: torch.Tensor, padded_length: int = -1
) -> tuple[torch.Tensor, torch.Tensor]:
    """The sequences padded with one value or one row, and their lengths."""
    level = lod.row_spans(x)
    if padded_length != -1 and padded_length < level.longest:
        raise ValueError(
            f"(InvalidArgument) a sequence of {level.longest} rows cannot be padded to "
            f"{padded_length}"
        )
    filler = pad_value.detach().reshape(() if pad_value.numel() == 1 else x.shape[1:])
    return padded(x, level, filler, padded_length), beside(x, level.lengths.copy())


def _unpad_spec(x: Spec, length: Spec) -> Spec:
    if x.ndim < 2:
        raise ValueError(f"expected [batch, time, ...], but received the shape {list(x.shape)}")
    return x.with_shape((UNKNOWN, *(x.shape[2:] or (1,))))


@kernel(infer=_unpad_spec, lod="makes", linear=True)
def sequence_unpad(x: torch.Tensor, length: torch.Tensor) -> torch.Tensor:
    """The sequences of these lengths in a padded batch. Steps that are numbers become a column."""
    return unpadded(x.unsqueeze(2) if x.ndim == 2 else x, length)


@kernel(infer=lambda x, new_dim: x.with_shape((UNKNOWN, new_dim)), lod="itself", linear=True)
def sequence_reshape(x: torch.Tensor, new_dim: int) -> torch.Tensor:
    """The elements of each sequence in rows of another width."""
    offsets, left = np.divmod(sequences_of(x).offsets * math.prod(x.shape[1:]), new_dim)
    if left.any():
        raise ValueError(f"(InvalidArgument) a sequence does not fill rows of {new_dim} elements")
    return with_lod(x.reshape(-1, new_dim).clone(), [Level(offsets)])


@kernel(infer=same_rows, linear=True)
def sequence_reverse(x: torch.Tensor) -> torch.Tensor:
    """Each sequence from its last row to its first."""
    return rows_at(x, sequences_of(x).mirrored)


@kernel(infer=other_rows, lod="itself")
def sequence_erase(x: torch.Tensor, tokens: Sequence[int]) -> torch.Tensor:
    """A column of ids without these."""
    rows, level = kept_rows(x, sequences_of(x), ~torch.isin(x, x.new_tensor(tokens)))
    return with_lod(rows, (*lod_of(x)[:-1], level))


def may_count_sequences(input: TensorBase, axis: int, *others: Any) -> bool:
    """Whether a constant that is sized by this axis needs `full_batch_size_like`."""
    varies = input._spec.shape[axis] == UNKNOWN or getattr(input, "lod_level", 0) > 0
    return axis == 0 and varies and not any(leaves(others, TensorBase))


def _batch_spec(input: Spec, shape: list[int], dtype: torch.dtype, _: Any, axis: int) -> Spec:
    return Spec((*shape[:axis], UNKNOWN, *shape[axis:][1:]), dtype)


@kernel(infer=_batch_spec, lod="none", linear=True, amp_casts=0)
def full_batch_size_like(
    input: torch.Tensor, shape: list[int], dtype: DType, value: float, output_dim_idx: int = 0
) -> torch.Tensor:
    """A constant, one of whose sizes is the number of sequences of `input`, or else of its rows."""
    sizes, levels = list(shape), lod_of(input)
    sizes[output_dim_idx] = len(levels[-1]) if levels else input.shape[0]
    return input.new_full(sizes, representable(value, dtype), dtype=dtype)


def _patches_spec(x: Spec, kernels: Sequence[int], *_: Any) -> Spec:
    if x.ndim != 4:
        raise ValueError(f"expected images [N, C, H, W], but received the shape {list(x.shape)}")
    return x.with_shape((UNKNOWN, max(x.shape[1] * math.prod(kernels), UNKNOWN)))


@kernel(infer=_patches_spec, lod="makes", linear=True)
def im2sequence(
    x: torch.Tensor,
    kernels: Sequence[int],
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0, 0, 0),
    y: torch.Tensor | None = None,
    out_stride: Sequence[int] = (1, 1),
) -> torch.Tensor:
    """A sequence of patches for each image, row by row. `paddings` are top, left, bottom, right.

    In a batch of several, `y / out_stride` is the height and width that count of each image.
    """
    top, left, bottom, right = paddings
    patches = F.pad(x, (left, right, top, bottom))
    patches = patches.unfold(2, kernels[0], strides[0]).unfold(3, kernels[1], strides[1])
    patches = patches.permute(0, 2, 3, 1, 4, 5).flatten(3)
    height, width = patches.shape[1:3]
    grids = np.tile([height, width], (len(x), 1))
    if y is not None and len(x) > 1:
        sizes = -(-lod.host_ints(y).reshape(len(x), 2) // out_stride)
        wanted = (sizes + np.array([top + bottom, left + right]) - kernels) // strides + 1
        if (wanted > grids).any() or (wanted < 0).any():
            raise ValueError("(InvalidArgument) the real size of an image does not fit the input")
        grids = wanted
    level = Level.of_lengths(grids.prod(1))
    row, column = np.divmod(level.positions, grids[level.owners, 1])
    places = (level.owners * height + row) * width + column
    return with_lod(rows_at(patches.flatten(0, 2), places), [level])
