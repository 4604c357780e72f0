"""The first probability distributions."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from paddleshim import distribution as current
from paddleshim._core.aliases import TensorLike
from paddleshim._core.tensor import TensorBase
from paddleshim.fluid.layers.arithmetic import reduce_sum
from paddleshim.tensor import assign, cast, diagonal, log, unsqueeze


def _tensor(data: Any) -> Any:
    _check((TensorBase, np.ndarray, list), parameter=data)
    return data if isinstance(data, TensorBase) else cast(assign(data), "float32")


def _check(expected: type | tuple[type, ...], **arguments: object) -> None:
    for name, value in arguments.items():
        if not isinstance(value, expected):
            raise TypeError(f"{name} must be {expected}, but received {type(value).__name__}")


_PARAMETER = (float, np.ndarray, TensorBase, list, tuple)


class _Checked(current.Distribution):
    """Checks the arguments that the first distributions checked."""

    def sample(self, shape: Any = (), seed: int = 0) -> Any:
        _check((list, tuple), shape=shape)
        _check(int, seed=seed)
        return super().sample(shape, seed)  # type: ignore[call-arg]

    def log_prob(self, value: TensorBase) -> TensorLike:
        _check(TensorBase, value=value)
        return super().log_prob(value)


class Uniform(_Checked, current.Uniform):
    """Evenly spread from `low` to `high`."""

    def __init__(self, low: Any, high: Any) -> None:
        _check(_PARAMETER, low=low, high=high)
        super().__init__(low, high)


class Normal(_Checked, current.Normal):
    """Normally distributed about `loc`, with the standard deviation `scale`."""

    def __init__(self, loc: Any, scale: Any) -> None:
        _check(_PARAMETER, loc=loc, scale=scale)
        super().__init__(loc, scale)

    def kl_divergence(self, other: current.Normal) -> TensorLike:
        _check(current.Normal, other=other)
        return super().kl_divergence(other)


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
        _check(MultivariateNormalDiag, other=other)
        ratio, gap = self._variances / other._variances, other.loc - self.loc
        return reduce_sum(ratio - log(ratio) - 1 + gap * gap / other._variances) / 2


__all__ = ["Categorical", "MultivariateNormalDiag", "Normal", "Uniform"]
