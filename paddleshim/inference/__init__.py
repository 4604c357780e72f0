"""`paddle.inference`: running exported models."""

from paddleshim._core.namespace import reexport
from paddleshim.inference.config import *
from paddleshim.inference.precision import *
from paddleshim.inference.predictor import *

reexport(globals())
