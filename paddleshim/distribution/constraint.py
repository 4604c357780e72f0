"""The sets that random variables lie in. Each tests numbers and tensors, element by element."""

from __future__ import annotations

from paddleshim._core.aliases import TensorLike

_SIMPLEX_TOLERANCE = 1e-6


class Constraint:
    """A set. Calling it says which values belong."""

    def __call__(self, value: TensorLike) -> TensorLike:
        raise NotImplementedError

    def check(self, value: TensorLike) -> TensorLike:
        """Which values belong."""
        return self(value)


class Real(Constraint):
    """Everything but NaN."""

    def __call__(self, value: TensorLike) -> TensorLike:
        return value == value


class Range(Constraint):
    """The numbers from `lower` to `upper`, with both."""

    def __init__(self, lower: TensorLike, upper: TensorLike) -> None:
        self._lower, self._upper = lower, upper

    def __call__(self, value: TensorLike) -> TensorLike:
        return (value >= self._lower) & (value <= self._upper)


class Positive(Constraint):
    """The positive numbers and, as in Paddle, zero."""

    def __call__(self, value: TensorLike) -> TensorLike:
        return value >= 0


class Simplex(Constraint):
    """Vectors along the last axis that have no negative element and sum to 1."""

    def __call__(self, value: TensorLike) -> TensorLike:
        return (value >= 0).all(-1) & (abs(value.sum(-1) - 1) < _SIMPLEX_TOLERANCE)


real, positive, simplex = Real(), Positive(), Simplex()
