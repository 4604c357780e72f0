"""The way into torch and back: tensors, layers and modules, with no copy."""

from paddleshim._core.namespace import reexport
from paddleshim.interop.conversion import *

reexport(globals())
