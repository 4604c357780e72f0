"""The gamma distribution."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.dtype import dtype_name
from paddleshim._core.namespace import export
from paddleshim._kernels import random
from paddleshim.distribution._maths import (
    repeated,
    times_log,
)
from paddleshim.distribution._parameters import (
    check_kind,
)
from paddleshim.distribution.exponential_family import ExponentialFamily
from paddleshim.tensor import (
    digamma,
    lgamma,
    log,
    square,
)


class Gamma(ExponentialFamily):
    """Distributions whose density goes as `x ** (concentration - 1) * exp(-rate * x)`."""

    def __init__(self, concentration: TensorLike, rate: TensorLike) -> None:
        self.concentration, self.rate = self._to_tensor(concentration, rate)
        self.dtype = dtype_name(self.concentration.dtype)
        super().__init__(self.concentration.shape)

    @property
    def mean(self) -> TensorLike:
        return self.concentration / self.rate

    @property
    def variance(self) -> TensorLike:
        return self.concentration / square(self.rate)

    def sample(self, shape: Sequence[int] = ()) -> TensorLike:
        return self.rsample(shape).detach()

    def rsample(self, shape: Sequence[int] = ()) -> TensorLike:
        """Draws. As in Paddle, gradients reach `rate` but not `concentration`."""
        return random.standard_gamma(repeated(self.concentration.detach(), shape)) / self.rate

    def log_prob(self, value: TensorLike) -> TensorLike:
        order, rate = self.concentration, self.rate
        return order * log(rate) + times_log(order - 1, value) - rate * value - lgamma(order)

    def entropy(self) -> TensorLike:
        order = self.concentration
        return order - log(self.rate) + lgamma(order) + (1 - order) * digamma(order)

    def kl_divergence(self, other: Gamma) -> TensorLike:
        check_kind(other, Gamma)
        own, theirs = self.concentration, other.concentration
        of_rates = theirs * log(self.rate / other.rate) + (other.rate - self.rate) * self.mean
        return of_rates + (lgamma(theirs) - lgamma(own)) + (own - theirs) * digamma(own)

    @property
    def _natural_parameters(self) -> Any:
        return self.concentration - 1, -self.rate

    def _log_normalizer(self, power: Any, slope: Any) -> Any:
        return lgamma(power + 1) - (power + 1) * log(-slope)


export(globals())
