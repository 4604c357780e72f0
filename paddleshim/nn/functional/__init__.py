"""`paddle.nn.functional`: the operators of neural networks."""

from paddleshim._core.namespace import reexport
from paddleshim.nn.functional.activation import *
from paddleshim.nn.functional.common import *
from paddleshim.nn.functional.conv import *
from paddleshim.nn.functional.input import *
from paddleshim.nn.functional.loss import *
from paddleshim.nn.functional.norm import *
from paddleshim.nn.functional.pooling import *
from paddleshim.nn.functional.vision import *
from paddleshim.tensor.math import tanh, tanh_

reexport(globals())
