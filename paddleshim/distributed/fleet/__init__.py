"""`paddle.distributed.fleet`: data, model and pipeline parallelism, chosen by a strategy."""

from paddleshim._core.namespace import reexport
from paddleshim._unsupported import NO_SERVER as _NO_SERVER
from paddleshim._unsupported import Unsupported as _Unsupported
from paddleshim.distributed.fleet.base.distributed_strategy import *
from paddleshim.distributed.fleet.base.role_maker import *
from paddleshim.distributed.fleet.base.topology import *
from paddleshim.distributed.fleet.base.util_factory import *
from paddleshim.distributed.fleet.fleet import Fleet

fleet = Fleet()
globals().update({name: getattr(fleet, name) for name in vars(Fleet) if not name.startswith("_")})
MultiSlotDataGenerator = MultiSlotStringDataGenerator = _Unsupported("data generators", _NO_SERVER)

reexport(globals())
