"""Operators that reduce axes away. No axis, or an empty list of them, means all."""

from __future__ import annotations

import math

import torch

from paddleshim._core.arguments import DType, Ints, Scalar
from paddleshim._core.dtype import differentiable
from paddleshim._core.kernel import KERNELS, kernel
from paddleshim._core.versions import release
from paddleshim._kernels.axes import listed, positive_axis

_cast = KERNELS["cast"].function
_NARROW_INTEGERS = frozenset({torch.uint8, torch.int8, torch.int16})


def reduced_axes(x: torch.Tensor, axis: Ints) -> list[int]:
    """The axes to reduce, counted from the front and in order. A 0-D tensor has none."""
    if axis is None or axis == []:
        return list(range(x.ndim))
    axes = sorted(positive_axis(one, x.ndim or 1) for one in listed(axis))
    if len(set(axes)) < len(axes):
        raise ValueError(f"(InvalidArgument) an axis appears twice in {axis}")
    return axes if x.ndim else []


def count(x: torch.Tensor, axes: list[int]) -> int:
    """How many elements go into each result."""
    return math.prod(x.shape[axis] for axis in axes)


def gather_axes(x: torch.Tensor, axis: Ints, keepdim: bool) -> tuple[torch.Tensor, list[int]]:
    """`x` with the reduced axes merged into a last one, and the shape of the result."""
    axes = reduced_axes(x, axis)
    others = [one for one in range(x.ndim) if one not in axes]
    kept = [x.shape[one] for one in others]
    shape = [1 if one in axes else size for one, size in enumerate(x.shape)] if keepdim else kept
    return x.permute([*others, *axes]).reshape([*kept, count(x, axes)]), shape


def converted(x: torch.Tensor, dtype: torch.dtype | None) -> torch.Tensor:
    """`x` in `dtype`, if one is given."""
    return x if dtype is None or dtype is x.dtype else _cast(x, dtype)


@kernel(
    linear=True, integer_gradient=True, amp="black", shards="reduction", primitive="reduce_sum_p"
)
def sum(
    x: torch.Tensor, axis: Ints = None, dtype: DType | None = None, keepdim: bool = False
) -> torch.Tensor:
    """The sum. Booleans and int32 give int64. Narrower integers wrap around, as in Paddle."""
    if dtype is None and x.dtype in _NARROW_INTEGERS:
        dtype = x.dtype
    if dtype is None:
        return torch.sum(x) if axis is None and not keepdim else torch.sum(x, axis, keepdim)
    return torch.sum(converted(x, dtype), axis, keepdim, dtype=dtype)


@kernel(linear=True, integer_gradient=True, amp="black", shards="mean")
def mean(x: torch.Tensor, axis: Ints = None, keepdim: bool = False) -> torch.Tensor:
    """The mean, in the dtype of `x`: that of integers is truncated."""
    if differentiable(x.dtype):
        return torch.mean(x) if axis is None and not keepdim else torch.mean(x, axis, keepdim)
    if x.dtype is torch.bool:
        return torch.any(x, reduced_axes(x, axis), keepdim)
    number = count(x, reduced_axes(x, axis)) or 1
    return torch.div(torch.sum(x, axis, keepdim), number, rounding_mode="trunc").to(x.dtype)


@kernel(integer_gradient=True, amp="black", refuses="bytes", shards="reduction")
def prod(
    x: torch.Tensor, axis: Ints = None, keepdim: bool = False, dtype: DType | None = None
) -> torch.Tensor:
    """The product, in the dtype of `x`."""
    rows, shape = gather_axes(converted(x, dtype), axis, keepdim)
    return torch.prod(rows, -1, dtype=rows.dtype).reshape(shape)


@kernel(integer_gradient=True, shards="reduction")
def amax(x: torch.Tensor, axis: Ints = None, keepdim: bool = False) -> torch.Tensor:
    """The largest element. Ties share the gradient."""
    return torch.amax(x, () if axis is None else axis, keepdim)


