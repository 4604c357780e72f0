"""`paddle.fluid.core`: `paddle.base.core`, and the names that it has dropped."""

# ruff: noqa: F401, F403  (it gathers names)

from paddleshim._core.namespace import reexport
from paddleshim._lazy import defer as _defer
from paddleshim.base.core import *
from paddleshim.base.core import _PREDICTOR, _Scope, globals

#: What Paddle 1.x raised for every error of its engine. Most have since become this.
EnforceNotMet = ValueError

reexport(vars())
_defer(
    vars(),
    dict.fromkeys(_PREDICTOR, "inference.analysis")
    | {"BackwardStrategy": "fluid.dygraph.backward_strategy"},
)
