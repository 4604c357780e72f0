"""Operators that give a copy of a tensor with the elements at some indices changed."""

from __future__ import annotations

import math
from typing import Any

import torch

from paddleshim._core.arguments import Int, Operand, Scalar, Tensors
from paddleshim._core.errors import check_choice
from paddleshim._core.kernel import kernel
from paddleshim._core.spec import Spec
from paddleshim._kernels.axes import AssertedError, positive_axis
from paddleshim._kernels.creation import representable
from paddleshim._kernels.gather import (
    check_fits,
    check_index,
    check_same_rank,
    check_vector,
    from_front,
)
from paddleshim._kernels.indexing import untouched, write
from paddleshim._kernels.torch_private import forward_mode_active

_REDUCTIONS = {
    "assign": None,
    "add": "sum",
    "mul": "prod",
    "multiply": "prod",
    "mean": "mean",
    "amax": "amax",
    "amin": "amin",
}


def _unchanged(x: Spec, *_: Any) -> Spec:
    return x.bare()


def _indexed(x: Spec, index: Spec, *_: Any) -> Spec:
    check_index(index)
    return x.bare()


def _like(x: torch.Tensor, value: Any) -> torch.Tensor:
    """A tensor or number in the dtype of `x`."""
    if isinstance(value, torch.Tensor):
        return value.to(x.dtype)
    return x.new_full((), representable(value, x.dtype))


@kernel(infer=_indexed, amp="always_black")
def scatter(
    x: torch.Tensor, index: torch.Tensor, updates: torch.Tensor, overwrite: bool = True
) -> torch.Tensor:
    """Replace rows. A row named twice gets its last update, or without `overwrite` their sum."""
    if not (x.numel() and index.numel()):
        return untouched(x, updates)
    check_vector(index)
    rows = from_front(index.reshape(-1), len(x))
    if index.ndim == 0 and updates.ndim < x.ndim:
        updates = updates.unsqueeze(0)
    if updates.ndim != x.ndim or updates.shape[1:] != x.shape[1:] or len(updates) < len(rows):
        raise ValueError(
            f"(InvalidArgument) the updates {list(updates.shape)} must have a row for each of "
            f"{len(rows)} indices, shaped as the rows of {list(x.shape)}"
        )
    updates = updates[: len(rows)]
    if not overwrite:
        return x.index_fill(0, rows, 0).index_add(0, rows, updates)
    # Unlike index_copy, this writes in order however many threads there are.
    return x.scatter(0, rows.view(-1, *[1] * (x.ndim - 1)).expand(updates.shape), updates)


def _scatter_nd_spec(x: Any, index: Any, updates: Any) -> Any:
    check_index(index)
    if x.dtype is not updates.dtype:
        raise TypeError("x and updates must have one dtype")
    wanted = Spec((*index.shape[:-1], *x.shape[index.shape[-1] :]), x.dtype)
    if index.shape[-1] > x.ndim or not (index.shape[-1] < 0 or wanted.admits(updates.shape)):
        raise ValueError(
            f"(InvalidArgument) the index {list(index.shape)} into {list(x.shape)} needs updates "
            f"of shape {list(wanted.shape)}, not {list(updates.shape)}"
        )
    return Spec(tuple(x.shape), x.dtype)


@kernel(infer=_scatter_nd_spec)
def scatter_nd_add(x: torch.Tensor, index: torch.Tensor, updates: torch.Tensor) -> torch.Tensor:
    """Add to the slices at the coordinates along the last axis of `index`."""
    if not x.numel():
        return untouched(x, updates)
    _scatter_nd_spec(x, index, updates)
    if index.shape[-1] == 0:
        return x + updates.reshape(math.prod(index.shape[:-1]), *x.shape).sum(0, dtype=x.dtype)
    return x.index_put(index.unbind(-1), updates, accumulate=True)


def _only_last(
    arr: torch.Tensor, indices: torch.Tensor, values: torch.Tensor, axis: int
) -> torch.Tensor:
    """The values, with no gradient for those that a later one overwrites."""
    order = torch.arange(indices.numel(), device=arr.device).view(indices.shape)
    last = order.new_zeros(arr.shape).scatter(axis, indices, order).gather(axis, indices)
    return torch.where(last == order, values, values.detach())


