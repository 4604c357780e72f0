"""`paddle.fluid.contrib`: the parts that have since found other homes."""

from paddleshim._core.namespace import alias_module as _alias_module
from paddleshim._core.namespace import reexport
from paddleshim.fluid.contrib import mixed_precision
from paddleshim.incubate import layers

_alias_module(f"{__name__}.layers", layers)

reexport(globals())
