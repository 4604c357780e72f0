"""The Poisson distribution."""

from __future__ import annotations

import numbers
from collections.abc import Sequence

from paddleshim._core.aliases import TensorLike
from paddleshim._core.dtype import dtype_name
from paddleshim._core.namespace import export
from paddleshim._kernels import random
from paddleshim.distribution._maths import (
    counts_below,
    expectation,
    repeated,
    times_log,
)
from paddleshim.distribution._parameters import (
    broadcast,
    check_same_batch,
    in_dtype_of,
)
from paddleshim.distribution.distribution import Distribution
from paddleshim.tensor import (
    clip,
    lgamma,
    sqrt,
)

#: The entropy sums over the counts up to this many standard deviations above the mean.
_DEVIATIONS = 30


class Poisson(Distribution):
    """The number of events in a time in which `rate` are expected. A number is a batch of one."""

    def __init__(self, rate: TensorLike) -> None:
        (self.rate,) = broadcast([rate] if isinstance(rate, numbers.Real) else rate, arrays=True)
        self.dtype = dtype_name(self.rate.dtype)
        super().__init__(self.rate.shape)

    @property
    def mean(self) -> TensorLike:
        return self.rate

    @property
    def variance(self) -> TensorLike:
        return self.rate

    def sample(self, shape: Sequence[int] = ()) -> TensorLike:
        return random.poisson(repeated(self.rate.detach(), shape))

    def log_prob(self, value: TensorLike) -> TensorLike:
        value = in_dtype_of(self.rate, value)
        return times_log(value, self.rate) - self.rate - lgamma(value + 1)

    def entropy(self) -> TensorLike:
        most = self.rate.detach().max()
        own = self.log_prob(counts_below(most + _DEVIATIONS * sqrt(clip(most, 1.0)), self.rate))
        return -expectation(own, own)

    def kl_divergence(self, other: Poisson) -> TensorLike:
        check_same_batch(self, other, Poisson)
        own, theirs = self.rate, other.rate
        return times_log(own, own) - times_log(own, theirs) + theirs - own


export(globals())
