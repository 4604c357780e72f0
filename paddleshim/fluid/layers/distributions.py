"""The first probability distributions."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from paddleshim import distribution as current
from paddleshim._core.aliases import TensorLike
from paddleshim._core.tensor import TensorBase
from paddleshim.distribution import Normal, Uniform
from paddleshim.fluid.layers.arithmetic import reduce_sum
from paddleshim.tensor import assign, cast, diagonal, log, unsqueeze


def _tensor(data: Any) -> Any:
    if not isinstance(data, (TensorBase, np.ndarray, list)):
        raise TypeError(f"expected a tensor, an array or a list, not {type(data).__name__}")
    return data if isinstance(data, TensorBase) else cast(assign(data), "float32")


class Categorical(current.Categorical):
    """Classes with the chances `softmax(logits)`. Its figures keep the last axis."""

    def __init__(self, logits: Any) -> None:
        super().__init__(_tensor(logits))

    def entropy(self) -> TensorLike:
        return unsqueeze(super().entropy(), -1) if self.logits.ndim > 1 else super().entropy()


class MultivariateNormalDiag:
    """Independent normal variables. `scale` is their covariance, a diagonal matrix."""

    def __init__(self, loc: Any, scale: Any) -> None:
        self.loc, self.scale = _tensor(loc), _tensor(scale)
        self._variances = diagonal(self.scale)

    def entropy(self) -> Any:
        """The entropy, in nats."""
        return reduce_sum(log(self._variances * (2 * math.pi * math.e))) / 2

    def kl_divergence(self, other: MultivariateNormalDiag) -> Any:
        """The divergence of this distribution from `other`."""
        if not isinstance(other, MultivariateNormalDiag):
            raise TypeError(f"expected a MultivariateNormalDiag, not {type(other).__name__}")
        ratio, gap = self._variances / other._variances, other.loc - self.loc
        return reduce_sum(ratio - log(ratio) - 1 + gap * gap / other._variances) / 2


__all__ = ["Categorical", "MultivariateNormalDiag", "Normal", "Uniform"]
