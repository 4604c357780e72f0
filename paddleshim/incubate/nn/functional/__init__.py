"""`paddle.incubate.nn.functional`."""

from paddleshim._core.namespace import reexport
from paddleshim.incubate.nn.functional.fused import *
from paddleshim.nn.functional import swiglu

reexport(globals())
