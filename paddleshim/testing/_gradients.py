"""When a gradient counts as right."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from paddleshim.testing._case import Data
from paddleshim.testing._comparing import numbers
from paddleshim.testing._running import Feed, Route
from paddleshim.testing.helpers import convert_float_to_uint16

_DIRECTIONS = 2
#: The step of finite differences in float64.
_DOUBLE_STEP = 1e-6
#: What rounding leaves of finite differences with the test's own step, which is 0.005 by default.
_COARSE_TOLERANCE = 0.005
#: The least relative tolerance, by dtype. uint16 holds bfloat16.
_LEAST_TOLERANCES = {"float16": 0.01, "uint16": 0.04}


def _margin(gradient: np.ndarray, tolerance: float) -> np.ndarray:
    """How far each element may be off. The small ones are rounded as coarsely as the large."""
    is_double = gradient.real.dtype == np.float64
    sizes = np.abs(np.nan_to_num(gradient, posinf=0, neginf=0))
    floor = sizes.max(initial=0) * (0.01 if is_double else 1)
    return tolerance * np.maximum(sizes, floor) + (1e-9 if is_double else 1e-7)


def _is_same(actual: np.ndarray, expected: np.ndarray, tolerance: float) -> bool:
    """Whether two gradients of one size agree."""
    actual, expected = actual.ravel(), expected.ravel()
    margin = _margin(expected.astype(actual.dtype), tolerance)
    return bool(np.isclose(actual, expected, rtol=0, atol=margin, equal_nan=True).all())


def _assert_gradient(what: str, actual: np.ndarray, expected: Any, tolerance: float) -> None:
    """Compare a gradient with the one that a test gives."""
    expected = numbers(expected)
    if actual.size != expected.size:
        raise AssertionError(f"{what} has the shape {actual.shape}, not {expected.shape}")
    if not _is_same(actual, expected, tolerance):
        np.testing.assert_array_equal(actual.ravel(), expected.ravel(), err_msg=what)


def _assert_slopes(
    what: str,
    gradient: np.ndarray,
    change: Callable[[np.ndarray], float],
    x: np.ndarray,
    delta: float,
    tolerance: float,
) -> None:
    """Compare a gradient with finite differences. `change` is a point's loss less that at `x`.

    Steps in random directions settle most cases in a few runs. If they disagree, each element is
    moved alone, and its gradient must lie between the slopes on its two sides, as at a kink.
    """
    units = (1, 1j) if np.iscomplexobj(x) else (1,)

    def along(direction: np.ndarray) -> tuple[float, float]:
        """The slopes before and after `x`."""
        before, after = (change((x + step * direction).astype(x.dtype)) for step in (-delta, delta))
        return -before / delta, after / delta

    def agrees(direction: np.ndarray) -> bool:
        predicted = np.vdot(gradient, direction).real
        typical = np.linalg.norm(gradient.ravel()) / np.sqrt(max(gradient.size, 1))
        return abs(sum(along(direction)) / 2 - predicted) <= tolerance * typical + 1e-9

    signs = [sign * unit for unit in units for sign in (-1.0, 1.0)]
    if all(map(agrees, np.random.default_rng(0).choice(signs, (_DIRECTIONS, *x.shape)))):
        return
    margins = _margin(gradient, tolerance)
    for index in np.ndindex(x.shape):
        for unit in units:
            direction = np.zeros_like(x)
            direction[index] = unit
            slopes, found = along(direction), (gradient[index] / unit).real
            if not min(slopes) - margins[index] <= found <= max(slopes) + margins[index]:
                raise AssertionError(
                    f"{what} is {found:.6g} at {list(index)}, "
                    f"but finite differences give {sum(slopes) / 2:.6g}"
                )


def output_weights(results: Mapping[str, Any], given: Any, is_mean: bool) -> Feed:
    """The gradient of each output: the test's, that of the mean, or one that hides no mistake."""
    listed = given if isinstance(given, (list, tuple)) else [given] * len(results)
    draw, weights = np.random.default_rng(0), {}
    for (name, result), weight in zip(results.items(), listed, strict=True):
        array = np.array(result)
        if weight is None:
            share = 1 / max(array.size, 1) / len(results)
            weight = np.full(array.shape, share) if is_mean else draw.uniform(0.5, 1.5, array.shape)
        weight = numbers(weight).reshape(array.shape)
        is_bfloat16 = array.dtype == np.uint16
        weights[name] = Data(
            convert_float_to_uint16(weight) if is_bfloat16 else weight.astype(array.dtype)
        )
    return weights


def _loss_change(route: Route, feed: Feed, name: str, weights: Feed) -> Callable[..., float]:
    """How the weighted sum of the outputs changes when one input takes another value."""
    feed = {key: data._replace(array=numbers(data.array)) for key, data in feed.items()}
    forward = route.forward(feed, list(weights))
    start = {key: numbers(np.array(result)) for key, result in forward(feed).items()}
    factors = {key: numbers(weight.array).astype(complex) for key, weight in weights.items()}

    def change(x: np.ndarray) -> float:
        results = forward({**feed, name: feed[name]._replace(array=x)})
        moved = {key: numbers(np.array(result)) - start[key] for key, result in results.items()}
        return sum(np.vdot(factors[key], moved[key]).real for key in factors)

    return change


@dataclass
class GradientCheck:
    """Checks gradients of the weighted sum of the outputs that `route` gives for `feed`."""

    route: Route
    feed: Feed
    weights: Feed
    delta: float
    max_relative_error: float
    #: The gradients that finite differences have confirmed, which need not be taken twice.
    confirmed: dict[str, np.ndarray] = field(default_factory=dict)

    def __call__(self, what: str, name: str, found: Any, stated: np.ndarray | None) -> None:
        gradient, x = numbers(np.array(found)), self.feed[name].array
        least = _LEAST_TOLERANCES.get(x.dtype.name, 1e-5)
        tolerance = max(self.max_relative_error, least)
        if stated is not None:
            _assert_gradient(what, gradient, stated, tolerance)
        elif name not in self.confirmed or not _is_same(gradient, self.confirmed[name], least):
            change = _loss_change(self.route, self.feed, name, self.weights)
            compare = partial(_assert_slopes, what, gradient.reshape(x.shape), change, numbers(x))
            try:
                compare(_DOUBLE_STEP if x.real.dtype == np.float64 else self.delta, tolerance)
            except AssertionError:  # an operator may be less exact than its dtype
                compare(self.delta, max(tolerance, _COARSE_TOLERANCE))
            self.confirmed[name] = gradient
