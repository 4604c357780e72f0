"""`paddle.nn`: layers, and what trains them."""

from paddleshim._core.namespace import reexport
from paddleshim.framework.parameter import Parameter
from paddleshim.nn.clip import *
from paddleshim.nn.decode import *
from paddleshim.nn.layer import *
from paddleshim.nn.layer import loss, vision
from paddleshim.nn.utils import spectral_norm

reexport(globals())
