"""`paddle.distributed.auto_parallel`: one model over a mesh of processes, on torch's DTensor."""

from paddleshim._core.namespace import reexport
from paddleshim.distributed.auto_parallel.interface import *
from paddleshim.distributed.auto_parallel.model import Strategy
from paddleshim.distributed.auto_parallel.process_mesh import *

reexport(globals())
