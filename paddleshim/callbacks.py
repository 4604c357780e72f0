"""`paddle.callbacks`."""

from paddleshim._core.namespace import reexport
from paddleshim.hapi.callbacks.base import Callback as Callback
from paddleshim.hapi.callbacks.reporting import *  # noqa: F403
from paddleshim.hapi.callbacks.training import *  # noqa: F403

reexport(globals())
