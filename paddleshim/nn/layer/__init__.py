"""The layers, by family."""

from paddleshim._core.namespace import reexport
from paddleshim.nn.layer.activation import *
from paddleshim.nn.layer.common import *
from paddleshim.nn.layer.container import *
from paddleshim.nn.layer.conv import *
from paddleshim.nn.layer.layers import *
from paddleshim.nn.layer.loss import *
from paddleshim.nn.layer.norm import *
from paddleshim.nn.layer.pooling import *
from paddleshim.nn.layer.vision import *

reexport(globals())
