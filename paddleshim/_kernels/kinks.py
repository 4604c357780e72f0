"""Piecewise functions with Paddle's gradient where the pieces meet.

Torch's choice there can change with its release: 2.14 stopped `clamp`'s gradient at a bound and
began to share `fmax`'s between equal operands. So a kernel calls `torch.clamp` only where no
gradient passes, and these functions elsewhere. At a tie, torch's `relu`, `abs` and `maximum` take
the smallest subgradient, which is a rule that torch documents. At NaN it has no rule, and on the
CPU its answer can depend on the element's position, so `at_nan` states Paddle's. The `kinks` table
of the operator tests holds every one of them to Paddle's answer.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import torch

from paddleshim._core.versions import release
from paddleshim._kernels.higher_order import just_runs, transformed

_FEW = 2048


def differentiated(x: torch.Tensor) -> bool:
    """Whether a derivative, in reverse or forward mode, may be taken through `x`."""
    return (x.requires_grad and torch.is_grad_enabled()) or transformed()


def _may_hold_nan(x: torch.Tensor) -> bool:
    """Whether `x` is on the CPU, and one quick pass cannot rule a NaN out. A GPU is not asked."""
    if not (x.is_cpu and x.is_floating_point()):
        return False
    if not just_runs(x):
        return True
    # `equal` is quicker to call, and `sum` reads faster.
    return not torch.equal(x, x) if x.numel() <= _FEW else math.isnan(x.detach().sum())


def at_nan(
    slope: float, function: Callable[..., torch.Tensor], x: torch.Tensor, *attributes: float
) -> torch.Tensor:
    """`function(x, *attributes)`, which is elementwise and keeps NaN, with this slope at NaN."""
    if not (differentiated(x) and _may_hold_nan(x)):
        return function(x, *attributes)
    if math.isnan(slope):  # the factor is NaN or 1. A mask would slow compiled code down
        return function(x * x.detach().clamp(1, 1), *attributes)
    nan = x != x  # compiled code tests `isnan` one element at a time
    elsewhere = function(x.masked_fill(nan, 0), *attributes)
    return torch.where(nan, x.masked_fill(~nan, 0) * slope, elsewhere)


def absolute(x: torch.Tensor) -> torch.Tensor:
    """`|x|`, whose slope is 0 at zero and NaN at NaN."""
    return at_nan(math.nan, torch.abs, x)


def _is_exported() -> bool:
    """Whether a model is traced for another runtime. Under Dynamo, torch 2.11 always says so."""
    exporting = torch.compiler.is_exporting() and not torch.compiler.is_dynamo_compiling()
    return exporting or torch.jit.is_tracing()


def rectified(x: torch.Tensor) -> torch.Tensor:
    """`x` where it is positive, and 0 elsewhere. On the CPU that includes NaN."""
    if x.is_cpu and just_runs(x):  # torch keeps NaN; its gradient follows the result, as Paddle's
        result = torch.relu(x)
        result.data.nan_to_num_(0.0, math.inf)
        return result
    return torch.where(x > 0, x, 0) if x.is_cpu and not _is_exported() else torch.relu(x)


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


def _extreme(x: torch.Tensor, y: torch.Tensor, largest: bool) -> torch.Tensor:
    """The larger or smaller of each pair. No gradient passes where either of them is NaN."""
    if release.shares_ties:
        chosen = torch.maximum(x, y) if largest else torch.minimum(x, y)
    elif x.ndim >= y.ndim:
        chosen = torch.where(x > y if largest else x < y, x, y)
    else:
        chosen = torch.where(x <= y if largest else x >= y, y, x)
    suspects = [chosen] if release.shares_ties else [x, y]
    if differentiated(chosen) and any(map(_may_hold_nan, suspects)):
        return torch.where((x != x) | (y != y), chosen.detach(), chosen)
    return chosen


def maximum(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """The larger, or NaN. Equal operands share the gradient.

    Before Paddle 3, `y` has the gradient of a tie. A pair that holds NaN then gives its element of
    `y`, or of `x` if that has fewer axes, so `maximum(x, zero)` turns NaN into 0.
    """
    return _extreme(x, y, largest=True)


def minimum(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """The smaller, with ties and NaN as in `maximum`."""
    return _extreme(x, y, largest=False)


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
        x = at_nan(math.nan, torch.positive, x) if p == 1 else x
        return torch.linalg.vector_norm(x, p, axes, keepdim)
    sizes = x.abs()
    norms = torch.linalg.vector_norm(sizes.detach(), p, axes, keepdim=True)
    changes = torch.where((sizes == norms) & sizes.isfinite(), sizes - sizes.detach(), 0)
    return norms.sum(axes, keepdim) + changes.sum(axes, keepdim)
