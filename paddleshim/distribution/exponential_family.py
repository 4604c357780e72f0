"""Exponential families, whose entropy and divergence follow from their log-normaliser."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim.autograd import enable_grad, grad
from paddleshim.distribution._maths import (
    sum_rightmost,
)
from paddleshim.distribution.distribution import Distribution
from paddleshim.tensor import (
    assign,
)


class ExponentialFamily(Distribution):
    """Distributions whose log-density is `t(x) . theta - F(theta) + k(x)`.

    A subclass gives `_natural_parameters` for theta, `_log_normalizer` for F, and
    `_mean_carrier_measure` for the mean of k.
    """

    @property
    def _natural_parameters(self) -> Any:
        raise NotImplementedError

    def _no_normalizer(self, *parameters: Any) -> Any:
        raise NotImplementedError

    _log_normalizer: Callable[..., Any] = _no_normalizer

    @property
    def _mean_carrier_measure(self) -> Any:
        raise NotImplementedError

    def _tangent_at(self, target: Sequence[Any]) -> Any:
        """The plane that touches F at this distribution's parameters, evaluated at others."""
        own = self._natural_parameters
        with enable_grad():
            point = [assign(parameter) for parameter in own]
            for parameter in point:
                parameter.stop_gradient = False
            height = self._log_normalizer(*point)
            slopes = grad([height.sum()], point, create_graph=True)
        for start, end, slope in zip(own, target, slopes, strict=True):
            height = height + sum_rightmost((end - start) * slope, len(self.event_shape))
        return height

    def entropy(self) -> TensorLike:
        carrier = self._mean_carrier_measure
        return self._tangent_at([0] * len(self._natural_parameters)) - carrier


export(globals())
