"""Norms of vectors and matrices, and distances."""

from __future__ import annotations

import functools
import math

import torch

from paddleshim._core.arguments import Ints
from paddleshim._core.errors import check_choice
from paddleshim._core.kernel import kernel
from paddleshim._core.spec import Spec
from paddleshim._core.versions import release
from paddleshim._kernels import kinks
from paddleshim._kernels.axes import AssertedError
from paddleshim._kernels.higher_order import any_order
from paddleshim._kernels.reduction import reduced_axes

_MATRIX_ORDERS = ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf)
_ALWAYS_MM, _LARGE_MM, _NEVER_MM = (
    "use_mm_for_euclid_dist",
    "use_mm_for_euclid_dist_if_necessary",
    "donot_use_mm_for_euclid_dist",
)


@kernel(amp="black", refuses="integers")
def p_norm(
    x: torch.Tensor, porder: float = 2.0, axis: Ints = None, keepdim: bool = False
) -> torch.Tensor:
    """The norm of the elements along `axis`, taken as one vector."""
    axes = reduced_axes(x, axis) or None
    if release.shares_ties and isinstance(axis, list) and len(axis) > 1:  # ties share, as in `max`
        return torch.linalg.vector_norm(x, porder, axes, keepdim)
    return kinks.vector_norm(x, porder, axes, keepdim)


@kernel(stands_for="frobenius_norm", refuses="integers")
def matrix_norm(
    x: torch.Tensor, p: float | str = "fro", axis: Ints = (-2, -1), keepdim: bool = False
) -> torch.Tensor:
    """The norm of the matrices on two axes: "fro", "nuc", or the one induced by a vector norm."""
    check_choice("the order of a matrix norm", p, _MATRIX_ORDERS)
    if not isinstance(axis, list) or len(axis) != 2:
        raise ValueError(f"a matrix norm is taken over two axes, but received {axis}")
    return torch.linalg.matrix_norm(x, p, axis, keepdim)


def _check_cond(x: torch.Tensor | Spec, p: float | str | None) -> None:
    check_choice("p", p, (None, *_MATRIX_ORDERS))
    if x.ndim < 2:
        raise ValueError(f"cond needs matrices, but received the shape {list(x.shape)}")
    rows, columns = x.shape[-2:]
    if p not in (None, 2, -2) and rows != columns and min(rows, columns) >= 0:
        raise ValueError(f"cond with p={p!r} needs square matrices, not {rows} by {columns}")


def _cond_spec(x: Spec, p: float | str | None) -> Spec:
    _check_cond(x, p)
    if 0 in x.shape:
        raise ValueError("cond of an empty tensor cannot be recorded")
    return Spec(x.shape[:-2], x.dtype.to_real())


@kernel(infer=_cond_spec)
def condition_number(x: torch.Tensor, p: float | str | None = None) -> torch.Tensor:
    """The norm of each matrix times that of its inverse. `p` defaults to 2."""
    _check_cond(x, p)
    if x.numel() == 0:
        return x.abs().sum((-2, -1))
    if p is None or p in (2, -2):
        return torch.linalg.cond(x, p)
    # For the other norms, `torch.linalg.cond` overwrites a tensor that its gradient needs.
    return torch.linalg.matrix_norm(x, p) * torch.linalg.matrix_norm(torch.linalg.inv(x), p)


@kernel(amp="black", refuses="integers")
def dist(x: torch.Tensor, y: torch.Tensor, p: float = 2) -> torch.Tensor:
    """The `p`-norm of `x - y`."""
    return kinks.vector_norm(x - y, p, None)


@kernel(amp="float32", refuses="integers")
def cdist(
    x: torch.Tensor,
    y: torch.Tensor,
    p: float = 2.0,
    compute_mode: str = "use_mm_for_euclid_dist_if_necessary",
) -> torch.Tensor:
    """The distance from each row of `x` to each row of `y`."""
    check_choice("compute_mode", compute_mode, (_ALWAYS_MM, _LARGE_MM, _NEVER_MM))
    if min(x.ndim, y.ndim) < 2 or x.shape[-1] != y.shape[-1] or p < 0:
        raise ValueError("(InvalidArgument) cdist needs rows of one length, and p of 0 or more")

    def direct(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        return kinks.vector_norm(x.unsqueeze(-2) - y.unsqueeze(-3), p, -1)

    large = max(x.shape[-2], y.shape[-2]) > 25
    if p == 2 and (compute_mode == _ALWAYS_MM or (compute_mode == _LARGE_MM and large)):
        return any_order(functools.partial(torch.cdist, compute_mode=_ALWAYS_MM), direct, x, y)
    return direct(x, y)  # torch's own kernel for this has no second derivative


@kernel(refuses="integers")
def pdist(x: torch.Tensor, p: float = 2.0) -> torch.Tensor:
    """The distance between each pair of rows: the upper triangle of `cdist(x, x)`, flattened."""
    if x.ndim != 2:
        raise AssertedError(f"pdist needs a matrix, not the shape {list(x.shape)}")
    first, second = torch.triu_indices(len(x), len(x), 1, device=x.device)
    return kinks.vector_norm(x[first] - x[second], p, -1)


@kernel(amp="black", refuses="integers")
def renorm(x: torch.Tensor, p: float, axis: int, max_norm: float) -> torch.Tensor:
    """Scale down each slice along `axis` whose `p`-norm exceeds `max_norm`."""
    slices = x.movedim(axis, 0).unsqueeze(-1)
    norms = torch.linalg.vector_norm(slices, p, list(range(1, slices.ndim)), keepdim=True)
    excessive = norms > max_norm
    factors = torch.where(excessive, max_norm / torch.where(excessive, norms, 1), 1)
    return (slices * factors).squeeze(-1).movedim(0, axis)
