"""`paddle.distributed.fleet.utils`."""

from paddleshim._core.namespace import reexport
from paddleshim.distributed.fleet.recompute.recompute import *

reexport(globals())
