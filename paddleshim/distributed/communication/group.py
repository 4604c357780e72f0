"""`paddle.distributed.communication.group`."""

from paddleshim._core.namespace import reexport
from paddleshim.distributed.collective import barrier as barrier
from paddleshim.distributed.collective import wait as wait
from paddleshim.distributed.group import *  # noqa: F403
from paddleshim.distributed.group import _get_global_group as _get_global_group

reexport(globals())
