"""`paddle.distributed`: data- and model-parallel training on `torch.distributed`."""

from paddleshim._core.namespace import reexport
from paddleshim._lazy import defer as _defer
from paddleshim.distributed.collective import *
from paddleshim.distributed.environment import *
from paddleshim.distributed.group import *
from paddleshim.distributed.processes import *

reexport(globals())
_defer(globals(), {"DataParallel": "distributed.parallel"})
