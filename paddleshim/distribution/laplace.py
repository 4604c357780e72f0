"""The Laplace distribution."""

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
    in_dtype_of,
    inside_unit,
)
from paddleshim.distribution.distribution import Distribution
from paddleshim.tensor import (
    abs,
    exp,
    expm1,
    log,
    log1p,
    sign,
    square,
)


class Laplace(Distribution):
    """Distributions whose density goes as `exp(-abs(x - loc) / scale)`."""

    def __init__(self, loc: TensorLike, scale: TensorLike) -> None:
        self.loc, self.scale = broadcast(loc, scale)
        super().__init__(self.loc.shape)

    @property
    def mean(self) -> TensorLike:
        return self.loc

    @property
    def variance(self) -> TensorLike:
        return 2 * square(self.scale)

    @property
    def stddev(self) -> TensorLike:
        return math.sqrt(2) * self.scale

    def sample(self, shape: Sequence[int] = ()) -> TensorLike:
        return self.rsample(shape).detach()

    def rsample(self, shape: Sequence[int] = ()) -> TensorLike:
        return self.icdf(inside_unit(open_uniform(self.loc, shape)))

    def _tensor(self, value: Any) -> Any:
        return in_dtype_of(self.scale, *broadcast(value, dtype=self.scale.dtype))

    def log_prob(self, value: TensorLike) -> TensorLike:
        return -log(2 * self.scale) - abs(self._tensor(value) - self.loc) / self.scale

    def cdf(self, value: TensorLike) -> TensorLike:
        """The chance of a draw of at most `value`."""
        offset = self._tensor(value) - self.loc
        return 0.5 - 0.5 * sign(offset) * expm1(-abs(offset) / self.scale)

    def icdf(self, value: TensorLike) -> TensorLike:
        """The inverse of `cdf`."""
        offset = self._tensor(value) - 0.5
        return self.loc - self.scale * sign(offset) * log1p(-2 * abs(offset))

    def entropy(self) -> TensorLike:
        return 1 + log(2 * self.scale)

    def kl_divergence(self, other: Laplace) -> TensorLike:
        check_kind(other, Laplace)
        distance = abs(self.loc - other.loc)
        mean_distance = self.scale * exp(-distance / self.scale) + distance
        return mean_distance / other.scale + log(other.scale / self.scale) - 1


export(globals())
