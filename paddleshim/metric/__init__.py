"""`paddle.metric`."""

from paddleshim._core.namespace import reexport
from paddleshim.metric.metrics import *

reexport(globals())
