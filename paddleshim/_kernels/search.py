"""Operators that find, select and order elements."""

from __future__ import annotations

import math
from typing import Any

import torch

from paddleshim._core import promotion
from paddleshim._core.arguments import DType, Int, Operand, Tensors
from paddleshim._core.dtype import default_dtype, dtype_name
from paddleshim._core.errors import ShapeMismatchError
from paddleshim._core.kernel import kernel
from paddleshim._core.spec import UNKNOWN, Spec, broadcast
from paddleshim._kernels.axes import positive_axis, unknown
from paddleshim._kernels.higher_order import just_runs
from paddleshim._kernels.joining import MixedDtypeError

#: The default dtype of indices, spelt as in Paddle's signatures.
INT64: Any = "int64"


def check_index_dtype(dtype: torch.dtype) -> None:
    """Refuse a dtype that indices cannot have."""
    if dtype not in (torch.int32, torch.int64):
        raise MixedDtypeError(f"indices are int32 or int64, but the dtype is {dtype_name(dtype)}")


def _nan_as(x: torch.Tensor, number: float) -> torch.Tensor:
    """Paddle's searches pass over NaN, where torch's pick it."""
    return x.detach().nan_to_num(number, math.inf, -math.inf) if x.is_floating_point() else x


def _check_mask(mask: torch.Tensor | Spec) -> None:
    if mask.dtype is not torch.bool:
        raise MixedDtypeError(
            f"(InvalidArgument) a condition must be bool, not {dtype_name(mask.dtype)}"
        )


@kernel(elementwise=True, primitive="select_p")
def where(condition: torch.Tensor, x: Operand, y: Operand) -> torch.Tensor:
    """`x` where `condition` holds, and `y` elsewhere."""
    _check_mask(condition)
    if isinstance(x, torch.Tensor) and isinstance(y, torch.Tensor):
        if x.dtype is not y.dtype:
            left, right = (Spec(tuple(t.shape), t.dtype) for t in (x, y))
            dtype = promotion.promoted("where", left, right, widens=True)
            x, y = x.to(dtype), y.to(dtype)
    elif isinstance(x, float) or isinstance(y, float):  # it counts as a tensor of the default dtype
        dtype = default_dtype()
        for operand in (x, y):
            if isinstance(operand, torch.Tensor):
                dtype = torch.promote_types(dtype, operand.dtype)
        x, y = (
            v.to(dtype) if isinstance(v, torch.Tensor) else condition.new_full((), v, dtype=dtype)
            for v in (x, y)
        )
    return torch.where(condition, x, y)


@kernel(infer=lambda x: Spec((UNKNOWN, x.ndim), torch.int64))
def nonzero(x: torch.Tensor) -> torch.Tensor:
    """The coordinates of the nonzero elements, one row for each."""
    return torch.nonzero(x).contiguous()


@kernel(infer=lambda x: (unknown(1, torch.int64),) * (x.ndim or 1))
def nonzero_by_axis(x: torch.Tensor) -> tuple[torch.Tensor, ...]:
    """The coordinates of the nonzero elements, one tensor for each axis."""
    return torch.nonzero(x, as_tuple=True)


def _masked_select_spec(x: Spec, mask: Spec) -> Spec:
    _check_mask(mask)
    broadcast(x.shape, mask.shape)
    return unknown(1, x.dtype)


