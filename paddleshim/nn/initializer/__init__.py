"""`paddle.nn.initializer`: the first values of parameters."""

from paddleshim._core.namespace import alias_module as _alias_module
from paddleshim._core.namespace import reexport
from paddleshim.framework.initializers import base, fixed, random
from paddleshim.framework.initializers.base import *
from paddleshim.framework.initializers.fixed import *
from paddleshim.framework.initializers.random import *

_alias_module(f"{__name__}.initializer", base)
for _name in ("assign", "bilinear", "constant", "dirac"):
    _alias_module(f"{__name__}.{_name}", fixed)
for _name in ("kaiming", "normal", "orthogonal", "uniform", "xavier"):
    _alias_module(f"{__name__}.{_name}", random)

reexport(globals())
