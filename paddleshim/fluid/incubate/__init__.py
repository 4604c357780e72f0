"""`paddle.fluid.incubate`: the first `fleet`, and data generators."""

from paddleshim._core.namespace import alias_module as _alias_module
from paddleshim._core.namespace import reexport
from paddleshim.distributed.fleet import data_generator

_alias_module(f"{__name__}.data_generator", data_generator)

reexport(globals())
