"""The parts of a model-parallel network."""

from paddleshim._core.namespace import reexport
from paddleshim.distributed.fleet.layers.mpu.mp_layers import *
from paddleshim.distributed.fleet.layers.mpu.random import *

reexport(globals())
