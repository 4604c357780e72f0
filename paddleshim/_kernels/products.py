"""Products of vectors, matrices and tensors."""

from __future__ import annotations

import math

import torch

from paddleshim._core.arguments import Scalar, Tensors
from paddleshim._core.dtype import dtype_name
from paddleshim._core.errors import UnsupportedDtypeError
from paddleshim._core.kernel import kernel
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._kernels import cpu_products


def _factors(x: torch.Tensor, y: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Two factors in one dtype. Only a complex one promotes the other."""
    if x.dtype is y.dtype:
        return x, y
    if x.is_complex() or y.is_complex():
        dtype = torch.promote_types(x.dtype, y.dtype)
        return x.to(dtype), y.to(dtype)
    raise ValueError(
        "(InvalidArgument) the factors of a product must have one dtype, but received "
        f"{dtype_name(x.dtype)} and {dtype_name(y.dtype)}"
    )


@kernel(batched=True, integer_gradient=True, amp="white", shards="matmul", primitive="matmul_p")
def matmul(
    x: torch.Tensor, y: torch.Tensor, transpose_x: bool = False, transpose_y: bool = False
) -> torch.Tensor:
    """The matrix product, with broadcasting of leading axes. Vectors are never transposed."""
    if x.dtype is not y.dtype:
        x, y = _factors(x, y)
    if transpose_x and x.ndim > 1:
        x = x.mT
    if transpose_y and y.ndim > 1:
        y = y.mT
    return cpu_products.matmul(x, y) if cpu_products.SLOW_BLAS else x.matmul(y)


@kernel
def bmm(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """The products of two batches of matrices."""
    return torch.bmm(*_factors(x, y))


@kernel(refuses="integers")
def mv(x: torch.Tensor, vec: torch.Tensor) -> torch.Tensor:
    """The product of a matrix and a vector."""
    if (x.ndim, vec.ndim) != (2, 1):
        raise ValueError(
            "(InvalidArgument) mv needs a matrix and a vector, but received the shapes "
            f"{list(x.shape)} and {list(vec.shape)}"
        )
    return torch.mv(*_factors(x, vec))


@kernel(refuses="integers")
def addmm(
    input: torch.Tensor, x: torch.Tensor, y: torch.Tensor, beta: Scalar = 1.0, alpha: Scalar = 1.0
) -> torch.Tensor:
    """`beta * input + alpha * (x @ y)`, for matrices."""
    return torch.addmm(input, *_factors(x, y), beta=beta, alpha=alpha)


@kernel(refuses="integers")
def baddbmm(
    input: torch.Tensor, x: torch.Tensor, y: torch.Tensor, beta: Scalar = 1.0, alpha: Scalar = 1.0
) -> torch.Tensor:
    """`beta * input + alpha * (x @ y)`, for batches of matrices."""
    return torch.baddbmm(input, *_factors(x, y), beta=beta, alpha=alpha)


@kernel(refuses="integers")
def multi_dot(x: Tensors) -> torch.Tensor:
    """The product of a chain of matrices, in the cheapest order."""
    return torch.linalg.multi_dot(x)


@kernel(refuses="bytes")
def dot(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """The dot product of two vectors, or of the rows of two matrices. Nothing is conjugated."""
    if x.shape != y.shape or x.ndim not in (1, 2):
        raise ValueError(
            "(InvalidArgument) dot needs two vectors or two matrices of one shape, but received "
            f"{list(x.shape)} and {list(y.shape)}"
        )
    x, y = _factors(x, y)
    return (x * y).sum(-1, dtype=x.dtype)


@kernel(promote=True)
def vecdot(x: torch.Tensor, y: torch.Tensor, axis: int = -1) -> torch.Tensor:
    """The dot product along `axis`, with `x` conjugated."""
    return (x.conj() * y).sum(axis)


@kernel
def inner(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """The sum of products over the last axes. A tensor of one element just scales the other."""
    if x.dtype in (torch.bool, torch.int8, torch.uint8):
        raise UnsupportedDtypeError(f"(NotFound) inner has no kernel for {dtype_name(x.dtype)}")
    return x * y if 1 in (x.numel(), y.numel()) else torch.inner(*_factors(x, y))


@kernel(promote=True)
def outer(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """The outer product of the flattened tensors."""
    return torch.outer(x.flatten(), y.flatten())


@kernel(refuses="bytes")
def kron(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """The Kronecker product."""
    return torch.kron(*(factor.contiguous() for factor in _factors(x, y)))


@kernel(refuses="bytes")
def cross(x: torch.Tensor, y: torch.Tensor, axis: int | None = 9) -> torch.Tensor:
    """The cross product along `axis`. The default, 9, stands for the first axis of size 3."""
    if axis is None or axis == 9:
        if 3 not in x.shape:
            raise ValueError(f"(InvalidArgument) no axis of {list(x.shape)} has size 3")
        axis = x.shape.index(3)
    return torch.linalg.cross(*_factors(x, y), dim=axis)


@kernel
def tensordot(
    x: torch.Tensor, y: torch.Tensor, axes_x: list[int], axes_y: list[int]
) -> torch.Tensor:
    """The sum of products over pairs of axes."""
    return torch.tensordot(*_factors(x, y), dims=(axes_x, axes_y))


@kernel(amp="white")
def einsum(x: Tensors, equation: str) -> torch.Tensor:
    """The sum of products that `equation` describes. Its result must be written out."""
    for other in x[1:]:
        _factors(x[0], other)
    result = torch.einsum(equation, *x)
    return result.clone() if len(x) == 1 else result


@kernel(refuses="bytes")
def trace(x: torch.Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1) -> torch.Tensor:
    """The sum along a diagonal."""
    return torch.diagonal(x, offset, axis1, axis2).sum(-1, dtype=x.dtype)


@kernel(refuses="bytes")
def vander(x: torch.Tensor, n: int | None = None, increasing: bool = False) -> torch.Tensor:
    """The matrix whose `n` columns are the powers of the vector `x`."""
    if x.ndim != 1 or (n is not None and n < 0):
        raise ValueError("(InvalidArgument) vander needs a vector, and an n that is not negative")
    n = len(x) if n is None else n
    factors = torch.cat([x.new_ones(len(x), 1), x[:, None].expand(-1, n)], 1)[:, :n]
    powers = factors.cumprod(1, dtype=x.dtype)
    return powers if increasing else powers.flip(1)


@kernel
def cartesian_prod(x: Tensors) -> torch.Tensor:
    """Every way to take one element from each vector, as rows."""
    return torch.cartesian_prod(*x).clone()


def _combinations_spec(x: Spec, r: int, with_replacement: bool) -> Spec:
    size = x.shape[0]
    rows = None if size == UNKNOWN else math.comb(size + (r - 1) * with_replacement, r)
    return x.with_shape([rows, r] if r else [0])


@kernel(infer=_combinations_spec)
def combinations(x: torch.Tensor, r: int = 2, with_replacement: bool = False) -> torch.Tensor:
    """Every way to choose `r` elements of a vector, as rows."""
    return torch.combinations(x, r, with_replacement)
