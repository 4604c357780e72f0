"""`paddle.regularizer`: penalties on weights, applied by adding their derivative to gradients."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._core import unique_name
from paddleshim._core.mode import mode
from paddleshim._core.namespace import export
from paddleshim._core.tensor import TensorBase
from paddleshim._core.versions import release
from paddleshim._kernels.creation import full_like
from paddleshim._kernels.elementwise import add
from paddleshim._kernels.gradient_lists import add_weight_decay


class WeightDecayRegularizer:
    """The base class. A subclass's call returns the term to add to a parameter's gradient."""

    def __call__(self, param: TensorBase, grad: TensorBase, block: Any) -> TensorBase:
        raise NotImplementedError(f"{type(self).__name__} must define __call__")


class _NormDecay(WeightDecayRegularizer):
    _norm: int

    def __init__(self, coeff: float = 0.0) -> None:
        if coeff is None:
            raise AssertionError("coeff must be a number, but received None")
        self._coeff = coeff

    def __call__(self, param: TensorBase, grad: TensorBase, block: Any = None) -> TensorBase:
        return add_weight_decay([full_like(param, 0)], [param], self._coeff, self._norm)[0]

    def __str__(self) -> str:
        return f"L{self._norm}Decay, coeff={self._coeff:f}"


class L1Decay(_NormDecay):
    """Adds `coeff * sign(param)` to the gradient."""

    _norm = 1


class L2Decay(_NormDecay):
    """Adds `coeff * param` to the gradient."""

    _norm = 2


def _as_regularizer(weight_decay: Any) -> Any:
    """What a `weight_decay` argument stands for: a number is an L2 coefficient."""
    if weight_decay is None or callable(weight_decay):
        return weight_decay
    if not isinstance(weight_decay, (int, float)):
        raise TypeError(f"weight_decay must be a number or a regularizer, not {weight_decay!r}")
    return L2Decay(float(weight_decay))


def _regularize(
    regularizer: Any, params: Sequence[TensorBase], grads: Sequence[TensorBase]
) -> Sequence[TensorBase]:
    """The gradients with the regularizer's terms added."""
    if type(regularizer).__call__ is _NormDecay.__call__:
        if mode.recorder is not None and not release.pir:
            unique_name.skip_unnamed(len(params))
        coeff = regularizer._coeff
        idle = isinstance(coeff, (int, float)) and coeff == 0
        return grads if idle else add_weight_decay(grads, params, coeff, regularizer._norm)
    return [
        add(grad, regularizer(param, grad, getattr(grad, "block", None)))
        for param, grad in zip(params, grads, strict=True)
    ]


export(globals())
