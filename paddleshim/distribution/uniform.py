"""The uniform distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.dtype import dtype_name
from paddleshim._core.kernel import cast
from paddleshim._core.namespace import export
from paddleshim.distribution._maths import noise
from paddleshim.distribution._parameters import as_parameters, check_kind, observed
from paddleshim.distribution.distribution import Distribution
from paddleshim.tensor import log, where


class Uniform(Distribution):
    """Uniform distributions between `low` and `high`. The density is zero at both ends."""

    def __init__(self, low: Any, high: Any, name: str | None = None) -> None:
        self.low, self.high = as_parameters(low, high)
        self.name, self.dtype = name or "Uniform", dtype_name(self.low.dtype)
        super().__init__(self.low.shape)

    def sample(self, shape: Sequence[int] = (), seed: int = 0) -> TensorLike:
        """Draws. As in Paddle, and unlike in torch, gradients flow through them."""
        width = self.high - self.low
        return noise(width, shape, seed, normal=False) * width + self.low

    def _inside(self, value: Any) -> Any:
        value = observed(self.low, value)
        return cast((self.low < value) & (value < self.high), value.dtype)

    def entropy(self) -> TensorLike:
        return log(self.high - self.low)

    def log_prob(self, value: TensorLike) -> TensorLike:
        return log(self._inside(value)) - self.entropy()

    def probs(self, value: TensorLike) -> TensorLike:
        return self._inside(value) / (self.high - self.low)

    def kl_divergence(self, other: Uniform) -> Any:
        check_kind(other, Uniform)
        uncovered = (self.low < other.low) | (other.high < self.high)
        return where(uncovered, math.inf, other.entropy() - self.entropy())


export(globals())
