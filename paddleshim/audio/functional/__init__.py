"""`paddle.audio.functional`: windows, the mel scale and decibels."""

from paddleshim._core.namespace import reexport
from paddleshim.audio.functional.functional import *
from paddleshim.audio.functional.window import *

reexport(globals())
