"""`paddle.base.dygraph`."""

from paddleshim._core.namespace import reexport
from paddleshim.base.dygraph.base import *

reexport(globals())
