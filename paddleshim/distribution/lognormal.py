"""The log-normal distribution."""

from __future__ import annotations

from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim.distribution._parameters import (
    check_kind,
)
from paddleshim.distribution.normal import Normal
from paddleshim.distribution.transform import ExpTransform
from paddleshim.distribution.transformed_distribution import TransformedDistribution
from paddleshim.tensor import (
    exp,
    expm1,
    square,
)


class LogNormal(TransformedDistribution):
    """Distributions whose logarithm is `Normal(loc, scale)`."""

    def __init__(self, loc: Any, scale: Any) -> None:
        base = Normal(loc, scale)
        self.loc, self.scale = base.loc, base.scale
        super().__init__(base, [ExpTransform()])

    @property
    def mean(self) -> TensorLike:
        return exp(self.loc + square(self.scale) / 2)

    @property
    def variance(self) -> TensorLike:
        return expm1(square(self.scale)) * exp(2 * self.loc + square(self.scale))

    def entropy(self) -> TensorLike:
        return self._base.entropy() + self.loc

    def kl_divergence(self, other: LogNormal) -> TensorLike:
        check_kind(other, LogNormal)
        return self._base.kl_divergence(other._base)


export(globals())
