"""`paddle.distributed.fleet`, for data and model parallelism."""

from paddleshim._core.namespace import reexport
from paddleshim.distributed.fleet.base.distributed_strategy import *
from paddleshim.distributed.fleet.base.role_maker import *
from paddleshim.distributed.fleet.base.topology import *
from paddleshim.distributed.fleet.fleet import *

reexport(globals())
