"""Operators on the diagonals and triangles of matrices."""

from __future__ import annotations

import math
from typing import Any

import torch

from paddleshim._core.arguments import Int, Scalar
from paddleshim._core.kernel import kernel
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._kernels.axes import positive_axis, viewable
from paddleshim._kernels.creation import representable


@kernel(integer_gradient=True)
def tril(x: torch.Tensor, diagonal: Int = 0) -> torch.Tensor:
    """Each matrix with zeros above a diagonal."""
    return x.tril(diagonal)


@kernel(integer_gradient=True)
def triu(x: torch.Tensor, diagonal: Int = 0) -> torch.Tensor:
    """Each matrix with zeros below a diagonal."""
    return x.triu(diagonal)


def _diagonal_spec(x: Spec, offset: int, axis1: int, axis2: int) -> Spec:
    axes = [positive_axis(axis, x.ndim) for axis in (axis1, axis2)]
    if axes[0] == axes[1]:
        raise ValueError(f"(InvalidArgument) axis1 and axis2 must differ, but both are {axes[0]}")
    rows, columns = (x.shape[axis] for axis in axes)
    length = max(min(rows + min(offset, 0), columns - max(offset, 0)), 0)
    others = [size for axis, size in enumerate(x.shape) if axis not in axes]
    return x.with_shape([*others, None if UNKNOWN in (rows, columns) else length])


@kernel(infer=_diagonal_spec, view=True, integer_gradient=True)
def diagonal(x: torch.Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1) -> torch.Tensor:
    """A view of a diagonal of two axes, along a new last axis."""
    return viewable(x).diagonal(offset, axis1, axis2)


def _diag_spec(x: Spec, offset: int, padding_value: Any) -> Spec:
    if x.ndim > 2:
        raise ValueError(f"(InvalidArgument) diag takes a vector or a matrix, not {list(x.shape)}")
    if x.ndim == 2:
        return _diagonal_spec(x, offset, 0, 1)
    return x.with_shape([None if UNKNOWN in x.shape else math.prod(x.shape) + abs(offset)] * 2)


@kernel(infer=_diag_spec, integer_gradient=True)
def diag(x: torch.Tensor, offset: int = 0, padding_value: Scalar = 0) -> torch.Tensor:
    """A matrix with a vector on a diagonal, or a copy of a matrix's diagonal."""
    if x.ndim > 1 or padding_value == 0:
        return torch.diag(torch.atleast_1d(x), offset)
    size = x.numel() + abs(offset)
    padding = x.new_full((size, size), representable(padding_value, x.dtype))
    return padding.diagonal_scatter(x.reshape(-1), offset)


@kernel
def diag_embed(
    input: torch.Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1
) -> torch.Tensor:
    """Matrices along two new axes, with the last axis of `input` on a diagonal."""
    return torch.diag_embed(input, offset, dim1, dim2)


@kernel(infer=lambda x, *_: x.bare(), integer_gradient=True)
def fill_diagonal_tensor(
    x: torch.Tensor, y: torch.Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1
) -> torch.Tensor:
    """A copy of `x` with `y` on a diagonal of two axes."""
    return x.diagonal_scatter(y, offset, dim1, dim2)


@kernel(infer=lambda x, *_: x.bare(), integer_gradient=True)
def fill_diagonal(
    x: torch.Tensor, value: Scalar, offset: int = 0, wrap: bool = False
) -> torch.Tensor:
    """A copy with `value` on a diagonal. With `wrap` it starts again down a tall matrix."""
    if x.ndim < 2 or (x.ndim > 2 and len(set(x.shape)) > 1):
        raise ValueError(f"(InvalidArgument) {list(x.shape)} is not a matrix, nor a hypercube")
    columns = x.shape[1]
    end = x.numel() if wrap or x.ndim > 2 else min(x.numel(), columns**2)
    step = sum(columns**power for power in range(x.ndim))
    places = [i + offset for i in range(0, end, step) if 0 <= i % columns + offset < columns]
    index = torch.tensor(places, dtype=torch.int64, device=x.device)
    return x.flatten().index_fill(0, index, representable(value, x.dtype)).view(x.shape)
