"""The uniform distribution."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._core.dtype import dtype_name
from paddleshim._core.kernel import cast
from paddleshim._core.namespace import export
from paddleshim.distribution.distribution import (
    Distribution,
    as_parameters,
    in_dtype_of,
    noise,
)
from paddleshim.tensor import log


class Uniform(Distribution):
    """Uniform distributions between `low` and `high`. The density is zero at both ends."""

    def __init__(self, low: Any, high: Any, name: str | None = None) -> None:
        self.low, self.high = as_parameters(low, high)
        self.name, self.dtype = name or "Uniform", dtype_name(self.low.dtype)
        super().__init__(self.low.shape)

    def sample(self, shape: Sequence[int] = (), seed: int = 0) -> Any:
        """Draws. As in Paddle, and unlike in torch, gradients flow through them."""
        width = self.high - self.low
        return noise(width, shape, seed, normal=False) * width + self.low

    def _inside(self, value: Any) -> Any:
        value = in_dtype_of(self.low, value)
        return cast((self.low < value) & (value < self.high), value.dtype)

    def entropy(self) -> Any:
        return log(self.high - self.low)

    def log_prob(self, value: Any) -> Any:
        return log(self._inside(value)) - self.entropy()

    def probs(self, value: Any) -> Any:
        return self._inside(value) / (self.high - self.low)


export(globals())
