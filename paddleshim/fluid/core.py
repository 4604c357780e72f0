"""`paddle.fluid.core`: `paddle.base.core`, and the names that it has dropped."""

# ruff: noqa: F401, F403  (it gathers names)

from paddleshim._core.namespace import reexport
from paddleshim._lazy import defer as _defer
from paddleshim._unsupported import hint as _hint
from paddleshim.base.core import *
from paddleshim.base.core import _PREDICTOR, _Scope, globals

#: What Paddle 1.x raised for every error of its engine. Most have since become this.
EnforceNotMet = ValueError
#: They tuned when memory was freed, and how gradients were grouped for sending.
_set_eager_deletion_mode = _set_fuse_parameter_group_size = _set_fuse_parameter_memory_size = _hint

reexport(vars())
_defer(
    vars(),
    dict.fromkeys(_PREDICTOR, "inference.analysis")
    | {"BackwardStrategy": "fluid.dygraph.backward_strategy", "ops": "fluid._eager_operators"},
)
