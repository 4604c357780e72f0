"""Model and pipeline parallelism in eager mode."""

from paddleshim._core.namespace import reexport
from paddleshim.distributed.fleet.meta_parallel.parallel_layers import *
from paddleshim.distributed.fleet.meta_parallel.pipeline_parallel import *
from paddleshim.distributed.fleet.meta_parallel.tensor_parallel import *

reexport(globals())
