"""Decompositions of matrices, and linear systems. Leading axes are a batch."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from paddleshim._core.arguments import Operand
from paddleshim._core.errors import ShapeMismatchError, UnsupportedDtypeError, check_choice
from paddleshim._core.kernel import kernel
from paddleshim._core.spec import UNKNOWN, Spec, common_shape
from paddleshim._core.tensor import describe
from paddleshim._kernels.axes import AssertedError

Pair = tuple[torch.Tensor, torch.Tensor]
Triple = tuple[torch.Tensor, torch.Tensor, torch.Tensor]


def _check_matrices(*tensors: torch.Tensor) -> None:
    """Refuse, in both modes alike, what LAPACK cannot take."""
    for x in tensors:
        if x.dtype not in (torch.float32, torch.float64, torch.complex64, torch.complex128):
            raise UnsupportedDtypeError(
                f"(NotFound) 32- or 64-bit floats are needed: {describe(x)}"
            )
        if x.ndim < 2:
            raise ValueError(f"(InvalidArgument) matrices are needed, but received {describe(x)}")


def _sized_by_shorter_side(function: Callable[..., Any], **traits: Any) -> Any:
    """The kernel for a function of a matrix whose results have sizes such as min(rows, columns).

    Such a size is unknown whenever a side is, which shows when that side is tried at 1 and huge.
    """

    def rule(x: Spec, *options: Any) -> Any:
        def attempt(size: int) -> Any:
            shape = [size if n == UNKNOWN else n for n in x.shape]
            return function(torch.empty(shape, dtype=x.dtype, device="meta"), *options)

        def spec(small: torch.Tensor, large: torch.Tensor) -> Spec:
            return Spec(common_shape(small.shape, large.shape), small.dtype)

        small, large = attempt(1), attempt(5040)
        return tuple(map(spec, small, large)) if isinstance(small, tuple) else spec(small, large)

    return kernel(infer=rule, amp="float32", **traits)(function)


@kernel(amp="float32")
def inverse(x: torch.Tensor) -> torch.Tensor:
    """The inverse."""
    _check_matrices(x)
    return torch.linalg.inv(x)


@kernel(amp="float32", refuses="integers")
def pinv(x: torch.Tensor, rcond: Operand = 1e-15, hermitian: bool = False) -> torch.Tensor:
    """The pseudo-inverse. Singular values up to `rcond` times the largest count as zero."""
    return torch.linalg.pinv(x, rtol=rcond, hermitian=hermitian)


@kernel(amp="float32", refuses="integers")
def det(x: torch.Tensor) -> torch.Tensor:
    """The determinant."""
    return torch.linalg.det(x)


@kernel(amp="float32", refuses="integers")
def slogdet(x: torch.Tensor) -> torch.Tensor:
    """The sign of the determinant and the logarithm of its magnitude, stacked."""
    return torch.stack(torch.linalg.slogdet(x))


@kernel
def slogdet_v2(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The sign of the determinant, and the logarithm of its magnitude, which is real."""
    sign, magnitude = torch.linalg.slogdet(x)
    return sign, magnitude


@kernel
def matrix_power(x: torch.Tensor, n: int) -> torch.Tensor:
    """The `n`th power; for negative `n`, that of the inverse."""
    _check_matrices(x)
    return torch.linalg.matrix_power(x, n)


@kernel(infer=lambda x: x.bare())
def matrix_exp(x: torch.Tensor) -> torch.Tensor:
    """The matrix exponential."""
    if x.ndim < 2 or math.prod(x.shape[:-2]) != 1:
        return torch.linalg.matrix_exp(x) if x.ndim else torch.exp(x)
    # For one small matrix torch takes a short series, which is off by up to 5e-5 in float32 and
    # 2e-10 in float64. A batch always gets the long one.
    return torch.linalg.matrix_exp(torch.stack([x, x.detach()]))[0].clone()


@kernel(amp="float32", refuses="integers")
def matrix_rank(
    x: torch.Tensor,
    tol: Operand | None = None,
    hermitian: bool = False,
    atol: Operand | None = None,
    rtol: Operand | None = None,
) -> torch.Tensor:
    """How many singular values exceed `tol`, or both `atol` and `rtol` times the largest."""
    if tol is not None and (atol is not None or rtol is not None):
        raise ValueError("give tol, or atol and rtol, but not both")
    if tol is not None:
        atol, rtol = tol, 0.0
    atol, rtol = (
        None if limit is None else torch.as_tensor(limit, dtype=x.dtype.to_real(), device=x.device)
        for limit in (atol, rtol)
    )
    return torch.linalg.matrix_rank(x.detach(), atol=atol, rtol=rtol, hermitian=hermitian)


