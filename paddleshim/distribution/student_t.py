"""Student's t distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim._kernels import random
from paddleshim.distribution._maths import (
    noise,
    repeated,
)
from paddleshim.distribution._parameters import (
    check_positive,
    observed,
)
from paddleshim.distribution.distribution import Distribution
from paddleshim.tensor import (
    digamma,
    lgamma,
    log,
    log1p,
    rsqrt,
    square,
    where,
)


class StudentT(Distribution):
    """Student's t distributions with `df` degrees of freedom, scaled and then shifted by `loc`."""

    def __init__(self, df: TensorLike, loc: Any, scale: Any, name: str | None = None) -> None:
        self.df, self.loc, self.scale = self._broadcast_all(df, loc, scale)
        check_positive("df", self.df, or_zero=True)
        check_positive("scale", self.scale, or_zero=True)
        self.name = name or "StudentT"
        super().__init__(self.df.shape)

    @property
    def mean(self) -> TensorLike:
        return where(self.df > 1, self.loc, math.nan)

    @property
    def variance(self) -> TensorLike:
        finite = square(self.scale) * self.df / where(self.df > 2, self.df - 2, 1.0)
        return where(self.df > 1, where(self.df > 2, finite, math.inf), math.nan)

    def sample(self, shape: Sequence[int] = ()) -> TensorLike:
        """Draws. As in Paddle, and unlike in torch, gradients flow through them."""
        squares = 2 * random.standard_gamma(repeated(0.5 * self.df.detach(), shape))
        standard = noise(self.df, shape, 0, normal=True) * rsqrt(squares / self.df)
        return self.loc + self.scale * standard

    def _log_normaliser(self) -> Any:
        half = 0.5 * self.df
        return log(self.scale) + 0.5 * log(math.pi * self.df) + lgamma(half) - lgamma(half + 0.5)

    def log_prob(self, value: TensorLike) -> TensorLike:
        distance = (observed(self.df, value) - self.loc) / self.scale
        return -0.5 * (self.df + 1) * log1p(square(distance) / self.df) - self._log_normaliser()

    def entropy(self) -> TensorLike:
        half = 0.5 * self.df
        return self._log_normaliser() + (half + 0.5) * (digamma(half + 0.5) - digamma(half))


export(globals())
