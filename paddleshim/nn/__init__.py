"""`paddle.nn`: layers, and what trains them."""

from paddleshim._core.namespace import reexport
from paddleshim.nn.clip import *
from paddleshim.nn.layer import *

reexport(globals())
