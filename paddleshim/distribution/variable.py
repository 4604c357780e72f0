"""Descriptions of random variables, for the domains of transforms."""

from __future__ import annotations

from collections.abc import Sequence

from paddleshim._core.aliases import TensorLike
from paddleshim._kernels.axes import positive_axis
from paddleshim.distribution import constraint
from paddleshim.distribution.constraint import Constraint
from paddleshim.tensor import stack, unstack


class Variable:
    """A random variable whose events have `event_rank` axes and meet a `constraint`."""

    def __init__(
        self, is_discrete: bool = False, event_rank: int = 0, constraint: Constraint | None = None
    ) -> None:
        self._is_discrete, self._event_rank, self._constraint = is_discrete, event_rank, constraint

    @property
    def is_discrete(self) -> bool:
        return self._is_discrete

    @property
    def event_rank(self) -> int:
        return self._event_rank

    def constraint(self, value: TensorLike) -> TensorLike:
        """Which events of `value` are possible."""
        if self._constraint is None:
            raise AssertionError("this variable has no constraint")
        return self._constraint.check(value)


class Real(Variable):
    """A variable of any real value."""

    def __init__(self, event_rank: int = 0) -> None:
        super().__init__(False, event_rank, constraint.real)


class Positive(Variable):
    """A variable that is never negative."""

    def __init__(self, event_rank: int = 0) -> None:
        super().__init__(False, event_rank, constraint.positive)


class Independent(Variable):
    """`base`, with more axes in each event."""

    def __init__(self, base: Variable, reinterpreted_batch_rank: int) -> None:
        self._base, self._reinterpreted_batch_rank = base, reinterpreted_batch_rank
        super().__init__(base.is_discrete, base.event_rank + reinterpreted_batch_rank)

    def constraint(self, value: TensorLike) -> TensorLike:
        possible, rank = self._base.constraint(value), self._reinterpreted_batch_rank
        if possible.ndim < rank:
            raise ValueError(f"an event has {self.event_rank} axes, but the value {value.ndim}")
        return possible.all(list(range(-rank, 0))) if rank else possible


class Stack(Variable):
    """One of `vars` for each index along `axis`."""

    def __init__(self, vars: Sequence[Variable], axis: int = 0) -> None:
        self._vars, self._axis = vars, axis
        rank = max(var.event_rank for var in vars)
        super().__init__(any(var.is_discrete for var in vars), rank + (axis < -rank))

    def constraint(self, value: TensorLike) -> TensorLike:
        parts = unstack(value, positive_axis(self._axis, value.ndim))
        pairs = zip(self._vars, parts, strict=True)
        return stack([var.constraint(part) for var, part in pairs], self._axis)


real, positive = Real(), Positive()