@kernel(amp="float32")
def cholesky(x: torch.Tensor, upper: bool = False) -> torch.Tensor:
    """The triangular factor of a positive-definite matrix."""
    return torch.linalg.cholesky(x, upper=upper)


@kernel(amp="float32")
def cholesky_solve(x: torch.Tensor, y: torch.Tensor, upper: bool = False) -> torch.Tensor:
    """Solve for the right-hand sides `x`, given the Cholesky factor `y`."""
    _check_matrices(x, y)
    return torch.cholesky_solve(x, y.triu() if upper else y.tril(), upper)


@kernel
def cholesky_inverse(x: torch.Tensor, upper: bool = False) -> torch.Tensor:
    """The inverse of the matrix whose Cholesky factor is `x`."""
    if x.ndim != 2 or x.shape[0] != x.shape[1]:
        raise ValueError(f"(InvalidArgument) the factor must be square, not {list(x.shape)}")
    return torch.linalg.inv(x.mH @ x if upper else x @ x.mH)


@partial(_sized_by_shorter_side, refuses="integers")
def qr(x: torch.Tensor, mode: str = "reduced") -> Pair | torch.Tensor:
    """The factors Q and R, "reduced" or "complete"; or, with mode "r", only R."""
    check_choice("mode", mode, ("reduced", "complete", "r"))
    return torch.linalg.qr(x).R if mode == "r" else torch.linalg.qr(x, mode)


@_sized_by_shorter_side
def svd(x: torch.Tensor, full_matrices: bool = False) -> Triple:
    """U, S and VH such that `x = U @ diag(S) @ VH`."""
    return torch.linalg.svd(x, full_matrices)


@partial(_sized_by_shorter_side, refuses="integers")
def svdvals(x: torch.Tensor) -> torch.Tensor:
    """The singular values, largest first."""
    return torch.linalg.svdvals(x)


@kernel
def svd_lowrank(
    x: torch.Tensor, q: int | None = None, niter: int = 2, M: torch.Tensor | None = None
) -> Triple:
    """U, S and V for about the `q` largest singular values of `x - M`, by random projection."""
    side = min(x.shape[-2:])
    q = min(6, side) if q is None else q
    if not 0 <= q <= side or niter < 0:
        raise ValueError(f"q must be in [0, {side}] and niter not negative, not {q} and {niter}")
    return torch.svd_lowrank(x, q, niter, M)


def _expendable(x: torch.Tensor) -> torch.Tensor:
    """On a GPU, torch 2.11 may overwrite the matrix whose eigenvalues it finds."""
    return x if x.is_cpu else x.clone()


def _without_phases(vectors: torch.Tensor, grad: torch.Tensor | None) -> torch.Tensor | None:
    """Paddle ignores how a loss depends on each eigenvector's phase. Torch would refuse it."""
    if grad is None:
        return None
    turns = torch.linalg.vecdot(vectors, grad, dim=-2).imag
    return grad - torch.linalg.solve(vectors.mH, torch.diag_embed(1j * turns))


@kernel(amp="float32")
def eig(x: torch.Tensor) -> Pair:
    """The eigenvalues and eigenvectors, as complex numbers."""
    values, vectors = torch.linalg.eig(_expendable(x))
    if vectors.requires_grad:
        vectors.register_hook(partial(_without_phases, vectors.detach()))
    return values, vectors


@kernel(amp="float32", refuses="integers")
def eigvals(x: torch.Tensor) -> torch.Tensor:
    """The eigenvalues, as complex numbers."""
    # Paddle gives LAPACK the transpose, which decides the order.
    return torch.linalg.eigvals(_expendable(x).mT)


@kernel(amp="float32")
def eigh(x: torch.Tensor, UPLO: str = "L") -> Pair:
    """The ascending eigenvalues and the eigenvectors of a Hermitian matrix, from one triangle."""
    check_choice("UPLO", UPLO, ("L", "U"))
    _check_matrices(x)
    return torch.linalg.eigh(x, UPLO)


@kernel(amp="float32")
def eigvalsh(x: torch.Tensor, UPLO: str = "L") -> torch.Tensor:
    """The ascending eigenvalues of a Hermitian matrix, from one triangle."""
    check_choice("UPLO", UPLO, ("L", "U"))
    _check_matrices(x)
    return torch.linalg.eigvalsh(x, UPLO)


@partial(_sized_by_shorter_side, refuses="integers")
def lu(x: torch.Tensor, pivot: bool = True, get_infos: bool = False) -> Pair | Triple:
    """L and U packed in one matrix, the pivots counted from 1, and if asked LAPACK's status."""
    packed, pivots, infos = torch.linalg.lu_factor_ex(x, pivot=pivot)
    return (packed, pivots, infos) if get_infos else (packed, pivots)


