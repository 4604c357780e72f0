"""Groups and collective operations, at their longer paths."""

from paddleshim._core.namespace import reexport
from paddleshim._job.group import *
from paddleshim.distributed.collective import *
from paddleshim.distributed.objects import *
from paddleshim.distributed.point_to_point import *

reexport(globals())
