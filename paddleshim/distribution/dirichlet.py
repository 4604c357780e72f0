"""The Dirichlet distribution."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim._core.tensor import TensorBase
from paddleshim._kernels.distribution import dirichlet
from paddleshim.distribution._maths import (
    log_beta,
    mean_log,
    repeated,
    times_log,
)
from paddleshim.distribution._parameters import (
    check_kind,
)
from paddleshim.distribution.exponential_family import ExponentialFamily
from paddleshim.tensor import (
    square,
)


class Dirichlet(ExponentialFamily):
    """Distributions over the simplex, with a `concentration` for each index of the last axis."""

    def __init__(self, concentration: TensorLike) -> None:
        check_kind(concentration, TensorBase, "concentration")
        if concentration.ndim == 0 or 0 in concentration.shape:
            raise ValueError(f"concentration needs axes and elements, not {concentration.shape}")
        self.concentration = concentration
        super().__init__(concentration.shape[:-1], concentration.shape[-1:])

    @property
    def mean(self) -> TensorLike:
        return self.concentration / self.concentration.sum(-1, keepdim=True)

    @property
    def variance(self) -> TensorLike:
        total = self.concentration.sum(-1, keepdim=True)
        return self.concentration * (total - self.concentration) / (square(total) * (total + 1))

    def sample(self, shape: Sequence[int] = ()) -> TensorLike:
        return dirichlet(repeated(self.concentration.detach(), shape))

    def log_prob(self, value: TensorLike) -> TensorLike:
        return times_log(self.concentration - 1, value).sum(-1) - log_beta(self.concentration)

    def entropy(self) -> TensorLike:
        own = self.concentration
        return log_beta(own) - ((own - 1) * mean_log(own)).sum(-1)

    def kl_divergence(self, other: Dirichlet) -> Any:
        check_kind(other, Dirichlet)
        own, theirs = self.concentration, other.concentration
        return log_beta(theirs) - log_beta(own) + ((own - theirs) * mean_log(own)).sum(-1)

    @property
    def _natural_parameters(self) -> Any:
        return (self.concentration,)

    def _log_normalizer(self, concentration: Any) -> Any:
        return log_beta(concentration)


export(globals())
