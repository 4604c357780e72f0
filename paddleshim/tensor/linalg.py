"""Norms, decompositions and linear systems."""

from __future__ import annotations

from collections.abc import Sequence

from paddleshim._core.aliases import DTypeLike, IntsLike, TensorLike
from paddleshim._core.kernel import cast
from paddleshim._core.namespace import export
from paddleshim._core.public import inplace, public
from paddleshim._core.tensor import TensorBase
from paddleshim._core.versions import release
from paddleshim._kernels import elementwise, linalg, reduction, vector_norms
from paddleshim.tensor._synonyms import into

inverse = public(linalg.inverse, method=True)
pinv = public(linalg.pinv, method=True)
slogdet = public(linalg.slogdet, method=True)
matrix_power = public(linalg.matrix_power, method=True)
cholesky = public(linalg.cholesky, method=True)
cholesky_solve = public(linalg.cholesky_solve, method=True)
cholesky_inverse = public(linalg.cholesky_inverse, method=True)
qr = public(linalg.qr, method=True)
svd_lowrank = public(linalg.svd_lowrank, method=True)
eig = public(linalg.eig, method=True)
eigvals = public(linalg.eigvals, method=True)
eigvalsh = public(linalg.eigvalsh, method=True)
lu = public(linalg.lu, method=True)
lu_unpack = public(linalg.lu_unpack, method=True)
lstsq = public(linalg.lstsq, method=True)
householder_product = public(linalg.householder_product, method=True)
ormqr = public(linalg.ormqr, method=True)
inv = inverse
solve = public(linalg.solve, method=True, out=True, aliases={"A": "x", "B": "y"})
svd = public(linalg.svd, out=True)
det = public(linalg.det)
matrix_exp = public(linalg.matrix_exp)
matrix_rank = public(linalg.matrix_rank)
svdvals = public(linalg.svdvals)
eigh = public(linalg.eigh)
lu_solve = public(linalg.lu_solve)
triangular_solve = public(linalg.triangular_solve)

cond = public(vector_norms.condition_number, name="cond", method=True)
dist = public(vector_norms.dist, method=True)
cdist = public(vector_norms.cdist, method=True)
pdist = public(vector_norms.pdist)
renorm = public(vector_norms.renorm, method=True)
renorm_ = inplace(renorm)
matrix_norm = public(vector_norms.matrix_norm)


@public(out=True, aliases={"ord": "p"})
def vector_norm(
    x: TensorBase,
    p: float = 2.0,
    axis: IntsLike | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    dtype: DTypeLike = None,
) -> TensorLike:
    """The `p`-norm of the elements along `axis`, or of all of them, taken as one vector."""
    if not isinstance(p, (int, float)):
        raise ValueError(f"the order of a vector norm must be a number, but received {p!r}")
    return vector_norms.p_norm(x if dtype is None else cast(x, dtype), p, axis, keepdim)


@public(method=True, aliases={"A": "x", "ord": "p"})
def norm(
    x: TensorBase,
    p: float | str | None = None,
    axis: IntsLike | None = None,
    keepdim: bool = False,
    out: TensorLike = None,
    dtype: DTypeLike = None,
    name: str | None = None,
) -> TensorLike:
    """The matrix norm over a list of two axes, and otherwise the vector norm. `p` defaults to 2."""
    x = x if dtype is None else cast(x, dtype)
    count = len(axis) if isinstance(axis, (list, tuple)) else 1
    if p is None or (p == "fro" and count == 1):
        p = 2.0
    if isinstance(p, str) or (count == 2 and release.matrix_norms):
        axis = list(range(x.ndim)) if axis is None else axis
        return into(out, vector_norms.matrix_norm(x, p, axis, keepdim))
    return into(out, vector_norms.p_norm(x, p, axis, keepdim))


@public(method=True)
def pca_lowrank(
    x: TensorBase,
    q: int | None = None,
    center: bool = True,
    niter: int = 2,
    name: str | None = None,
) -> Sequence[TensorLike]:
    """U, S and V for about the `q` principal components of the rows of `x`."""
    if center:
        x = elementwise.subtract(x, reduction.mean(x, -2, True))
    return linalg.svd_lowrank(x, q, niter)


export(globals())