@kernel(infer=_masked_select_spec, integer_gradient=True)
def masked_select(x: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    """The elements of `x` where `mask` holds, in one axis."""
    return torch.masked_select(x, mask)


def _multiplex_spec(inputs: list[Spec], index: Spec) -> Spec:
    if len(inputs) < 2:
        raise ValueError("(InvalidArgument) multiplex needs at least two tensors")
    check_index_dtype(index.dtype)
    return inputs[0].with_shape([index.shape[0], *inputs[0].shape[1:]])


@kernel(infer=_multiplex_spec)
def multiplex(inputs: Tensors, index: torch.Tensor) -> torch.Tensor:
    """Row `i` comes from `inputs[index[i]]`."""
    stacked = torch.stack(list(inputs))
    if len(inputs) < 2 or index.shape != (stacked.shape[1], 1):
        raise ValueError("(InvalidArgument) multiplex needs two tensors or more, and [rows, 1] ids")
    chosen = index.long().reshape(1, -1, *[1] * (stacked.ndim - 2))
    return stacked.gather(0, chosen.expand(1, *stacked.shape[1:]))[0]


@kernel
def argmax(
    x: torch.Tensor, axis: Int | None = None, keepdim: bool = False, dtype: DType = INT64
) -> torch.Tensor:
    """The index of the first largest element, along `axis` or in the flattened tensor."""
    check_index_dtype(dtype)
    return torch.argmax(_nan_as(x, -math.inf), axis, keepdim).to(dtype)


@kernel
def argmin(
    x: torch.Tensor, axis: Int | None = None, keepdim: bool = False, dtype: DType = INT64
) -> torch.Tensor:
    """The index of the first smallest element, along `axis` or in the flattened tensor."""
    check_index_dtype(dtype)
    return torch.argmin(_nan_as(x, math.inf), axis, keepdim).to(dtype)


@kernel
def argsort(
    x: torch.Tensor, axis: int = -1, descending: bool = False, stable: bool = False
) -> tuple[torch.Tensor, torch.Tensor]:
    """The sorted values and their indices.

    Equal elements keep their order if `stable`, on a GPU, and in very short or very long rows.
    """
    values, indices = torch.sort(x, stable=True, dim=axis, descending=bool(descending))
    if stable or not (x.ndim and x.shape[axis] in _UNSTABLE_SIZES and x.is_cpu and just_runs(x)):
        return values, indices
    rows = values.detach().movedim(axis, -1)
    if (rises := rows[..., 1:] != rows[..., :-1]).all():
        return values, indices
    indices = _with_ties_as_in_paddle(indices.movedim(axis, -1), rises).movedim(-1, axis)
    return x.gather(axis, indices.contiguous()), indices.contiguous()


#: Paddle's CPU kernel is C++'s `std::sort`, which is stable up to 16 elements. Models come to
#: depend on its order, as when one sorts its queries by a mask. For long rows that costs too much.
_UNSTABLE_SIZES = range(17, 4097)


def _with_ties_as_in_paddle(order: torch.Tensor, rises: torch.Tensor) -> torch.Tensor:
    """Sort the elements' ranks with `std::sort`, which SciPy applies to a sparse matrix's rows."""
    from scipy.sparse import csr_matrix

    size = order.shape[-1]
    ranks = torch.nn.functional.pad(rises.cumsum(-1), (1, 0))
    ranks = torch.empty_like(ranks).scatter_(-1, order, ranks).flatten()
    positions = torch.arange(len(ranks), device="cpu") % size
    matrix = csr_matrix((positions.numpy(), ranks.numpy(), range(0, len(ranks) + 1, size)))
    matrix.has_sorted_indices = False
    matrix.sort_indices()
    return torch.from_numpy(matrix.data).reshape(order.shape)


def _check_k(k: int | None, size: int) -> None:
    if k is not None and (k < 1 or (0 < size < k)):
        raise ValueError(f"(InvalidArgument) k must be from 1 to the size {size}, but it is {k}")


def _topk_spec(x: Spec, k: int | None, axis: int, *_: Any) -> tuple[Spec, Spec]:
    axis = positive_axis(axis, x.ndim or 1)
    _check_k(k, x.shape[axis] if x.ndim else 1)
    values = x.with_shape([k if one == axis else size for one, size in enumerate(x.shape)])
    return values, Spec(values.shape, torch.int64)


@kernel(infer=_topk_spec)
def topk(
    x: torch.Tensor, k: Int, axis: int = -1, largest: bool = True, sorted: bool = True
) -> tuple[torch.Tensor, torch.Tensor]:
    """The `k` largest or smallest values along `axis`, and their indices."""
    _check_k(k, x.size(axis) if x.ndim else 1)
    if x.ndim and not x.size(axis):  # Paddle's answer, where there is nothing to choose from
        places = torch.zeros_like(x.sum(axis, True), dtype=torch.int64).repeat_interleave(k, axis)
        return (x.sum(axis, True) * torch.nan).to(x.dtype).repeat_interleave(k, axis), places
    return torch.topk(x, k, axis, bool(largest), bool(sorted))


@kernel(refuses="bytes")
def kthvalue(
    x: torch.Tensor, k: int, axis: int = -1, keepdim: bool = False
) -> tuple[torch.Tensor, torch.Tensor]:
    """The `k`th smallest value along `axis`, counting from 1, and its index."""
    _check_k(k, x.size(axis) if x.ndim else 1)
    smallest = torch.topk(x, k, axis, largest=False)  # it breaks ties as Paddle does
    if x.ndim == 0:
        return smallest
    values, indices = (t.narrow(axis, k - 1, 1).contiguous() for t in smallest)
    return (values, indices) if keepdim else (values.squeeze(axis), indices.squeeze(axis))


@kernel(refuses="bytes")
def mode(
    x: torch.Tensor, axis: int = -1, keepdim: bool = False
) -> tuple[torch.Tensor, torch.Tensor]:
    """The smallest of the most frequent values along `axis`, and the last index that has it."""
    values = torch.mode(x.detach(), axis, keepdim=True).values
    size = x.size(axis) if x.ndim else 1
    indices = size - 1 - (x == values).flip(axis).byte().argmax(axis, keepdim=True)
    values = x.gather(axis, indices)
    return (values, indices) if keepdim else (values.squeeze(axis), indices.squeeze(axis))


@kernel(refuses="bytes")
def searchsorted(
    sorted_sequence: torch.Tensor,
    values: torch.Tensor,
    out_int32: bool = False,
    right: bool = False,
    sorter: torch.Tensor | None = None,
) -> torch.Tensor:
    """Where each of `values` would go in the last axis of `sorted_sequence`."""
    if sorted_sequence.ndim > 1 and sorted_sequence.shape[:-1] != values.shape[:-1]:
        raise ShapeMismatchError(
            f"(InvalidArgument) the sequences {list(sorted_sequence.shape)} and the values "
            f"{list(values.shape)} may differ only in their last size"
        )
    if out_int32 and sorted_sequence.ndim and sorted_sequence.size(-1) >= 2**31 - 1:
        raise ShapeMismatchError("(InvalidArgument) the sequence is too long for out_int32=True")
    if sorter is not None:
        sorted_sequence = sorted_sequence.gather(-1, sorter.long())
    return torch.searchsorted(
        sorted_sequence.contiguous(), values.contiguous(), out_int32=out_int32, right=right
    )


def _distinct_spec(x: Spec, *options: Any) -> tuple[Spec, ...]:
    *wanted, axis, dtype = options
    check_index_dtype(dtype)
    values = unknown(1, x.dtype)
    if axis is not None:
        axis = positive_axis(axis, x.ndim or 1)
        values = x.with_shape([None if one == axis else n for one, n in enumerate(x.shape or [1])])
    return values, *(unknown(1, dtype) for one in wanted if one)


def _along(x: torch.Tensor, axis: int | None) -> tuple[torch.Tensor, int | None]:
    """Torch is much faster without an axis, which makes no difference to a vector."""
    if axis is not None:
        axis = positive_axis(axis, x.ndim or 1)
    return (x.detach().flatten(), None) if axis is None or x.ndim < 2 else (x.detach(), axis)


def _nothing_distinct(x: torch.Tensor, dtype: torch.dtype, *wanted: bool) -> tuple[Any, ...]:
    """A tensor without elements keeps its shape, as in Paddle."""
    return x.detach().clone(), *(x.new_empty(0, dtype=dtype) for one in wanted if one)


@kernel(infer=_distinct_spec)
def unique(
    x: torch.Tensor,
    return_index: bool,
    return_inverse: bool,
    return_counts: bool,
    axis: int | None,
    dtype: DType,
) -> tuple[torch.Tensor, ...]:
    """The distinct elements or slices in order, then each further result that is asked for."""
    check_index_dtype(dtype)
    if not x.numel():
        return _nothing_distinct(x, dtype, return_index, return_inverse, return_counts)
    x, axis = _along(x, axis)
    values, inverse, counts = torch.unique(x, return_inverse=True, return_counts=True, dim=axis)
    extras = [inverse] * bool(return_inverse) + [counts] * bool(return_counts)
    if return_index:
        positions = torch.arange(len(inverse), device=x.device)
        extras.insert(0, counts.scatter_reduce(0, inverse, positions, "amin", include_self=False))
    return values, *(extra.to(dtype) for extra in extras)


@kernel(infer=_distinct_spec)
def unique_consecutive(
    x: torch.Tensor, return_inverse: bool, return_counts: bool, axis: int | None, dtype: DType
) -> tuple[torch.Tensor, ...]:
    """The first of each run of equal elements or slices, then each result that is asked for."""
    check_index_dtype(dtype)
    if not x.numel():
        return _nothing_distinct(x, dtype, return_inverse, return_counts)
    x, axis = _along(x, axis)
    values, inverse, counts = torch.unique_consecutive(x, True, True, axis)
    extras = [inverse] * bool(return_inverse) + [counts] * bool(return_counts)
    return values, *(extra.to(dtype) for extra in extras)
