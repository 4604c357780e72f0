"""`paddle.static.nn`: control flow, and layers as functions that make their own parameters."""

from paddleshim._core.namespace import reexport
from paddleshim.static.nn.control_flow import *
from paddleshim.static.python_ops import py_func

reexport(globals())
