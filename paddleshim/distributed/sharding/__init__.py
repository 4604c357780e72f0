"""`paddle.distributed.sharding`: data parallelism that holds less in each process, as ZeRO does."""

from paddleshim._core.namespace import reexport
from paddleshim.distributed.sharding.group_sharded import *

reexport(globals())
