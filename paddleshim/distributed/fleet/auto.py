"""`paddle.distributed.fleet.auto`."""

from paddleshim._core.namespace import reexport
from paddleshim._unsupported import Unsupported as _Unsupported
from paddleshim.distributed.auto_parallel import *  # noqa: F403

Engine = _Unsupported("auto.Engine", "train with shard_tensor and an ordinary loop")

reexport(globals())
