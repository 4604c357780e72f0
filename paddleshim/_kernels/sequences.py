"""Arithmetic within each sequence of a LoD tensor: pooling, softmax and windows."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

from paddleshim._core import lod
from paddleshim._core.errors import check_choice
from paddleshim._core.kernel import kernel
from paddleshim._core.lod import Level, beside, lod_of, rows_at, sequences_of, with_lod
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._kernels.regrouping import other_rows, padded, same_rows

_POOLS = ("AVERAGE", "SUM", "SQRT", "MAX", "LAST", "FIRST")


def sums(x: torch.Tensor, level: Level) -> torch.Tensor:
    """The sum of the rows of each sequence."""
    return x.new_zeros(len(level), *x.shape[1:]).index_add_(0, beside(x, level.owners), x)


def _maxima(x: torch.Tensor, level: Level) -> torch.Tensor:
    """The maximum of each column of each sequence. Its gradient goes to the first that has it."""
    if not len(x):
        return sums(x, level)
    every = torch.arange(len(x), device=x.device)
    maxima, *_, rows = torch.embedding_bag(x.detach(), every, beside(x, level.starts), mode=2)
    return x.gather(0, rows.clamp(min=0)) if x.requires_grad else maxima


def softmax_within(x: torch.Tensor, level: Level) -> torch.Tensor:
    """The softmax of each sequence of a column."""
    powers = (x - rows_at(_maxima(x.detach(), level), level.owners)).exp()
    return powers / rows_at(sums(powers, level), level.owners)


def _pool_spec(x: Spec, pooltype: str, pad_value: float) -> Spec:
    check_choice("pool_type", pooltype, _POOLS)
    return other_rows(x)


@kernel(infer=_pool_spec, lod="itself")
def sequence_pool(x: torch.Tensor, pooltype: str, pad_value: float = 0.0) -> torch.Tensor:
    """One row for each innermost sequence, and `pad_value` for one that is empty."""
    level, rows = sequences_of(x), x.unsqueeze(-1).flatten(1)
    if pooltype in ("AVERAGE", "SUM", "SQRT") or not len(x):
        pooled = sums(rows, level)
        if pooltype != "SUM":
            counts = beside(x, level.lengths.clip(min=1)).to(x.dtype).unsqueeze(1)
            pooled = pooled / (counts if pooltype == "AVERAGE" else counts.sqrt())
    elif pooltype == "MAX":
        pooled = _maxima(rows, level)
    else:
        ends = level.starts if pooltype == "FIRST" else level.offsets[1:] - 1
        pooled = rows_at(rows, ends.clip(0, len(x) - 1))
    if not level.lengths.all():
        pooled = pooled.masked_fill(beside(x, level.lengths == 0).unsqueeze(1), pad_value)
    return with_lod(pooled.reshape(len(level), *x.shape[1:]), lod_of(x)[:-1])


@kernel(infer=same_rows, amp="black")
def sequence_softmax(x: torch.Tensor) -> torch.Tensor:
    """The softmax of each sequence of numbers."""
    if x.numel() != len(x):
        raise ValueError(f"(InvalidArgument) each row must be one number, not {list(x.shape[1:])}")
    return softmax_within(x.reshape(-1, 1), sequences_of(x)).reshape(x.shape)


def _windows(x: torch.Tensor, start: int, length: int, beyond: torch.Tensor | None) -> torch.Tensor:
    """`[rows, length, ...]`: the rows from `start` after each on.

    Outside its sequence they are zeros, or else the rows of `beyond`, which holds first those that
    come before a sequence and then those that follow it.
    """
    level = sequences_of(x)
    places = level.positions[:, None] + np.arange(start, start + length)
    past = places - level.lengths[level.owners, None]
    if beyond is None:
        beyond, outside = x.new_zeros(1, *x.shape[1:]), np.zeros_like(places)
    else:
        outside = max(-start, 0) + np.where(places < 0, places, past)
    within = places + level.offsets[level.owners, None]
    rows = np.where((places < 0) | (past >= 0), len(x) + outside, within)
    return rows_at(torch.cat([x, beyond]), rows.ravel()).unflatten(0, rows.shape)


def _conv_spec(x: Spec, filter: Spec, length: int, *_: Any) -> Spec:
    if x.ndim != 2 or x.shape[1] not in (UNKNOWN, filter.shape[0] / length):
        raise ValueError(
            f"a filter {list(filter.shape)} does not fit {length} rows of {list(x.shape)}"
        )
    return x.with_shape((x.shape[0], filter.shape[1]))


@kernel(infer=_conv_spec)
def sequence_conv(
    x: torch.Tensor,
    filter: torch.Tensor,
    length: int,
    start: int = 0,
    padding_data: torch.Tensor | None = None,
    trainable: bool = False,
) -> torch.Tensor:
    """A linear map of the window of `length` rows that begins `start` after each row."""
    return _windows(x, start, length, padding_data if trainable else None).flatten(1) @ filter


@kernel(infer=same_rows, lod_gradient=False)
def row_conv(x: torch.Tensor, filter: torch.Tensor) -> torch.Tensor:
    """`y[t] = sum(filter[k] * x[t + k])`, in sequences or in a batch `[batch, time, features]`."""
    if x.ndim == 2:
        return (_windows(x, 0, len(filter), None) * filter).sum(1)
    padded = F.pad(x.mT, (0, len(filter) - 1))
    return F.conv1d(padded, filter.T.unsqueeze(1), groups=x.shape[2]).mT


@kernel(infer=lambda x, win_size, _: x.with_shape((x.shape[0], win_size)))
def sequence_enumerate(x: torch.Tensor, win_size: int, pad_value: int = 0) -> torch.Tensor:
    """The `win_size` ids from each on, with `pad_value` after the end of its sequence."""
    if x.numel() != len(x):
        raise ValueError(f"(InvalidArgument) each row must be one id, not {list(x.shape[1:])}")
    return _windows(x, 0, win_size, x.new_full((win_size, *x.shape[1:]), pad_value)).flatten(1)


@kernel(infer=same_rows, lod="none", linear=True)
def sequence_scatter(x: torch.Tensor, ids: torch.Tensor, updates: torch.Tensor) -> torch.Tensor:
    """Row `i` of `x`, with sequence `i` of `updates` added at the places in that of `ids`."""
    level, rows, places = sequences_of(ids, "index"), x.flatten(1), ids.flatten().long()
    lod.require_equal("sequences", input=len(x), index=len(level))
    if ((places < 0) | (places >= rows.shape[1])).any():
        raise ValueError(f"(InvalidArgument) each index must be from 0 to {rows.shape[1] - 1}")
    at = beside(x, level.owners), places
    return rows.index_put(at, updates.flatten(), accumulate=True).reshape(x.shape)


def _match_spec(x: Spec, y: Spec, w: Spec, dim_t: int) -> tuple[Spec, Spec]:
    return x.with_shape((UNKNOWN, 1)), x.with_shape((UNKNOWN, 1))


@kernel(infer=_match_spec, lod="itself")
def match_matrix_tensor(
    x: torch.Tensor, y: torch.Tensor, w: torch.Tensor, dim_t: int = 1
) -> tuple[torch.Tensor, torch.Tensor]:
    """For each pair of sequences the elements of `x @ w[:, t] @ y.T`, `t` by `t`; and `x @ w`."""
    left, right = sequences_of(x, "x"), sequences_of(y, "y")
    lod.require_equal("sequences", x=len(left), y=len(right))
    mapped = (x @ w.flatten(1)).unflatten(1, (dim_t, -1))
    products = torch.einsum("bitd,bjd->btij", padded(mapped, left), padded(y, right))
    within = (np.arange(n.longest) < n.lengths[:, None] for n in (left, right))
    pairs = beside(x, np.einsum("bi,bj->bij", *within)).unsqueeze(1)
    level = Level.of_lengths(dim_t * left.lengths * right.lengths)
    return with_lod(products.masked_select(pairs).unsqueeze(1), [level]), mapped.reshape(-1, 1)
