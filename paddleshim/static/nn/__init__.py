"""`paddle.static.nn`: control flow, and layers as functions that make their own parameters."""

import sys

from paddleshim._core.namespace import alias_module as _alias_module
from paddleshim._core.namespace import reexport
from paddleshim._unsupported import NO_SERVER as _NO_SERVER
from paddleshim._unsupported import Unsupported as _Unsupported
from paddleshim.framework import control_flow as _control_flow
from paddleshim.framework.control_flow import *
from paddleshim.framework.parameter import create_parameter
from paddleshim.static.nn.conv import *
from paddleshim.static.nn.dense import *
from paddleshim.static.nn.loss import *
from paddleshim.static.nn.norm import *
from paddleshim.static.nn.pylayer import *
from paddleshim.static.nn.sequence_lod import *
from paddleshim.static.python_ops import py_func

sparse_embedding = _Unsupported("sparse_embedding", _NO_SERVER)

_alias_module(f"{__name__}.common", sys.modules[__name__])
_alias_module(f"{__name__}.control_flow", _control_flow)

reexport(globals())
