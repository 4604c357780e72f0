"""`paddle.static`: recorded programs."""

import paddleshim.tensor
from paddleshim._core.namespace import reexport
from paddleshim._ir.backward import *
from paddleshim._ir.program import (
    Program,
    default_main_program,
    default_startup_program,
)
from paddleshim._ir.scope import Scope, global_scope, scope_guard
from paddleshim._lazy import defer as _defer
from paddleshim.framework.parameter import create_parameter
from paddleshim.static.compiled import *
from paddleshim.static.ema import *
from paddleshim.static.executor import *
from paddleshim.static.input import *
from paddleshim.static.io import *
from paddleshim.static.metrics import *
from paddleshim.static.places import *
from paddleshim.static.python_ops import *
from paddleshim.static.variables import *  # type: ignore[assignment]  # its Variable is the public one
from paddleshim.tensor.indexing import setitem

reexport(globals())
_defer(globals(), {"accuracy": "metric", "WeightNormParamAttr": "static.nn.weight_norm"})
