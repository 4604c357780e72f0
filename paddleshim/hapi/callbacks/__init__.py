"""What `Model.fit`, `evaluate` and `predict` call as they go."""

from paddleshim._core.namespace import reexport
from paddleshim.hapi.callbacks.base import *
from paddleshim.hapi.callbacks.defaults import *
from paddleshim.hapi.callbacks.reporting import *
from paddleshim.hapi.callbacks.training import *

reexport(globals())
