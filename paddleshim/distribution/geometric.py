"""The geometric distribution."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Any

from paddleshim._core.aliases import IntLike, TensorLike
from paddleshim._core.namespace import export
from paddleshim.distribution._maths import (
    open_uniform,
    times_log,
)
from paddleshim.distribution._parameters import (
    broadcast,
    check_kind,
    in_dtype_of,
)
from paddleshim.distribution.distribution import Distribution
from paddleshim.tensor import (
    floor,
    log,
    log1p,
    sqrt,
)


class Geometric(Distribution):
    """The number of failures before the first success, in trials with the chance `probs`."""

    def __init__(self, probs: TensorLike) -> None:
        (self.probs,) = broadcast(probs, dtype="float32")
        super().__init__(self.probs.shape)

    @property
    def mean(self) -> TensorLike:
        return 1 / self.probs - 1

    @property
    def variance(self) -> TensorLike:
        return self.mean / self.probs

    @property
    def stddev(self) -> TensorLike:
        return sqrt(self.variance)

    def sample(self, shape: Sequence[int] = ()) -> TensorLike:
        return self.rsample(shape).detach()

    def rsample(self, shape: Sequence[int] = ()) -> TensorLike:
        return floor(log(open_uniform(self.probs, shape)) / log1p(-self.probs))

    def _all_fail(self, trials: Any) -> Any:
        if not isinstance(trials, numbers.Integral):
            trials = in_dtype_of(self.probs, trials)
        return (1 - self.probs) ** trials

    def pmf(self, k: IntLike) -> TensorLike:
        """The chance of `k` failures."""
        return self._all_fail(k) * self.probs

    def log_pmf(self, k: IntLike) -> TensorLike:
        """The logarithm of `pmf`."""
        return log(self.pmf(k))

    def cdf(self, k: IntLike) -> TensorLike:
        """The chance of at most `k` failures."""
        return 1 - self._all_fail(k) * (1 - self.probs)

    def entropy(self) -> TensorLike:
        success, failure = self.probs, 1 - self.probs
        return -(times_log(failure, failure) + times_log(success, success)) / success

    def kl_divergence(self, other: Geometric) -> TensorLike:
        """As in Paddle, the divergence of one trial: `probs` times that of the distributions."""
        check_kind(other, Geometric)
        own, theirs = self.probs, other.probs
        return own * log(own / theirs) + times_log(1 - own, (1 - own) / (1 - theirs))


export(globals())
