"""The binomial distribution."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._core.aliases import IntLike, TensorLike
from paddleshim._core.dtype import dtype_name
from paddleshim._core.namespace import export
from paddleshim._kernels import random
from paddleshim.distribution._maths import (
    counts_below,
    expectation,
    repeated,
)
from paddleshim.distribution._parameters import (
    broadcast,
    check_kind,
    in_dtype_of,
    inside_unit,
)
from paddleshim.distribution.distribution import Distribution
from paddleshim.tensor import (
    lgamma,
    log,
    log1p,
)


class Binomial(Distribution):
    """The number of successes in `total_count` trials that each have the chance `probs`."""

    def __init__(self, total_count: IntLike, probs: TensorLike) -> None:
        self.probs, total_count = broadcast(*broadcast(probs), total_count)
        self.total_count = in_dtype_of(self.probs, total_count)
        self.dtype = dtype_name(self.probs.dtype)
        super().__init__(self.probs.shape)

    @property
    def mean(self) -> TensorLike:
        return self.total_count * self.probs

    @property
    def variance(self) -> TensorLike:
        return self.mean * (1 - self.probs)

    def sample(self, shape: Sequence[int] = ()) -> TensorLike:
        draws = random.binomial(self.total_count.detach(), repeated(self.probs.detach(), shape))
        return in_dtype_of(self.probs, draws)

    def log_prob(self, value: TensorLike) -> TensorLike:
        value, probs = in_dtype_of(self.probs, value), inside_unit(self.probs)
        failures = self.total_count - value
        ways = lgamma(self.total_count + 1) - lgamma(failures + 1) - lgamma(value + 1)
        return ways + value * log(probs) + failures * log1p(-probs)

    def _support(self) -> Any:
        return counts_below(self.total_count.max() + 1, self.probs)

    def entropy(self) -> TensorLike:
        own = self.log_prob(self._support())
        return -expectation(own, own)

    def kl_divergence(self, other: Binomial) -> TensorLike:
        check_kind(other, Binomial)
        support = self._support()
        own = self.log_prob(support)
        return expectation(own, own - other.log_prob(support))


export(globals())
