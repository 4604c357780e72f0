"""`paddle.fluid.regularizer`."""

from __future__ import annotations

from paddleshim import regularizer as current
from paddleshim._core.namespace import export
from paddleshim.regularizer import WeightDecayRegularizer  # noqa: F401


class L1DecayRegularizer(current.L1Decay):
    """Adds `regularization_coeff * sign(param)` to the gradient."""

    def __init__(self, regularization_coeff: float = 0.0) -> None:
        super().__init__(regularization_coeff)


class L2DecayRegularizer(current.L2Decay):
    """Adds `regularization_coeff * param` to the gradient."""

    def __init__(self, regularization_coeff: float = 0.0) -> None:
        super().__init__(regularization_coeff)


L1Decay = L1DecayRegularizer
L2Decay = L2DecayRegularizer

export(globals())
