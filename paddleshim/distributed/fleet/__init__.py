"""`paddle.distributed.fleet`: data, model and pipeline parallelism, chosen by a strategy."""

from paddleshim._core.namespace import reexport
from paddleshim.distributed.fleet.base.distributed_strategy import *
from paddleshim.distributed.fleet.base.role_maker import *
from paddleshim.distributed.fleet.base.topology import *
from paddleshim.distributed.fleet.base.util_factory import *
from paddleshim.distributed.fleet.data_generator import *
from paddleshim.distributed.fleet.dataset import *
from paddleshim.distributed.fleet.fleet import Fleet

fleet = Fleet()
globals().update({name: getattr(fleet, name) for name in vars(Fleet) if not name.startswith("_")})

reexport(globals())
