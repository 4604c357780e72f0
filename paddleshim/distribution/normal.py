"""The normal distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.dtype import dtype_name
from paddleshim._core.namespace import export
from paddleshim.distribution._maths import noise
from paddleshim.distribution._parameters import as_parameters, check_kind, observed
from paddleshim.distribution.distribution import Distribution
from paddleshim.tensor import conj, log, square, zeros_like


def _squared_size(x: Any) -> Any:
    return conj(x) * x if x._spec.dtype.is_complex else square(x)


class Normal(Distribution):
    """Normal distributions with the mean `loc` and the standard deviation `scale`.

    A complex `loc` gives the circular complex normal distribution.
    """

    def __init__(self, loc: Any, scale: Any, name: str | None = None) -> None:
        self.loc, self.scale = as_parameters(loc, scale, complex_first=True)
        #: Half the number of real dimensions of a draw.
        self._half = 1.0 if self.loc._spec.dtype.is_complex else 0.5
        self.name, self.dtype = name or "Normal", dtype_name(self.loc.dtype)
        super().__init__(self.loc.shape)

    @property
    def mean(self) -> TensorLike:
        return self.loc

    @property
    def variance(self) -> TensorLike:
        return square(self.scale)

    def sample(self, shape: Sequence[int] = (), seed: int = 0) -> TensorLike:
        """Draws. As in Paddle, and unlike in torch, gradients flow through them."""
        return noise(self.loc + self.scale, shape, seed, normal=True) * self.scale + self.loc

    def rsample(self, shape: Sequence[int] = ()) -> TensorLike:
        return self.sample(shape)

    def _log_normaliser(self) -> Any:
        return 2 * self._half * log(self.scale) + self._half * math.log(math.pi / self._half)

    def entropy(self) -> TensorLike:
        return self._log_normaliser() + self._half + zeros_like(self.loc, self.scale.dtype)

    def log_prob(self, value: TensorLike) -> TensorLike:
        distance = (observed(self.loc, value) - self.loc) / self.scale
        return -self._half * _squared_size(distance) - self._log_normaliser()

    def kl_divergence(self, other: Normal) -> TensorLike:
        check_kind(other, Normal)
        if self._half != other._half:
            raise ValueError("there is no divergence between a real and a complex distribution")
        ratio = square(self.scale / other.scale)
        shift = _squared_size((self.loc - other.loc) / other.scale)
        return self._half * (ratio + shift - 1 - log(ratio))


export(globals())
