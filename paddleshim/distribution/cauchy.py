"""The Cauchy distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim.distribution._maths import (
    open_uniform,
)
from paddleshim.distribution._parameters import (
    broadcast,
    check_kind,
    observed,
)
from paddleshim.distribution.distribution import Distribution
from paddleshim.tensor import (
    atan,
    log,
    log1p,
    square,
    tan,
)


class Cauchy(Distribution):
    """Cauchy distributions with the median `loc`, and quartiles that are `scale` away from it."""

    def __init__(self, loc: TensorLike, scale: TensorLike, name: str | None = None) -> None:
        self.loc, self.scale = broadcast(loc, scale)
        self.name, self.dtype = name or "Cauchy", self.loc.dtype
        super().__init__(self.loc.shape)

    @property
    def mean(self) -> Any:
        raise ValueError("a Cauchy distribution has neither a mean nor a variance")

    variance = stddev = mean

    def sample(self, shape: Sequence[int] = (), name: str | None = None) -> TensorLike:
        return self.rsample(shape).detach()

    def rsample(self, shape: Sequence[int] = (), name: str | None = None) -> TensorLike:
        return self.loc + self.scale * tan(math.pi * (open_uniform(self.loc, shape) - 0.5))

    def _standardised(self, value: Any) -> Any:
        return (observed(self.loc, value) - self.loc) / self.scale

    def log_prob(self, value: TensorLike) -> TensorLike:
        return -log1p(square(self._standardised(value))) - log(math.pi * self.scale)

    def cdf(self, value: TensorLike) -> TensorLike:
        """The chance of a draw of at most `value`."""
        return atan(self._standardised(value)) / math.pi + 0.5

    def entropy(self) -> TensorLike:
        return log(self.scale) + math.log(4 * math.pi)

    def kl_divergence(self, other: Cauchy) -> TensorLike:
        check_kind(other, Cauchy)
        spread = square(self.scale + other.scale) + square(self.loc - other.loc)
        return log(spread) - log(4 * self.scale * other.scale)


export(globals())
