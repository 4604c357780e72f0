"""Products of vectors, matrices and tensors."""

from __future__ import annotations

import torch

from paddleshim._core.arguments import Scalar, Tensors
from paddleshim._core.dtype import dtype_name
from paddleshim._core.kernel import kernel


def _check_dtypes(x: torch.Tensor, y: torch.Tensor) -> None:
    if x.dtype is not y.dtype:
        raise ValueError(
            "(InvalidArgument) the factors of a product must have one dtype, but received "
            f"{dtype_name(x.dtype)} and {dtype_name(y.dtype)}"
        )


@kernel
def matmul(
    x: torch.Tensor, y: torch.Tensor, transpose_x: bool = False, transpose_y: bool = False
) -> torch.Tensor:
    """The matrix product, with broadcasting of leading axes. Vectors are never transposed."""
    if x.dtype is not y.dtype:
        _check_dtypes(x, y)
    if transpose_x and x.ndim > 1:
        x = x.mT
    if transpose_y and y.ndim > 1:
        y = y.mT
    return torch.matmul(x, y)
