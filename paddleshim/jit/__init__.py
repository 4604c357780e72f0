"""`paddle.jit`."""

from paddleshim._core.namespace import reexport
from paddleshim.jit.api import *

reexport(globals())
