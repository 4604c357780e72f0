"""Vector-Jacobian and Jacobian-vector products that can be differentiated again, in either mode."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from paddleshim._core.dtype import differentiable
from paddleshim._core.kernel import cast, share_data
from paddleshim._core.tensor import Tensor, wrap
from paddleshim._ir.gradient import record_gradient
from paddleshim._ir.program import default_main_program
from paddleshim._ir.recorder import in_dynamic_mode
from paddleshim._kernels.creation import full_like
from paddleshim.autograd.tape import grad


def independent(x: Any) -> Any:
    """`x` as an input of its own: differentiable whatever its flag, distinct from other uses."""
    if in_dynamic_mode() and not x._t.requires_grad:
        return wrap(x._t.detach().requires_grad_(differentiable(x._t.dtype)))
    with torch.enable_grad():
        return share_data(x)


def _zeros(x: Any) -> Any:
    zeros = full_like(x, 0)
    if isinstance(zeros, Tensor):
        zeros.stop_gradient = False
    return zeros


def pull_or_none(ys: Sequence[Any], xs: Sequence[Any], seeds: Sequence[Any] | None) -> list[Any]:
    """The gradient of `ys` for each of `xs`, or None where there is no path."""
    if in_dynamic_mode():
        return grad(ys, xs, seeds, create_graph=True, allow_unused=True)
    found = record_gradient(ys, xs, seeds, respect_flags=False)
    return [found.get(default_main_program().resolve(x)) for x in xs]


def pull(ys: Sequence[Any], xs: Sequence[Any], seeds: Sequence[Any] | None = None) -> list[Any]:
    """The gradient of `ys` for each of `xs`, with zeros where there is no path."""
    found = pull_or_none(ys, xs, seeds)
    return [_zeros(x) if g is None else g for x, g in zip(xs, found, strict=True)]


def push(ys: Sequence[Any], xs: Sequence[Any], tangents: Sequence[Any] | None = None) -> list[Any]:
    """The derivative of each of `ys` along `tangents`.

    A reverse pass is linear in its seeds, so its own gradient for them is the forward derivative.
    """
    floats = [y._spec.dtype if differentiable(y._spec.dtype) else torch.float64 for y in ys]
    seeds = [independent(full_like(y, 1, dtype)) for y, dtype in zip(ys, floats, strict=True)]
    grads = pull_or_none(ys, xs, seeds)
    pairs = zip(grads, tangents or [None] * len(xs), strict=True)
    live = [(g, tangent) for g, tangent in pairs if g is not None]
    if not live:
        return [_zeros(y) for y in ys]
    found = pull([g for g, _ in live], seeds, [tangent for _, tangent in live])
    return [d if d.dtype == y.dtype else cast(d, y.dtype) for y, d in zip(ys, found, strict=True)]
