"""`paddle.nn.modules`: torch's path to the layers."""

import sys

from paddleshim._core.namespace import alias_module as _alias_module
from paddleshim._core.namespace import reexport
from paddleshim.nn.layer import *

_alias_module(f"{__name__}.module", sys.modules["paddleshim.nn.layer.layers"])
_alias_module(f"{__name__}.container", sys.modules["paddleshim.nn.layer.container"])

reexport(globals())