@kernel
def lu_unpack(
    x: torch.Tensor, y: torch.Tensor, unpack_ludata: bool = True, unpack_pivots: bool = True
) -> Triple:
    """P, L and U from the results of `lu`. Those that are not asked for are empty."""
    return torch.lu_unpack(x, y, unpack_ludata, unpack_pivots)


@kernel
def lu_solve(
    b: torch.Tensor, lu: torch.Tensor, pivots: torch.Tensor, trans: str = "N"
) -> torch.Tensor:
    """Solve with the results of `lu`: the matrix ("N"), its transpose ("T") or adjoint ("C")."""
    check_choice("trans", trans, ("N", "T", "C"))
    return torch.linalg.lu_solve(lu.conj() if trans == "T" else lu, pivots, b, adjoint=trans != "N")


@kernel(amp="float32", refuses="integers")
def solve(x: torch.Tensor, y: torch.Tensor, left: bool = True) -> torch.Tensor:
    """The solution of `x @ result = y`, or of `result @ x = y` if not `left`."""
    return torch.linalg.solve(x, y, left=left)


@kernel(amp="float32")
def triangular_solve(
    x: torch.Tensor,
    y: torch.Tensor,
    upper: bool = True,
    transpose: bool = False,
    unitriangular: bool = False,
) -> torch.Tensor:
    """The solution of `x @ result = y`, from one triangle of `x`, which may be transposed first."""
    _check_matrices(x, y)
    if transpose:
        x, upper = x.mT, not upper
    return torch.linalg.solve_triangular(x, y, upper=upper, unitriangular=unitriangular)


@kernel(amp="float32")
def lstsq(
    x: torch.Tensor, y: torch.Tensor, rcond: float | None = None, driver: str | None = None
) -> tuple[torch.Tensor, ...]:
    """The least-squares solution, the squared residuals, the rank and the singular values.

    `driver` names a LAPACK routine; a result that it does not give is empty. The solution comes
    from the singular values in every case, since torch has only "gels" on a GPU.
    """
    driver = driver or ("gels" if x.is_cuda else "gelsy")
    check_choice("driver", driver, ("gels", "gelsy", "gelsd", "gelss"))
    if x.ndim < 2 or y.ndim < 2 or x.dtype is not y.dtype:
        raise ValueError("(InvalidArgument) lstsq needs matrices of one dtype")
    rows, columns = x.shape[-2:]
    if rcond is None:
        rcond = (1e-7 if x.dtype.to_real() is torch.float32 else 1e-15) * max(rows, columns)
    solution = torch.linalg.pinv(x, rtol=0.0 if driver == "gels" else rcond) @ y
    singular = torch.linalg.svdvals(x.detach())
    rank = (singular > rcond * singular[..., :1]).sum(-1, dtype=torch.int32)
    residuals = singular.new_empty(0)
    if driver != "gelsy" and rows > columns:
        residuals = (x @ solution - y).detach().abs().square().sum(-2)
    if driver == "gels":
        rank = rank.new_empty(0, dtype=torch.int64)
    return solution, residuals, rank, singular if driver in ("gelsd", "gelss") else x.new_empty(0)


def _reflect(x: torch.Tensor, tau: torch.Tensor) -> torch.Tensor:
    batched_alike = x.ndim == tau.ndim + 1 >= 2 and x.shape[:-2] == tau.shape[:-1]
    if not (batched_alike and x.dtype is tau.dtype and x.shape[-2] >= x.shape[-1] >= tau.shape[-1]):
        raise AssertedError(
            "x must be [..., m, n] and tau [..., k] of one dtype, with m >= n >= k, "
            f"but received {describe(x)} and {describe(tau)}"
        )
    return torch.linalg.householder_product(x, tau)


@kernel
def householder_product(x: torch.Tensor, tau: torch.Tensor) -> torch.Tensor:
    """The leading columns of the product of the Householder reflections in `x` and `tau`."""
    return _reflect(x, tau)


@kernel
def ormqr(
    x: torch.Tensor, tau: torch.Tensor, y: torch.Tensor, left: bool = True, transpose: bool = False
) -> torch.Tensor:
    """`y` multiplied by `householder_product(x, tau)`, or by its adjoint, on either side."""
    q = _reflect(x, tau)
    q = q.mH if transpose else q
    if y.ndim > 1 and (q.size(-1) != y.size(-2) if left else y.size(-1) != q.size(-2)):
        a, b = (list(t.shape) for t in ((q, y) if left else (y, q)))
        raise ShapeMismatchError(f"(InvalidArgument) ormqr cannot multiply {a} by {b}")
    return q @ y if left else y @ q
