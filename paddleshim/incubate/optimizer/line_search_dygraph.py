"""`paddle.incubate.optimizer.line_search_dygraph`: L-BFGS's line search, on Paddle's tensors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch

from paddleshim._core.tensor import Tensor, wrap
from paddleshim._kernels.line_search import Point, _cubic_minimum, strong_wolfe


def _cubic_interpolate(
    x1: Any, f1: Any, g1: Any, x2: Any, f2: Any, g2: Any, bounds: Sequence[Any] | None = None
) -> float:
    """Where the cubic through two points, with their slopes, is lowest: between them by default."""
    a, b = (
        Point(float(x), float(f), float(g), torch.empty(0))
        for x, f, g in ((x1, f1, g1), (x2, f2, g2))
    )
    return _cubic_minimum(a, b, *map(float, bounds or sorted((a.step, b.step))))


def _strong_wolfe(
    obj_func: Callable[..., Any], xk: Any, alpha: Any, d: Tensor, loss: Any, grad: Tensor, gtd: Any
) -> tuple[float, Tensor, float, int]:
    """The loss, the gradient and the step that a search along `d` ends at, and its evaluations."""
    steps = []

    def probe(step: float) -> Point:
        steps.append(step)
        value, gradient = obj_func(xk, step, d)
        return Point(step, float(value), float(gradient._t.dot(d._t)), gradient._t)

    start = Point(0.0, float(loss), float(gtd), grad._t)
    found = strong_wolfe(probe, start, float(alpha), float(d._t.abs().max()))
    return found.loss, wrap(found.grad), found.step, len(steps)
