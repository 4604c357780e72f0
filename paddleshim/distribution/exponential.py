"""The exponential distribution."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._core.aliases import TensorLike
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

    def __init__(self, rate: TensorLike) -> None:
        (self.rate,) = self._to_tensor(rate)
        self.dtype = dtype_name(self.rate.dtype)
        super().__init__(self.rate.shape)

    @property
    def mean(self) -> TensorLike:
        return 1 / self.rate

    @property
    def variance(self) -> TensorLike:
        return 1 / square(self.rate)

    def sample(self, shape: Sequence[int] = ()) -> TensorLike:
        return self.rsample(shape).detach()

    def rsample(self, shape: Sequence[int] = ()) -> TensorLike:
        return -log(open_uniform(self.rate, shape)) / self.rate

    def prob(self, value: TensorLike) -> TensorLike:
        return self.rate * exp(-self.rate * value)

    def log_prob(self, value: TensorLike) -> TensorLike:
        return log(self.rate) - self.rate * value

    def cdf(self, value: TensorLike) -> TensorLike:
        """The chance of a draw of at most `value`."""
        return -expm1(-self.rate * value)

    def icdf(self, value: TensorLike) -> TensorLike:
        """The inverse of `cdf`."""
        return -log1p(-value) / self.rate

    def entropy(self) -> TensorLike:
        return 1 - log(self.rate)

    def kl_divergence(self, other: Exponential) -> TensorLike:
        check_kind(other, Exponential)
        ratio = other.rate / self.rate
        return ratio - log(ratio) - 1

    @property
    def _natural_parameters(self) -> Any:
        return (-self.rate,)

    def _log_normalizer(self, slope: Any) -> Any:
        return -log(-slope)


export(globals())
