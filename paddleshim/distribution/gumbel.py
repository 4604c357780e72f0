"""The Gumbel distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim.distribution._maths import (
    open_uniform,
)
from paddleshim.distribution._parameters import (
    broadcast,
    in_dtype_of,
)
from paddleshim.distribution.transformed_distribution import TransformedDistribution
from paddleshim.distribution.uniform import Uniform
from paddleshim.tensor import (
    exp,
    log,
    ones_like,
    sqrt,
    square,
    zeros_like,
)


class Gumbel(TransformedDistribution):
    """Gumbel distributions with the mode `loc`."""

    def __init__(self, loc: TensorLike, scale: TensorLike) -> None:
        self.loc, self.scale = broadcast(loc, scale)
        self.base_dist = Uniform(zeros_like(self.loc), ones_like(self.loc))
        self.transforms = ()
        super().__init__(self.base_dist, self.transforms)

    @property
    def mean(self) -> TensorLike:
        return self.loc + self.scale * np.euler_gamma

    @property
    def variance(self) -> TensorLike:
        return square(self.scale) * (math.pi**2 / 6)

    @property
    def stddev(self) -> TensorLike:
        return sqrt(self.variance)

    def sample(self, shape: Sequence[int] = ()) -> TensorLike:
        return self.rsample(shape).detach()

    def rsample(self, shape: Sequence[int] = ()) -> TensorLike:
        return self.loc - self.scale * log(-log(open_uniform(self.loc, shape)))

    def log_prob(self, value: TensorLike) -> TensorLike:
        below = (self.loc - in_dtype_of(self.loc, value)) / self.scale
        return below - exp(below) - log(self.scale)

    def cdf(self, value: TensorLike) -> TensorLike:
        """The chance of a draw of at most `value`, in the dtype of that."""
        return exp(-exp((in_dtype_of(value, self.loc) - value) / in_dtype_of(value, self.scale)))

    def entropy(self) -> TensorLike:
        return log(self.scale) + (1 + np.euler_gamma)


export(globals())
