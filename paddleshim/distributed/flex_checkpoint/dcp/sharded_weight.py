"""`paddle.distributed.flex_checkpoint.dcp.sharded_weight`."""

from paddleshim._core.namespace import reexport
from paddleshim.distributed.checkpoint import *  # noqa: F403

reexport(globals())
