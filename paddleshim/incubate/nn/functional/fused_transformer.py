"""The sublayers of a transformer, each as one function of its weights."""

from paddleshim._core.namespace import reexport
from paddleshim._ops.fused.transformer import *

reexport(globals())
