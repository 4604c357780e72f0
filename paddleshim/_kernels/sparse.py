"""Sparse tensors, taken apart into dense ones.

`indices` has a row for each sparse axis and a column for each entry. `values` has a row for each
entry, followed by the dense axes. Gradients of any order come from the dense operators, and
no torch sparse tensor outlives a kernel.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import torch

from paddleshim._core.arguments import Ints
from paddleshim._core.kernel import kernel
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._kernels.graph import expand_ranges, reduce_rows
from paddleshim._kernels.higher_order import transformed

Entries = tuple[torch.Tensor, torch.Tensor]


def flat_keys(indices: torch.Tensor, sizes: Sequence[Any] | None = None) -> torch.Tensor:
    """The row-major position of each entry, among these sizes or else the least that hold all."""
    keys = indices.new_zeros(indices.shape[1], dtype=torch.int64)
    for axis, row in enumerate(indices.long() if len(keys) else ()):
        keys = keys * (row.max() + 1 if sizes is None else sizes[axis]) + row
    return keys


def from_keys(keys: torch.Tensor, sizes: Sequence[int]) -> torch.Tensor:
    """The inverse of `flat_keys`."""
    strides = [max(math.prod(sizes[axis + 1 :]), 1) for axis in range(len(sizes))]
    return torch.stack([keys // n % max(size, 1) for n, size in zip(strides, sizes, strict=True)])


def _distinct(indices: torch.Tensor) -> Entries:
    """The different positions in order, and which of them each entry is at."""
    keys, which = flat_keys(indices).unique(return_inverse=True)
    return indices.new_empty(len(indices), len(keys)).index_copy_(1, which, indices), which


def _coalesced(indices: torch.Tensor, values: torch.Tensor) -> Entries:
    distinct, which = _distinct(indices)
    return distinct, reduce_rows(values, which, distinct.shape[1], "SUM")


def _recounted(indices: Spec, values: Spec, *_: Any) -> tuple[Spec, Spec]:
    """The specs of another number of entries."""
    return indices.with_shape([indices.shape[0], None]), values.with_shape(
        [None, *values.shape[1:]]
    )


# Conversions


@kernel(infer=lambda x, sparse_dim: Spec((sparse_dim, UNKNOWN), torch.int64))
def sparse_nonzero(x: torch.Tensor, sparse_dim: int) -> torch.Tensor:
    """The indices along the leading axes at which not everything is zero."""
    present = x != 0
    if sparse_dim < x.ndim:
        present = present.flatten(sparse_dim).any(-1)
    return present.nonzero().T.contiguous()


@kernel(
    infer=lambda x, at: x.with_shape([at.shape[1], *x.shape[at.shape[0] :]]), integer_gradient=True
)
def sparse_gather(x: torch.Tensor, indices: torch.Tensor) -> torch.Tensor:
    """The values of a dense tensor at these indices."""
    return x.flatten(0, len(indices) - 1).index_select(0, flat_keys(indices, x.shape))


@kernel(
    infer=lambda indices, values, sizes: values.with_shape([*sizes, *values.shape[1:]]),
    integer_gradient=True,
)
def sparse_to_dense(indices: torch.Tensor, values: torch.Tensor, sizes: Ints) -> torch.Tensor:
    """The dense tensor, whose leading axes have these sizes. Of repeated entries, one stays."""
    blank = values.new_zeros(math.prod(sizes), *values.shape[1:])
    return blank.index_copy(0, flat_keys(indices, sizes), values).unflatten(0, sizes)


def _row_bounds_spec(indices: Spec, sizes: Any) -> Spec:
    known = None not in sizes[:-1]
    return indices.with_shape([math.prod(sizes[:-2]) * (sizes[-2] + 1) if known else None])


@kernel(infer=_row_bounds_spec)
def sparse_row_bounds(indices: torch.Tensor, sizes: Ints) -> torch.Tensor:
    """CSR's `crows`: where each row starts and the last ends, from zero in each matrix."""
    rows = flat_keys(indices[:-1], sizes)
    counts = reduce_rows(torch.ones_like(rows), rows, math.prod(sizes[:-1]), "SUM")
    ends = counts.view(sizes[:-1]).cumsum(-1)
    return torch.constant_pad_nd(ends, [1, 0]).flatten().to(indices.dtype)


@kernel(infer=lambda crows, cols, sizes: cols.with_shape([len(sizes), cols.shape[0]]))
def sparse_csr_indices(crows: torch.Tensor, cols: torch.Tensor, sizes: Ints) -> torch.Tensor:
    """The indices of the entries of CSR matrices."""
    bounds = crows.long().view(-1, sizes[-2] + 1)
    counts = bounds.diff().flatten()
    if bounds[:, 0].any() or (counts < 0).any() or counts.sum() != len(cols):
        raise ValueError(
            "(InvalidArgument) crows must start at 0 for each matrix, never fall within one, "
            f"and count the {len(cols)} entries"
        )
    rows = from_keys(torch.repeat_interleave(counts), sizes[:-1])
    return torch.cat([rows.to(cols.dtype), cols[None]])


@kernel(infer=_recounted, integer_gradient=True)
def sparse_coalesce(indices: torch.Tensor, values: torch.Tensor) -> Entries:
    """One entry for each position, in order."""
    return _coalesced(indices, values)


