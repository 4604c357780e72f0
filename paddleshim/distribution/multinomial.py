"""The multinomial distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim._kernels.distribution import sample_counts
from paddleshim.distribution._maths import (
    expectation,
    sample_shape,
    times_log,
)
from paddleshim.distribution._parameters import (
    in_dtype_of,
)
from paddleshim.distribution.binomial import Binomial
from paddleshim.distribution.distribution import Distribution
from paddleshim.tensor import (
    lgamma,
)


class Multinomial(Distribution):
    """How often each index of the last axis comes up in `total_count` trials.

    The chances are `probs` divided by their sum.
    """

    def __init__(self, total_count: int, probs: TensorLike) -> None:
        if not isinstance(total_count, int) or total_count < 1:
            raise ValueError(f"total_count must be a positive integer, not {total_count!r}")
        if probs.ndim == 0:
            raise ValueError("probs must have an axis of categories")
        self.total_count, self.probs = total_count, probs / probs.sum(-1, keepdim=True)
        super().__init__(probs.shape[:-1], probs.shape[-1:])

    @property
    def mean(self) -> TensorLike:
        return self.total_count * self.probs

    @property
    def variance(self) -> TensorLike:
        return self.mean * (1 - self.probs)

    def sample(self, shape: Sequence[int] = ()) -> TensorLike:
        return sample_counts(self.probs.detach(), sample_shape(shape), self.total_count)

    def log_prob(self, value: TensorLike) -> TensorLike:
        value = in_dtype_of(self.probs, value)
        ways = lgamma(value.sum(-1) + 1) - lgamma(value + 1).sum(-1)
        return ways + times_log(value, self.probs).sum(-1)

    def entropy(self) -> TensorLike:
        marginals = Binomial(self.total_count, self.probs)
        counts = marginals._support()
        orderings = expectation(marginals.log_prob(counts), lgamma(counts + 1))
        of_trials = self.total_count * times_log(self.probs, self.probs)
        return (orderings - of_trials).sum(-1) - math.lgamma(self.total_count + 1)


export(globals())
