"""Matrix products. The axes before the last two are a batch, which does not broadcast."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim import tensor
from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._core.tensor import TensorBase, describe
from paddleshim._kernels import sparse as kernels
from paddleshim.sparse import binary, unary
from paddleshim.sparse._tensor import Pattern, SparseTensor, fully_sparse, sparse


def _check_product(x: TensorBase, y: TensorBase) -> None:
    wanted = (*x._spec.shape[:-2], *x._spec.shape[-1:], *y._spec.shape[-1:])
    if x.ndim < 2 or not y._spec.admits(wanted) or x.dtype != y.dtype:
        raise ValueError(f"(InvalidArgument) cannot multiply {describe(x)} by {describe(y)}")


@public
def matmul(x: TensorBase, y: TensorBase, name: str | None = None) -> TensorLike:
    """The product of the sparse `x` and `y`. It is sparse if `y` is."""
    x = fully_sparse(sparse(x))
    _check_product(x, y)
    pattern = x._pattern
    if y.is_dense():
        return kernels.sparse_times_dense(pattern.indices, x._values, pattern.sizes, y)
    y = fully_sparse(sparse(y))
    indices, values = kernels.sparse_times_sparse(
        pattern.indices, x._values, pattern.sizes, y._pattern.indices, y._values
    )
    sizes = [*pattern.sizes[:-1], y._pattern.sizes[-1]]
    return SparseTensor(Pattern(indices, sizes, pattern.csr, coalesced=True), values)


@public
def mv(x: TensorBase, vec: TensorBase, name: str | None = None) -> TensorLike:
    """The product of a sparse matrix and a dense vector."""
    return matmul(x, vec.unsqueeze(-1)).squeeze(-1)


@public
def addmm(
    input: TensorBase,
    x: TensorBase,
    y: TensorBase,
    beta: float = 1.0,
    alpha: float = 1.0,
    name: str | None = None,
) -> TensorLike:
    """`beta * input + alpha * matmul(x, y)`. `input` is sparse if `y` is."""
    product = matmul(x, y)
    if product.is_dense():
        return beta * input + alpha * product
    return binary.add(binary.multiply(input, beta), binary.multiply(product, alpha))


@public
def masked_matmul(x: TensorBase, y: TensorBase, mask: TensorBase, name: str | None = None) -> Any:
    """The product of the dense `x` and `y`, worked out only at the positions of `mask`."""
    mask = fully_sparse(sparse(mask, "mask"))
    _check_product(x, y)
    if not mask._spec.admits((*x._spec.shape[:-1], y._spec.shape[-1])):
        raise ValueError(f"{describe(mask)} is no mask for {describe(x)} times {describe(y)}")
    indices = mask._pattern.indices
    rows = kernels.sparse_gather(x, indices[:-1])
    columns = kernels.sparse_gather(y.mT, tensor.concat([indices[:-2], indices[-1:]]))
    return mask._with((rows * columns).sum(-1))


@public
def pca_lowrank(
    x: TensorBase,
    q: int | None = None,
    center: bool = True,
    niter: int = 2,
    name: str | None = None,
) -> Sequence[TensorLike]:
    """U, S and V for about `q` principal components of the rows of `x`, by random projection."""
    if not isinstance(x, SparseTensor):
        raise ValueError(f"x must be a sparse Tensor, but received {type(x).__name__}")
    *batch, height, width = x.shape
    q = min(6, height, width) if q is None else q
    if not 0 <= q <= min(height, width) or niter < 0:
        raise ValueError(f"q must fit in {describe(x)} and niter not be negative: {q}, {niter}")
    transposed = unary.transpose(x, [*range(len(batch)), -1, -2])

    def centred(columns: Any) -> Any:  # centring is a projection, so `x` can stay sparse
        return columns - columns.mean(-2, keepdim=True) if center else columns

    projected = tensor.randn([*batch, width, q], x.dtype).to(x.place)
    for _ in range(niter + 1):
        basis, _ = tensor.qr(centred(matmul(x, projected)))
        reduced = matmul(transposed, centred(basis))
        projected, _ = tensor.qr(reduced)
    u, s, vh = tensor.svd(reduced.mT)
    return basis @ u, s, vh.mT


export(globals())
