"""Running totals, differences and integrals along an axis. No axis means the flattened tensor."""

from __future__ import annotations

import torch

from paddleshim._core.arguments import DType, Int, Operand
from paddleshim._core.kernel import kernel
from paddleshim._kernels.elementwise import check_floats
from paddleshim._kernels.reduction import converted
from paddleshim._kernels.search import INT64, check_index_dtype


def _along(x: torch.Tensor, axis: int | None) -> tuple[torch.Tensor, int]:
    return (x.flatten(), 0) if axis is None else (x, axis)


@kernel(integer_gradient=True, amp="black")
def cumsum(
    x: torch.Tensor,
    axis: Int | None = None,
    dtype: DType | None = None,
    exclusive: bool = False,
    reverse: bool = False,
) -> torch.Tensor:
    """The running sum: from the end if `reverse`, and without the element itself if `exclusive`."""
    x, axis = _along(converted(x, dtype), axis)
    if reverse:
        x = x.flip(axis)
    if exclusive and x.numel():
        x = x.roll(1, axis) if x.ndim else x
        x = x.index_fill(axis, x.new_zeros(1, dtype=torch.int64), 0)
    sums = torch.cumsum(x, axis, dtype=dtype)
    return sums.flip(axis) if reverse else sums


@kernel(amp="black", refuses="bytes")
def cumprod(x: torch.Tensor, dim: int | None = None, dtype: DType | None = None) -> torch.Tensor:
    """The running product, in the dtype of `x`."""
    x, dim = _along(converted(x, dtype), dim)
    return torch.cumprod(x, dim, dtype=x.dtype)


@kernel(refuses="bool")
def logcumsumexp(
    x: torch.Tensor, axis: int | None = None, dtype: DType | None = None
) -> torch.Tensor:
    """`log(cumsum(exp(x)))`, without overflow."""
    x, axis = _along(converted(x, dtype), axis)
    return torch.logcumsumexp(x if x.is_floating_point() or x.is_complex() else x.float(), axis)


@kernel(refuses="bytes")
def cummax(
    x: torch.Tensor, axis: int | None = None, dtype: DType = INT64
) -> tuple[torch.Tensor, torch.Tensor]:
    """The running maximum, and the latest index that has it, in `dtype`."""
    check_index_dtype(dtype)
    values, indices = torch.cummax(*_along(x, axis))
    return values, indices.to(dtype)


@kernel(refuses="bytes")
def cummin(
    x: torch.Tensor, axis: int | None = None, dtype: DType = INT64
) -> tuple[torch.Tensor, torch.Tensor]:
    """The running minimum, and the latest index that has it, in `dtype`."""
    check_index_dtype(dtype)
    values, indices = torch.cummin(*_along(x, axis))
    return values, indices.to(dtype)


@kernel
def diff(
    x: torch.Tensor,
    n: int = 1,
    axis: int = -1,
    prepend: torch.Tensor | None = None,
    append: torch.Tensor | None = None,
) -> torch.Tensor:
    """The `n`th difference of neighbours, after joining `prepend` and `append` to `x`."""
    if n < 1:
        raise ValueError(f"(InvalidArgument) diff: n must be at least 1, but received {n}")
    return torch.diff(x, n, axis, prepend, append)


def _trapezoids(y: torch.Tensor, x: torch.Tensor | None, dx: Operand, axis: int) -> torch.Tensor:
    """The area under each interval."""
    check_floats(y, y if x is None else x)
    if x is not None and dx is not None:
        raise ValueError("give the sample points x or their spacing dx, not both")
    if isinstance(dx, torch.Tensor) and dx.numel() != 1:
        raise ValueError(f"dx must be one number, but it has shape {list(dx.shape)}")
    if x is not None:
        if x.ndim == 1:
            x = x.reshape([-1 if one == axis % y.ndim else 1 for one in range(y.ndim)])
        dx = torch.diff(x, dim=axis)
    length = max(y.size(axis) - 1, 0)
    heights = (y.narrow(axis, 0, length) + y.narrow(axis, y.size(axis) - length, length)) / 2
    return heights if dx is None else heights * dx


@kernel
def trapezoid(
    y: torch.Tensor, x: torch.Tensor | None = None, dx: Operand | None = None, axis: int = -1
) -> torch.Tensor:
    """The integral of `y` by the trapezoid rule, sampled at `x` or every `dx`."""
    return _trapezoids(y, x, dx, axis).sum(axis)


@kernel
def cumulative_trapezoid(
    y: torch.Tensor, x: torch.Tensor | None = None, dx: Operand | None = None, axis: int = -1
) -> torch.Tensor:
    """The running integral of `y` by the trapezoid rule, sampled at `x` or every `dx`."""
    return _trapezoids(y, x, dx, axis).cumsum(axis)
