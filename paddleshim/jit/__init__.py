"""`paddle.jit`."""

from paddleshim._core.namespace import reexport
from paddleshim.jit.api import *
from paddleshim.jit.saving import *
from paddleshim.jit.translated_layer import *

reexport(globals())
