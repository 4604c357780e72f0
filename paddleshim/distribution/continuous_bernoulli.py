"""The continuous Bernoulli distribution."""

from __future__ import annotations

import math
import numbers
from collections.abc import Sequence
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.dtype import dtype_name
from paddleshim._core.namespace import export
from paddleshim.distribution._maths import (
    noise,
)
from paddleshim.distribution._parameters import (
    broadcast,
    check_same_batch,
    in_dtype_of,
    inside_unit,
)
from paddleshim.distribution.distribution import Distribution
from paddleshim.tensor import (
    clip,
    expm1,
    log,
    log1p,
    square,
    where,
)


class ContinuousBernoulli(Distribution):
    """Distributions over [0, 1] whose density goes as `probs ** x * (1 - probs) ** (1 - x)`.

    The closed forms are 0 / 0 at a half, so series stand in for them between the `lims`.
    A number is a batch of one.
    """

    def __init__(self, probs: TensorLike, lims: Sequence[float] = (0.499, 0.501)) -> None:
        (probs,) = broadcast([probs] if isinstance(probs, numbers.Real) else probs, arrays=True)
        self.probs, (self.lims,) = inside_unit(probs), broadcast(lims, arrays=True)
        self.dtype = dtype_name(probs.dtype)
        super().__init__(probs.shape)

    def _far(self) -> tuple[Any, Any, Any]:
        """Where the closed forms hold, `probs` that are safe to put in them, and their logits."""
        low, high = in_dtype_of(self.probs, self.lims).unbind()
        far = (self.probs <= low) | (self.probs > high)
        safe = where(far, self.probs, 0.25)
        return far, safe, self._probs_to_logits(safe, is_binary=True)

    def _log_constant(self) -> Any:
        far, probs, logits = self._far()
        x = square(self.probs - 0.5)
        return where(far, log(logits / (2 * probs - 1)), math.log(2) + (4 / 3 + 104 / 45 * x) * x)

    @property
    def mean(self) -> TensorLike:
        far, probs, logits = self._far()
        x = self.probs - 0.5
        series = 0.5 + (1 / 3 + 16 / 45 * square(x)) * x
        return where(far, probs / (2 * probs - 1) - 1 / logits, series)

    @property
    def variance(self) -> TensorLike:
        far, probs, logits = self._far()
        x = square(self.probs - 0.5)
        closed = probs * (probs - 1) / square(1 - 2 * probs) + 1 / square(logits)
        return where(far, closed, 1 / 12 - (1 / 15 - 128 / 945 * x) * x)

    def sample(self, shape: Sequence[int] = ()) -> TensorLike:
        return self.rsample(shape).detach()

    def rsample(self, shape: Sequence[int] = ()) -> TensorLike:
        return self.icdf(noise(self.probs, shape, 0, normal=False))

    def log_prob(self, value: TensorLike) -> TensorLike:
        value = in_dtype_of(self.probs, value)
        return self._log_constant() + (value * log(self.probs) + (1 - value) * log1p(-self.probs))

    def cdf(self, value: TensorLike) -> TensorLike:
        """The chance of a draw of at most `value`."""
        far, _, logits = self._far()
        value = clip(in_dtype_of(self.probs, value), 0.0, 1.0)
        return where(far, expm1(logits * value) / expm1(logits), value)

    def icdf(self, value: TensorLike) -> TensorLike:
        """The inverse of `cdf`."""
        far, _, logits = self._far()
        value = in_dtype_of(self.probs, value)
        return where(far, log1p(value * expm1(logits)) / logits, value)

    def entropy(self) -> TensorLike:
        return -self.log_prob(self.mean)  # the log-density is linear

    def kl_divergence(self, other: ContinuousBernoulli) -> TensorLike:
        check_same_batch(self, other, ContinuousBernoulli)
        mean = self.mean
        return self.log_prob(mean) - other.log_prob(mean)


export(globals())