@kernel(infer=_indexed)
def put_along_axis(
    arr: torch.Tensor,
    indices: torch.Tensor,
    values: Operand,
    axis: int,
    reduce: str = "assign",
    include_self: bool = True,
    broadcast: bool = True,
) -> torch.Tensor:
    """Assign, or combine by `reduce`, the values where `take_along_axis` would read."""
    check_choice("reduce", reduce, _REDUCTIONS)
    check_same_rank(arr, indices)
    axis = positive_axis(axis, arr.ndim or 1)
    indices, values = from_front(indices, arr.size(axis) if arr.ndim else 1), _like(arr, values)
    if broadcast and all(n >= m for n, m in zip(arr.shape, indices.shape, strict=True)):
        indices = indices.expand([-1 if i == axis else n for i, n in enumerate(arr.shape)])
    check_fits(arr, indices, axis)
    if broadcast or values.ndim == 0:
        values = values.expand(indices.shape)
    else:
        check_same_rank(values, indices)
        check_fits(values, indices, None)
        values = values[tuple(map(slice, indices.shape))]
    if reduce == "add" and include_self:
        return arr.scatter_add(axis, indices, values)
    if reduction := _REDUCTIONS[reduce]:
        if reduction == "prod" and forward_mode_active():  # torch would give zeros
            raise NotImplementedError(
                "a scatter that multiplies has no forward derivative here; use func.jacrev"
            )
        return arr.scatter_reduce(axis, indices, values, reduction, include_self=include_self)
    if values.requires_grad:
        values = _only_last(arr, indices, values, axis)
    return arr.scatter(axis, indices, values)


@kernel(infer=_indexed, primitive="scatter_add_p")
def index_add(
    x: torch.Tensor, index: torch.Tensor, axis: Int, value: torch.Tensor, alpha: Scalar = 1
) -> torch.Tensor:
    """Add `alpha` times the slices of `value` to those along `axis` at a vector of indices."""
    if not x.numel():
        return untouched(x, value)
    return x.index_add(axis, from_front(index, x.size(axis)), value, alpha=alpha)


@kernel(infer=_indexed)
def index_fill(x: torch.Tensor, index: torch.Tensor, axis: int, value: Operand) -> torch.Tensor:
    """Fill the slices along `axis` at a vector of indices with one value."""
    check_index(index)
    if not x.numel():
        return x.clone()
    before = [slice(None)] * positive_axis(axis, x.ndim)
    return write(x.clone(memory_format=torch.contiguous_format), (*before, index), value)


@kernel(infer=_unchanged)
def index_put(
    x: torch.Tensor, indices: Tensors, value: torch.Tensor, accumulate: bool = False
) -> torch.Tensor:
    """`x[indices] = value`, or with `accumulate` the sum of `x` and every value for a place."""
    for index in indices:
        if index.dtype is not torch.bool:
            check_index(index)
    if not x.numel():
        return untouched(x, value)
    return x.index_put(tuple(indices), value, accumulate)


@kernel(elementwise=True)
def masked_fill(x: torch.Tensor, mask: torch.Tensor, value: Operand) -> torch.Tensor:
    """`value` where `mask` holds, and `x` elsewhere. All three are broadcast."""
    if isinstance(value, torch.Tensor):
        return torch.where(mask.bool(), value.to(x.dtype), x)
    return x.masked_fill(mask.bool(), representable(value, x.dtype))


def _masked_scatter_spec(x: Any, mask: Any, value: Any) -> Spec:
    if value.dtype is not x.dtype or mask.dtype is not torch.bool:
        raise AssertedError("x and value must have one dtype, and the mask must be bool")
    return Spec(tuple(x.shape), x.dtype)


@kernel(infer=_masked_scatter_spec)
def masked_scatter(x: torch.Tensor, mask: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
    """The elements of `value` in order where `mask` holds, and `x` elsewhere."""
    _masked_scatter_spec(x, mask, value)
    return x.masked_scatter(mask, value)
