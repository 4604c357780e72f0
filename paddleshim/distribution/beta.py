"""The beta distribution."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim.distribution._maths import (
    log_beta,
)
from paddleshim.distribution._parameters import (
    broadcast,
    check_kind,
)
from paddleshim.distribution.dirichlet import Dirichlet
from paddleshim.distribution.exponential_family import ExponentialFamily
from paddleshim.tensor import (
    square,
    squeeze,
    stack,
)


class Beta(ExponentialFamily):
    """Distributions whose density goes as `x ** (alpha - 1) * (1 - x) ** (beta - 1)`."""

    def __init__(self, alpha: TensorLike, beta: TensorLike) -> None:
        self.alpha, self.beta = broadcast(alpha, beta)
        self._dirichlet = Dirichlet(stack([self.alpha, self.beta], -1))
        super().__init__(self.alpha.shape)

    @property
    def mean(self) -> TensorLike:
        return self.alpha / (self.alpha + self.beta)

    @property
    def variance(self) -> TensorLike:
        total = self.alpha + self.beta
        return self.alpha * self.beta / (square(total) * (total + 1))

    def sample(self, shape: Sequence[int] = ()) -> TensorLike:
        """Draws. As in Paddle, a last axis of size 1 is dropped."""
        draws = self._dirichlet.sample(shape)[..., 0]
        return squeeze(draws, -1) if draws.shape[-1:] == [1] else draws

    def log_prob(self, value: TensorLike) -> TensorLike:
        return self._dirichlet.log_prob(stack([value, 1 - value], -1))

    def entropy(self) -> TensorLike:
        return self._dirichlet.entropy()

    def kl_divergence(self, other: Beta) -> Any:
        check_kind(other, Beta)
        return self._dirichlet.kl_divergence(other._dirichlet)

    @property
    def _natural_parameters(self) -> Any:
        return self.alpha, self.beta

    def _log_normalizer(self, alpha: Any, beta: Any) -> Any:
        return log_beta(stack([alpha, beta], -1))


export(globals())
