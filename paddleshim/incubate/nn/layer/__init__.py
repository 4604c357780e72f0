"""The layers of `paddle.incubate.nn`."""

from paddleshim._core.namespace import alias_module as _alias_module
from paddleshim._core.namespace import reexport
from paddleshim.incubate.nn.layer import dense
from paddleshim.incubate.nn.layer.dense import *
from paddleshim.incubate.nn.layer.fused_transformer import *

for _name in ("fused_linear", "fused_dropout_add", "fused_dropout_nd"):
    _alias_module(f"{__name__}.{_name}", dense)

reexport(globals())
