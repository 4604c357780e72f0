"""A line search for the strong Wolfe conditions (Nocedal and Wright, algorithms 3.5 and 3.6)."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import torch

_DECREASE, _CURVATURE = 1e-4, 0.9
_MOST_TRIALS = 25
_NARROWEST = 1e-9


class Point(NamedTuple):
    """The objective at some step along the line."""

    step: float
    loss: float
    slope: float
    grad: torch.Tensor


def _cubic_minimum(a: Point, b: Point, least: float, most: float) -> float:
    """Where the cubic through two points, with their slopes, is lowest within the bounds."""
    a, b = (a, b) if a.step <= b.step else (b, a)
    try:
        bend = a.slope + b.slope - 3 * (b.loss - a.loss) / (b.step - a.step)
        root = math.sqrt(bend * bend - a.slope * b.slope)
        step = b.step - (b.step - a.step) * (b.slope + root - bend) / (b.slope - a.slope + 2 * root)
    except (ValueError, ZeroDivisionError):
        step = math.nan
    return (least + most) / 2 if math.isnan(step) else min(max(step, least), most)


def strong_wolfe(probe: Callable[[float], Point], start: Point, step: float, reach: float) -> Point:
    """A point with enough decrease and a flat enough slope, or else the best one found.

    `reach` is how far a unit step moves the parameter that moves most.
    """

    def too_high(point: Point) -> bool:
        return point.loss > start.loss + _DECREASE * point.step * start.slope

    def flat(point: Point) -> bool:
        return abs(point.slope) <= -_CURVATURE * start.slope

    # Lengthen the step until a minimum lies between the last two points.
    before, point = start, probe(step)
    for trial in range(_MOST_TRIALS):
        if too_high(point) or (trial > 1 and point.loss >= before.loss):
            break
        if flat(point):
            return point
        if point.slope >= 0:
            break
        least = point.step + 0.01 * (point.step - before.step)
        before, point = point, probe(_cubic_minimum(before, point, least, 10 * point.step))
    else:
        return start if start.loss <= point.loss else point

    # Narrow that interval. A trial may come close to an end once, but not twice in a row.
    low, high = (before, point) if before.loss <= point.loss else (point, before)
    crowded = False
    for _ in range(trial, _MOST_TRIALS):
        left, right = sorted((low.step, high.step))
        if (right - left) * reach < _NARROWEST:
            break
        step, margin = _cubic_minimum(low, high, left, right), 0.1 * (right - left)
        inside = min(max(step, left + margin), right - margin)
        crowded = inside != step and not crowded and left < step < right
        point = probe(step if crowded else inside)
        if too_high(point) or point.loss >= low.loss:
            low, high = (low, point) if low.loss <= point.loss else (point, low)
        elif flat(point):
            return point
        else:
            low, high = point, low if point.slope * (high.step - low.step) >= 0 else high
    return low
