"""`paddle.optimizer.lr`: learning-rate schedules."""

from paddleshim._core.namespace import reexport
from paddleshim.optimizer.lr.cycles import *
from paddleshim.optimizer.lr.decay import *
from paddleshim.optimizer.lr.scheduler import *

reexport(globals())
