"""`paddle.fluid.transpiler`: rewriting recorded programs."""

from paddleshim._core.namespace import reexport
from paddleshim._unsupported import NO_SERVER as _NO_SERVER
from paddleshim._unsupported import hint as _hint
from paddleshim._unsupported import mark_unsupported as _mark
from paddleshim.fluid.transpiler.distribute_transpiler import *

#: A run frees each tensor after its last use in any case.
memory_optimize = release_memory = _hint
_mark(globals(), "HashName RoundRobin", _NO_SERVER)

reexport(globals())
