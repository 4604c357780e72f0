"""`paddle.distributed.fleet.utils`."""

from paddleshim._core.namespace import reexport
from paddleshim.distributed.fleet.recompute.recompute import recompute
from paddleshim.distributed.fleet.utils.fs import HDFSClient, LocalFS

reexport(globals())
