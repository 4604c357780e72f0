"""`paddle.incubate.nn`."""

from paddleshim._core.namespace import reexport
from paddleshim.incubate.nn.layer import *

reexport(globals())