@kernel(integer_gradient=True, shards="reduction")
def amin(x: torch.Tensor, axis: Ints = None, keepdim: bool = False) -> torch.Tensor:
    """The smallest element. Ties share the gradient."""
    return torch.amin(x, () if axis is None else axis, keepdim)


def _extreme(name: str, x: torch.Tensor, axis: Ints, keepdim: bool) -> torch.Tensor:
    reduce = KERNELS[name].function
    y: torch.Tensor = reduce(x, axis, keepdim)
    if release.shares_ties or not y.requires_grad:
        return y
    tied = x == reduce(x.detach(), axis, True)
    changes = torch.where(tied, x, 0)
    changes.detach().zero_()  # unseen by autograd; `x - x.detach()` would make infinities NaN
    return y.detach() + changes.sum(reduced_axes(x, axis), keepdim)


@kernel(integer_gradient=True, shards="reduction")
def max(x: torch.Tensor, axis: Ints = None, keepdim: bool = False) -> torch.Tensor:
    """The largest element. Ties share the gradient; before Paddle 3, each had all of it."""
    return _extreme("amax", x, axis, keepdim)


@kernel(integer_gradient=True, shards="reduction")
def min(x: torch.Tensor, axis: Ints = None, keepdim: bool = False) -> torch.Tensor:
    """The smallest element. Ties share the gradient; before Paddle 3, each had all of it."""
    return _extreme("amin", x, axis, keepdim)


@kernel(shards="reduction")
def all(x: torch.Tensor, axis: Ints = None, keepdim: bool = False) -> torch.Tensor:
    """Whether every element is nonzero."""
    return torch.all(x.bool(), reduced_axes(x, axis), keepdim)


@kernel(shards="reduction")
def any(x: torch.Tensor, axis: Ints = None, keepdim: bool = False) -> torch.Tensor:
    """Whether some element is nonzero."""
    return torch.any(x.bool(), reduced_axes(x, axis), keepdim)


@kernel(amp="reduction", refuses="bool", shards="reduction")
def logsumexp(x: torch.Tensor, axis: Ints = None, keepdim: bool = False) -> torch.Tensor:
    """`log(sum(exp(x)))`, without overflow."""
    return torch.logsumexp(x, reduced_axes(x, axis) or 0, keepdim)


@kernel
def count_nonzero(x: torch.Tensor, axis: Ints = None, keepdim: bool = False) -> torch.Tensor:
    """How many elements are not zero."""
    return torch.sum(x != 0, axis, keepdim)


@kernel(amp="reduction")
def nansum(
    x: torch.Tensor, axis: Ints = None, dtype: DType | None = None, keepdim: bool = False
) -> torch.Tensor:
    """The sum of the elements that are not NaN."""
    return torch.sum(converted(x.masked_fill(x.isnan(), 0), dtype), axis, keepdim, dtype=dtype)


@kernel(amp="reduction", refuses="integers")
def nanmean(x: torch.Tensor, axis: Ints = None, keepdim: bool = False) -> torch.Tensor:
    """The mean of the elements that are not NaN."""
    missing = x.isnan()
    return torch.sum(x.masked_fill(missing, 0), axis, keepdim) / torch.sum(~missing, axis, keepdim)


@kernel(amp="reduction", refuses="integers", shards="reduction")
def var(
    x: torch.Tensor, axis: Ints = None, keepdim: bool = False, correction: Scalar = 1
) -> torch.Tensor:
    """The sum of squared deviations, divided by their number less `correction`.

    For integers, the mean and the result are truncated.
    """
    if not differentiable(x.dtype):
        axes = reduced_axes(x, axis)
        deviations = x - mean.kernel.function(x, axes, True)  # type: ignore[attr-defined]
        squares = deviations.square().sum(axes, keepdim)
        return (squares / (count(x, axes) - correction)).to(x.dtype)
    return torch.var(x, reduced_axes(x, axis) or None, correction=correction, keepdim=keepdim)


@kernel
def reduce_as(x: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
    """Sum `x` to the shape of `target`: the reverse of broadcasting."""
    return x.unsqueeze(0).sum_to_size(target.shape).clone()