@kernel(infer=lambda indices, values, at: values.with_shape([at.shape[1], *values.shape[1:]]))
def sparse_look_up(indices: torch.Tensor, values: torch.Tensor, at: torch.Tensor) -> torch.Tensor:
    """The values at other indices. With the same indices, repeats keep their own."""
    at = at.to(indices.dtype)
    if torch.equal(indices, at):
        return values.clone()
    distinct, which = _distinct(torch.cat([indices, at], 1))
    own, wanted = which.split([len(values), at.shape[1]])
    return reduce_rows(values, own, distinct.shape[1], "SUM").index_select(0, wanted)


def _spread_spec(indices: Spec, values: Spec) -> tuple[Spec, Spec]:
    return indices.with_shape([indices.shape[0] + values.ndim - 1, None]), values.with_shape([None])


@kernel(infer=_spread_spec, integer_gradient=True)
def sparse_spread(indices: torch.Tensor, values: torch.Tensor) -> Entries:
    """An entry for each element of the dense axes."""
    places = from_keys(torch.arange(values.numel(), device=values.device), values.shape)
    return torch.cat([indices[:, places[0]], places[1:].to(indices.dtype)]), values.flatten()


@kernel(infer=lambda indices, old, new: indices.with_shape([len(new), indices.shape[1]]))
def sparse_reshape(indices: torch.Tensor, old: Ints, new: Ints) -> torch.Tensor:
    """The indices of the same row-major positions among other sizes."""
    return from_keys(flat_keys(indices, old), new).to(indices.dtype)


@kernel(infer=_recounted, integer_gradient=True)
def sparse_slice(
    indices: torch.Tensor, values: torch.Tensor, axis: int, start: int, end: int
) -> Entries:
    """The entries in a range of a sparse axis, counted from its start."""
    kept = ((start <= indices[axis]) & (indices[axis] < end)).nonzero().flatten()
    moved = indices.index_select(1, kept)
    moved[axis] -= start
    return moved, values.index_select(0, kept)


# Arithmetic


def _aligned_spec(x_indices: Spec, x: Spec, y_indices: Spec, y: Spec, *_: Any) -> tuple[Spec, ...]:
    return *_recounted(x_indices, x), _recounted(y_indices, y)[1]


@kernel(infer=_aligned_spec, integer_gradient=True)
def sparse_align(
    x_indices: torch.Tensor, x: torch.Tensor, y_indices: torch.Tensor, y: torch.Tensor, linear: bool
) -> tuple[torch.Tensor, ...]:
    """The positions that either operand has, and the values of each there.

    For a `linear` operation, operands with the same indices keep their order and their repeats.
    """
    y_indices = y_indices.to(x_indices.dtype)
    if linear and torch.equal(x_indices, y_indices):
        return x_indices.clone(), x.view_as(x), y.view_as(y)
    indices, which = _distinct(torch.cat([x_indices, y_indices], 1))
    pairs = zip((x, y), which.split([len(x), len(y)]), strict=True)
    return indices, *(reduce_rows(values, at, indices.shape[1], "SUM") for values, at in pairs)


@kernel(infer=lambda indices, values, axis: values.bare())
def sparse_softmax(indices: torch.Tensor, values: torch.Tensor, axis: int) -> torch.Tensor:
    """The softmax of the entries along a sparse axis."""
    lines, which = _distinct(torch.cat([indices[:axis], indices[axis + 1 :]]))
    count = lines.shape[1]
    powers = (values - reduce_rows(values.detach(), which, count, "MAX")[which]).exp()
    return powers / reduce_rows(powers, which, count, "SUM").index_select(0, which)


def _inner_keys(indices: torch.Tensor, sizes: Sequence[int]) -> torch.Tensor:
    """The batch and the column of each entry, as one number."""
    return flat_keys(torch.cat([indices[:-2], indices[-1:]]), [*sizes[:-2], sizes[-1]])


@kernel(infer=lambda indices, values, sizes, y: y.with_shape([*sizes[:-1], y.shape[-1]]))
def sparse_times_dense(
    indices: torch.Tensor, values: torch.Tensor, sizes: Ints, y: torch.Tensor
) -> torch.Tensor:
    """The product of sparse and dense matrices. A batch is taken as one block-diagonal matrix."""
    rows, columns = flat_keys(indices[:-1], sizes), _inner_keys(indices, sizes)
    height, y = math.prod(sizes[:-1]), y.flatten(0, -2)
    # Torch's own product needs no row for each entry, but its gradient for `values` is dense.
    if values.requires_grad or transformed() or y.dtype not in (torch.float32, torch.float64):
        product = reduce_rows(values[:, None] * y.index_select(0, columns), rows, height, "SUM")
    else:
        places, shape = torch.stack([rows, columns]), (height, len(y))
        matrix = torch.sparse_coo_tensor(
            places, values, shape, device=y.device, check_invariants=False
        )
        product = torch.sparse.mm(matrix, y)
    return product.unflatten(0, sizes[:-1])


@kernel(infer=_recounted)
def sparse_times_sparse(
    x_indices: torch.Tensor, x: torch.Tensor, sizes: Ints, y_indices: torch.Tensor, y: torch.Tensor
) -> Entries:
    """The product of sparse matrices, of which the first has these sizes."""
    rows, order = flat_keys(y_indices[:-1], [*sizes[:-2], sizes[-1]]).sort()
    columns = _inner_keys(x_indices, sizes)
    starts, ends = (torch.searchsorted(rows, columns, right=right) for right in (False, True))
    left, places = expand_ranges(starts, ends - starts)
    right = order[places]
    indices = torch.cat([x_indices[:-1, left], y_indices[-1:, right].to(x_indices.dtype)])
    return _coalesced(indices, x.index_select(0, left) * y.index_select(0, right))
