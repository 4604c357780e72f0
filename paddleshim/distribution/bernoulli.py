"""The Bernoulli distribution."""

from __future__ import annotations

from collections.abc import Sequence

from paddleshim._core.aliases import TensorLike
from paddleshim._core.dtype import dtype_name
from paddleshim._core.namespace import export
from paddleshim._kernels import random
from paddleshim._kernels.activation import logsigmoid
from paddleshim.distribution._maths import (
    open_uniform,
    repeated,
)
from paddleshim.distribution._parameters import (
    broadcast,
    check_kind,
    check_static_floats,
    inside_unit,
    observed,
)
from paddleshim.distribution.exponential_family import ExponentialFamily
from paddleshim.tensor import (
    sigmoid,
    where,
)


class Bernoulli(ExponentialFamily):
    """Distributions that give 1 with the chance `probs`, and otherwise 0."""

    def __init__(self, probs: TensorLike, name: str | None = None) -> None:
        check_static_floats(probs)
        self.probs = inside_unit(*broadcast(probs, arrays=True))
        self.logits = self._probs_to_logits(self.probs, is_binary=True)
        self.name, self.dtype = name or "Bernoulli", dtype_name(self.probs.dtype)
        super().__init__(self.probs.shape)

    @property
    def mean(self) -> TensorLike:
        return self.probs

    @property
    def variance(self) -> TensorLike:
        return self.probs * (1 - self.probs)

    def sample(self, shape: Sequence[int] = ()) -> TensorLike:
        return random.bernoulli(repeated(self.probs.detach(), shape))

    def rsample(self, shape: Sequence[int] = (), temperature: float = 1.0) -> TensorLike:
        """The logits of relaxed draws, whose sigmoid nears 0 or 1 as `temperature` falls."""
        check_static_floats(temperature)
        uniform = open_uniform(self.probs, shape)
        logistic, logits = (self._probs_to_logits(p, True) for p in (uniform, self.probs))
        return (logistic + logits) / temperature

    def cdf(self, value: TensorLike) -> TensorLike:
        """The chance of a draw of at most `value`."""
        value = observed(self.probs, value)
        return where(value < 0, 0.0, where(value < 1, 1 - self.probs, 1.0))

    def log_prob(self, value: TensorLike) -> TensorLike:
        value = observed(self.probs, value)
        logits, matched = self.logits, value * self.logits
        return where(
            logits > 0, matched - logits + logsigmoid(logits), matched + logsigmoid(-logits)
        )

    def entropy(self) -> TensorLike:
        return -self.log_prob(self.probs)

    def kl_divergence(self, other: Bernoulli) -> TensorLike:
        check_kind(other, Bernoulli)
        one, zero = (
            sigmoid(own) * (logsigmoid(own) - logsigmoid(theirs))
            for own, theirs in ((self.logits, other.logits), (-self.logits, -other.logits))
        )
        return one + zero


export(globals())
