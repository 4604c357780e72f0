"""`paddle.device`: the CPU and the GPUs that torch sees."""

from paddleshim._core.namespace import reexport
from paddleshim.device.cuda import *
from paddleshim.device.selection import *
from paddleshim.device.selection import _convert_to_place

reexport(globals())
