"""What `fleet.distributed_optimizer` wraps an optimiser in."""

from paddleshim._core.namespace import reexport
from paddleshim.distributed.fleet.meta_optimizers.dygraph_optimizer import *

reexport(globals())
