"""`paddle.fluid.average`."""

from __future__ import annotations

from typing import Any

from paddleshim._core.namespace import export
from paddleshim.fluid.metrics import Accuracy


class WeightedAverage(Accuracy):
    """The weighted mean of numbers or arrays."""

    def add(self, value: Any, weight: float) -> None:
        """Count a value."""
        self.update(value, weight)


export(globals())
