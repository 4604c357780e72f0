"""`paddle.fluid.dygraph`: eager mode, as it first was."""

# mypy: disable-error-code="assignment"

import sys

from paddleshim._core.namespace import alias_module as _alias_module
from paddleshim._core.namespace import reexport
from paddleshim._lazy import defer as _defer
from paddleshim.amp import AmpScaler, amp_decorate, amp_guard
from paddleshim.base import disable_imperative, enable_imperative
from paddleshim.base.dygraph.base import *
from paddleshim.fluid import dygraph_utils
from paddleshim.fluid import schedules as _schedules
from paddleshim.fluid._mode import guard
from paddleshim.fluid.dygraph import layer_object_helper
from paddleshim.fluid.dygraph.backward_strategy import *
from paddleshim.fluid.dygraph.checkpoint import *
from paddleshim.fluid.dygraph.losses import *
from paddleshim.fluid.dygraph.nn import *
from paddleshim.fluid.dygraph.traced_layer import *
from paddleshim.fluid.schedules import *
from paddleshim.jit import (
    ProgramTranslator,
    TranslatedLayer,
    load,
    not_to_static,
    save,
    set_code_level,
    set_verbosity,
)
from paddleshim.jit import dy2static as _dy2static
from paddleshim.jit import to_static as declarative
from paddleshim.jit.dy2static import utils as _dy2static_utils
from paddleshim.nn import (
    BatchNorm,
    Flatten,
    Layer,
    LayerList,
    ParameterList,
    Sequential,
    SpectralNorm,
)
from paddleshim.nn.layer import container as _container
from paddleshim.nn.layer import layers as _layers

dygraph_to_static_func = declarative

_alias_module(f"{__name__}.container", _container)
_alias_module(f"{__name__}.dygraph_to_static", _dy2static)
_alias_module(f"{__name__}.dygraph_to_static.utils", _dy2static_utils)
_alias_module(f"{__name__}.layers", _layers)
_alias_module(f"{__name__}.learning_rate_scheduler", _schedules)
for _name in ("amp", "base", "io", "jit"):
    _alias_module(f"{__name__}.{_name}", sys.modules[__name__])

reexport(globals())
_defer(
    globals(),
    dict.fromkeys(["DataParallel", "ParallelEnv", "prepare_context"], "fluid.dygraph.parallel"),
)
