"""`paddle.fluid.contrib.layers`."""

import sys

from paddleshim._core.namespace import alias_module as _alias_module
from paddleshim._core.namespace import reexport
from paddleshim.fluid.contrib.layers.matching import *
from paddleshim.fluid.contrib.layers.metric_op import *
from paddleshim.fluid.contrib.layers.rnn_impl import *
from paddleshim.incubate.layers import *
from paddleshim.tensor import index_sample

_alias_module(f"{__name__}.nn", sys.modules[__name__])

reexport(globals())
