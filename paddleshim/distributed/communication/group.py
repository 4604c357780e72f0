"""`paddle.distributed.communication.group`."""

from paddleshim._core.namespace import reexport
from paddleshim._job.group import *  # noqa: F403
from paddleshim._job.group import _get_global_group as _get_global_group
from paddleshim.distributed.collective import barrier as barrier
from paddleshim.distributed.collective import wait as wait

reexport(globals())
