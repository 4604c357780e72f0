"""Piecewise functions with Paddle's gradient where the pieces meet.

Torch's choice there can change with its release: 2.14 stopped `clamp`'s gradient at a bound and
began to share `fmax`'s between equal operands. So a kernel calls `torch.clamp` only where no
gradient passes, and these functions elsewhere. Torch's `relu`, `abs`, `maximum` and their kin are
used as they are, because they take the smallest subgradient, which is a rule that torch documents.
The `kinks` table of the operator tests holds every one of them to Paddle's answer.
"""

from __future__ import annotations

import math

import torch

from paddleshim._core.versions import release
from paddleshim._kernels.higher_order import transformed


def differentiated(x: torch.Tensor) -> bool:
    """Whether a derivative, in reverse or forward mode, may be taken through `x`."""
    return (x.requires_grad and torch.is_grad_enabled()) or transformed()


def clipped(
    x: torch.Tensor, low: float | None = None, high: float | None = None, at_bounds: bool = True
) -> torch.Tensor:
    """`x` limited to a range. The gradient passes inside it, and on its ends if `at_bounds`."""
    if not differentiated(x):
        return torch.clamp(x, low, high)
    limited = torch.clamp(x.detach(), low, high)
    passes = limited == x
    for bound in () if at_bounds else (low, high):
        passes = passes if bound is None else passes & (x != bound)
    return torch.where(passes, x, limited)


def clip(x: torch.Tensor, low: float | None = None, high: float | None = None) -> torch.Tensor:
    """`clipped` as in `paddle.clip`, whose gradient passes on the ends only since Paddle 3."""
    return clipped(x, low, high, at_bounds=release.shares_ties)


def maximum(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """The larger, or NaN. Equal operands share the gradient; before Paddle 3, `y` had it."""
    return torch.maximum(x, y) if release.shares_ties else torch.where((x > y) | x.isnan(), x, y)


def minimum(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """The smaller, or NaN. Equal operands share the gradient; before Paddle 3, `y` had it."""
    return torch.minimum(x, y) if release.shares_ties else torch.where((x < y) | x.isnan(), x, y)


def fmax(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """The larger, ignoring NaN. Of equal operands, `x` has the gradient."""
    if differentiated(x) or differentiated(y):
        return torch.where((x >= y) | y.isnan(), x, y)
    return torch.fmax(x, y)


def fmin(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """The smaller, ignoring NaN. Of equal operands, `x` has the gradient."""
    if differentiated(x) or differentiated(y):
        return torch.where((x <= y) | y.isnan(), x, y)
    return torch.fmin(x, y)


def vector_norm(
    x: torch.Tensor, p: float, axes: int | list[int] | None, keepdim: bool = False
) -> torch.Tensor:
    """The `p`-norm. If `p` is infinite, each of several equal extremes gets the whole gradient."""
    if not (math.isinf(p) and differentiated(x)):
        return torch.linalg.vector_norm(x, p, axes, keepdim)
    sizes = x.abs()
    norms = torch.linalg.vector_norm(sizes.detach(), p, axes, keepdim=True)
    changes = torch.where((sizes == norms) & sizes.isfinite(), sizes - sizes.detach(), 0)
    return norms.sum(axes, keepdim) + changes.sum(axes, keepdim)
