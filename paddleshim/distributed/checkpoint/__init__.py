"""Checkpoints that each process writes a part of, in Paddle's format."""

from paddleshim._core.namespace import reexport
from paddleshim.distributed.checkpoint.sharded_weight import *
from paddleshim.distributed.checkpoint.sharded_weight import ShardedStateDict
from paddleshim.distributed.checkpoint.state import *

reexport(globals())
