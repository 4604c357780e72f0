"""The exponential distribution."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._core.dtype import dtype_name
from paddleshim._core.namespace import export
from paddleshim.distribution._maths import (
    open_uniform,
)
from paddleshim.distribution._parameters import (
    check_kind,
)
from paddleshim.distribution.exponential_family import ExponentialFamily
from paddleshim.tensor import (
    exp,
    expm1,
    log,
    log1p,
    square,
)


class Exponential(ExponentialFamily):
    """The waiting time for events that come at this `rate`."""

    def __init__(self, rate: Any) -> None:
        (self.rate,) = self._to_tensor(rate)
        self.dtype = dtype_name(self.rate.dtype)
        super().__init__(self.rate.shape)

    @property
    def mean(self) -> Any:
        return 1 / self.rate

    @property
    def variance(self) -> Any:
        return 1 / square(self.rate)

    def sample(self, shape: Sequence[int] = ()) -> Any:
        return self.rsample(shape).detach()

    def rsample(self, shape: Sequence[int] = ()) -> Any:
        return -log(open_uniform(self.rate, shape)) / self.rate

    def prob(self, value: Any) -> Any:
        return self.rate * exp(-self.rate * value)

    def log_prob(self, value: Any) -> Any:
        return log(self.rate) - self.rate * value

    def cdf(self, value: Any) -> Any:
        """The chance of a draw of at most `value`."""
        return -expm1(-self.rate * value)

    def icdf(self, value: Any) -> Any:
        """The inverse of `cdf`."""
        return -log1p(-value) / self.rate

    def entropy(self) -> Any:
        return 1 - log(self.rate)

    def kl_divergence(self, other: Exponential) -> Any:
        check_kind(other, Exponential)
        ratio = other.rate / self.rate
        return ratio - log(ratio) - 1

    @property
    def _natural_parameters(self) -> Any:
        return (-self.rate,)

    def _log_normalizer(self, slope: Any) -> Any:
        return -log(-slope)


export(globals())
