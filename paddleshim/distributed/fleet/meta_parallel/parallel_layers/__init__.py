"""Layers and random streams for model parallelism."""

from paddleshim._core.namespace import reexport
from paddleshim.distributed.fleet.layers.mpu import *
from paddleshim.distributed.fleet.meta_parallel.parallel_layers.pp_layers import *

reexport(globals())
