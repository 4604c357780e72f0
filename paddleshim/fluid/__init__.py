"""`paddle.fluid`: the API of Paddle 1.x and early 2.x, as adapters over the current one."""

from paddleshim._core.namespace import reexport
from paddleshim.base import *
from paddleshim.fluid import core, framework

reexport(globals())
