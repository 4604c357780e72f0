"""`paddle.distributed.communication.group`."""

from paddleshim._core.namespace import reexport
from paddleshim.distributed.collective import barrier as barrier
from paddleshim.distributed.group import *  # noqa: F403

reexport(globals())
