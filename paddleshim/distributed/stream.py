"""`paddle.distributed.stream`."""

from paddleshim._core.namespace import reexport
from paddleshim.distributed.communication.stream import *  # noqa: F403

reexport(globals())
