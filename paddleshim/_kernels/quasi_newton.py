"""BFGS and L-BFGS on torch tensors, after Nocedal and Wright, Numerical Optimization."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple, Protocol

import torch

_DECREASE, _CURVATURE = 1e-4, 0.9  # the constants of the strong Wolfe conditions
_LONGEST_STEP = 10.0
_SMALLEST_CHANGE = 1e-8


class Limits(NamedTuple):
    iterations: int
    gradient: float
    change: float
    search_iterations: int
    first_step: float


class Estimate(Protocol):
    """An estimate of the inverse Hessian."""

    def times(self, vector: torch.Tensor) -> torch.Tensor: ...
    def update(self, step: torch.Tensor, change: torch.Tensor, rho: float) -> None: ...


class Dense:
    """BFGS keeps the matrix."""

    def __init__(self, initial: torch.Tensor | None, like: torch.Tensor) -> None:
        self.identity = torch.eye(len(like), dtype=like.dtype, device=like.device)
        self.matrix = self.identity if initial is None else initial.clone()

    def times(self, vector: torch.Tensor) -> torch.Tensor:
        return self.matrix @ vector

    def update(self, step: torch.Tensor, change: torch.Tensor, rho: float) -> None:
        left = self.identity - rho * step.outer(change)
        self.matrix = left @ self.matrix @ left.T + rho * step.outer(step)


class History:
    """L-BFGS keeps the latest steps, and applies them by the two-loop recursion."""

    def __init__(self, initial: torch.Tensor | None, like: torch.Tensor, size: int) -> None:
        self.initial = initial
        self.steps: deque[tuple[torch.Tensor, torch.Tensor, float]] = deque(maxlen=size)

    def times(self, vector: torch.Tensor) -> torch.Tensor:
        weights = []
        for step, change, rho in reversed(self.steps):
            weights.append(rho * step.dot(vector))
            vector = vector - weights[-1] * change
        vector = vector if self.initial is None else self.initial @ vector
        for step, change, rho in self.steps:
            vector = vector + step * (weights.pop() - rho * change.dot(vector))
        return vector

    def update(self, step: torch.Tensor, change: torch.Tensor, rho: float) -> None:
        self.steps.append((step, change, rho))


class _Point(NamedTuple):
    """A point of a line search."""

    step: float
    height: float
    slope: float
    value: torch.Tensor
    gradient: torch.Tensor


def _between(a: _Point, b: _Point) -> float:
    """The minimum of the cubic through two points, or their middle if that is near either."""
    middle, width = (a.step + b.step) / 2, abs(a.step - b.step)
    d1 = a.slope + b.slope - 3 * (a.height - b.height) / (a.step - b.step)
    square = d1 * d1 - a.slope * b.slope
    if not square >= 0:
        return middle
    d2 = math.copysign(math.sqrt(square), b.step - a.step)
    divisor = b.slope - a.slope + 2 * d2
    step = b.step - (b.step - a.step) * (b.slope + d2 - d1) / divisor if divisor else middle
    return step if abs(step - middle) <= 0.4 * width else middle


def _search(at: Callable[[float], _Point], start: _Point, limits: Limits) -> _Point:
    """A step that meets the strong Wolfe conditions, or else the best one found."""
    low, high, step = start, None, limits.first_step
    for _ in range(limits.search_iterations):
        point = at(step)
        promised = start.height + _DECREASE * step * start.slope
        if not (point.height <= promised and (low is start or point.height < low.height)):
            high = point
        elif abs(point.slope) <= -_CURVATURE * start.slope:
            return point
        else:
            ahead = 1.0 if high is None else high.step - low.step
            low, high = point, (low if point.slope * ahead >= 0 else high)
        if high is None and step < _LONGEST_STEP:
            step = min(2 * step, _LONGEST_STEP)
        elif high is not None and abs(high.step - low.step) >= _SMALLEST_CHANGE:
            step = _between(low, high)
        else:
            break
    return low


def minimize(
    function: Callable[[torch.Tensor], torch.Tensor],
    x: torch.Tensor,
    estimate: Estimate,
    limits: Limits,
) -> list[torch.Tensor]:
    """Whether it converged, the evaluations, the position, value and gradient, and any matrix."""
    calls = 0
    direction = torch.zeros_like(x)

    def at(step: float) -> _Point:
        nonlocal calls
        calls += 1
        with torch.enable_grad():
            position = (x + step * direction).requires_grad_()
            value = function(position)
            (gradient,) = torch.autograd.grad(value.sum(), position)
        return _Point(step, value.item(), gradient.dot(direction).item(), value.detach(), gradient)

    here, converged = at(0.0), False
    for _ in range(limits.iterations):
        direction = -estimate.times(here.gradient)
        start = here._replace(step=0.0, slope=here.gradient.dot(direction).item())
        here = _search(at, start, limits)
        step, change = here.step * direction, here.gradient - start.gradient
        x = x + step
        if (curvature := change.dot(step).item()) > 0:
            estimate.update(step, change, 1 / curvature)
        converged = bool(
            here.gradient.abs().max() < limits.gradient or direction.abs().max() < limits.change
        )
        if converged or here.step == 0:
            break
    counts = [torch.tensor([number], device=x.device) for number in (converged, calls)]
    matrix = [estimate.matrix] if isinstance(estimate, Dense) else []
    return [*counts, x.clone(), here.value, here.gradient, *matrix]
