"""`paddle.audio.backends`: the choice of what reads and writes sound files."""

from paddleshim._core.namespace import reexport
from paddleshim.audio.backends.backend import (
    get_current_backend,
    list_available_backends,
    set_backend,
)

reexport(globals())
