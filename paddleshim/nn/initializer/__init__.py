"""`paddle.nn.initializer`: the first values of parameters."""

from paddleshim._core.namespace import alias_module as _alias_module
from paddleshim._core.namespace import reexport
from paddleshim.nn.initializer import fixed, random
from paddleshim.nn.initializer.fixed import *
from paddleshim.nn.initializer.initializer import *
from paddleshim.nn.initializer.random import *

for _name in ("assign", "bilinear", "constant", "dirac"):
    _alias_module(f"{__name__}.{_name}", fixed)
for _name in ("kaiming", "normal", "orthogonal", "uniform", "xavier"):
    _alias_module(f"{__name__}.{_name}", random)

reexport(globals())
