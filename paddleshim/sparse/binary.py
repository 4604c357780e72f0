"""Element-by-element functions of two tensors, of which the first is usually sparse."""

from __future__ import annotations

from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.kernel import Function
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._core.tensor import TensorBase, describe
from paddleshim._kernels import creation, elementwise
from paddleshim._kernels import sparse as kernels
from paddleshim.sparse._tensor import (
    NotSparseError,
    Pattern,
    SparseTensor,
    fully_sparse,
    sparse,
    to_sparse_coo,
)


def _check_shapes(x: TensorBase, y: TensorBase) -> None:
    if not x._spec.admits(y._spec.shape):
        raise ValueError(f"(InvalidArgument) the shapes differ: {describe(x)} and {describe(y)}")


def _matched(x: Any, y: Any) -> tuple[SparseTensor, SparseTensor]:
    """Two operands with one layout, shape and number of sparse axes."""
    if sparse(x).is_sparse_csr() != sparse(y, "y").is_sparse_csr():
        raise NotSparseError("x and y must both be COO or both be CSR")
    _check_shapes(x, y)
    return (x, y) if x.dense_dim() == y.dense_dim() else (fully_sparse(x), fully_sparse(y))


def _on_union(function: Function, x: Any, y: Any, linear: bool) -> SparseTensor:
    x, y = _matched(x, y)
    pattern = x._pattern
    if pattern is y._pattern and (linear or pattern.coalesced):
        return x._with(function(x._values, y._values))
    operands = pattern.indices, x._values, y._pattern.indices, y._values
    indices, *values = kernels.sparse_align(*operands, linear)
    in_order = pattern.coalesced or not linear
    return SparseTensor(Pattern(indices, pattern.sizes, pattern.csr, in_order), function(*values))


@public
def add(x: TensorBase, y: TensorBase, name: str | None = None) -> TensorLike:
    """`x + y`. A dense `y` is a bias: a vector along the last axis, added to each entry."""
    if isinstance(y, TensorBase) and y.is_dense():
        if y.ndim != 1 or sparse(x).dense_dim() == 0:
            raise NotSparseError(
                f"{describe(y)} is neither sparse nor a bias for a dense last axis"
            )
        return x._with(x._values + y)
    return _on_union(elementwise.add, x, y, linear=True)


@public
def subtract(x: TensorBase, y: TensorBase, name: str | None = None) -> TensorLike:
    """`x - y`."""
    return _on_union(elementwise.subtract, x, y, linear=True)


@public
def multiply(x: TensorBase, y: TensorLike, name: str | None = None) -> TensorLike:
    """`x * y`, with an entry wherever either has one. `y` may be a number."""
    if isinstance(y, int | float):
        return sparse(x)._with(x._values * y)
    return _on_union(elementwise.multiply, x, y, linear=False)


@public
def divide(x: TensorBase, y: TensorLike, name: str | None = None) -> TensorLike:
    """`x / y`. Unless `y` is a number every position has an entry, since 0 / 0 is NaN."""
    if isinstance(y, int | float):
        return sparse(x)._with(x._values / y)
    x, y = _matched(x, y)
    quotient, sizes = x.to_dense() / y.to_dense(), x._pattern.sizes
    indices = to_sparse_coo(creation.full_like(quotient, 1), len(sizes))._pattern.indices
    pattern = Pattern(indices, sizes, x._pattern.csr, coalesced=True)
    return SparseTensor(pattern, kernels.sparse_gather(quotient, indices))


@public
def mask_as(x: TensorBase, mask: TensorBase, name: str | None = None) -> TensorLike:
    """The elements of the dense `x` at the positions of the sparse `mask`."""
    _check_shapes(x, sparse(mask, "mask"))
    return mask._with(kernels.sparse_gather(x, mask._pattern.indices))


def is_same_shape(x: TensorBase, y: TensorBase) -> bool:
    """Whether two tensors, sparse or dense, have one shape."""
    return x.is_same_shape(y)


export(globals())
