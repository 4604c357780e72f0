"""The normal distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from paddleshim._core.dtype import dtype_name
from paddleshim._core.namespace import export
from paddleshim._kernels.distribution import standard_noise
from paddleshim.distribution.distribution import (
    Distribution,
    as_parameters,
    check_kind,
    in_dtype_of,
    sample_shape,
)
from paddleshim.tensor import log, square, zeros_like

_LOG_SQRT_TAU = math.log(math.tau) / 2


class Normal(Distribution):
    """Normal distributions with the mean `loc` and the standard deviation `scale`."""

    def __init__(self, loc: Any, scale: Any, name: str | None = None) -> None:
        self.loc, self.scale = as_parameters(loc, scale)
        self.name, self.dtype = name or "Normal", dtype_name(self.loc.dtype)
        super().__init__(self.loc.shape)

    @property
    def mean(self) -> Any:
        return self.loc

    @property
    def variance(self) -> Any:
        return square(self.scale)

    def sample(self, shape: Sequence[int] = (), seed: int = 0) -> Any:
        """Draws. As in Paddle, and unlike in torch, gradients flow through them."""
        noise = standard_noise(self.loc + self.scale, sample_shape(shape), True, seed)
        return noise * self.scale + self.loc

    def rsample(self, shape: Sequence[int] = ()) -> Any:
        return self.sample(shape)

    def entropy(self) -> Any:
        return log(self.scale + zeros_like(self.loc)) + (0.5 + _LOG_SQRT_TAU)

    def log_prob(self, value: Any) -> Any:
        distance = (in_dtype_of(self.loc, value) - self.loc) / self.scale
        return -0.5 * square(distance) - log(self.scale) - _LOG_SQRT_TAU

    def kl_divergence(self, other: Normal) -> Any:
        check_kind(other, Normal)
        ratio = square(self.scale / other.scale)
        return 0.5 * (ratio + square((self.loc - other.loc) / other.scale) - 1 - log(ratio))


export(globals())
