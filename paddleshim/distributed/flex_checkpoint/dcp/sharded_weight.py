"""`paddle.distributed.flex_checkpoint.dcp.sharded_weight`."""

from paddleshim._core.namespace import reexport
from paddleshim._job.sharded_weight import *  # noqa: F403
from paddleshim._job.sharded_weight import ShardedStateDict as ShardedStateDict

reexport(globals())
