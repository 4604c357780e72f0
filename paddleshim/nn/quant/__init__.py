"""`paddle.nn.quant`: quantised weights, and layers that imitate quantisation in training."""

from paddleshim._core.namespace import reexport
from paddleshim.nn.quant.functional_layers import *
from paddleshim.nn.quant.quant_layers import QuantStub
from paddleshim.nn.quant.quantized_linear import *
from paddleshim.nn.quant.stub import Stub

reexport(globals())
