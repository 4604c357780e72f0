"""`paddle.compat.nn`: layers with torch's signatures and weight layouts."""

from paddleshim._core.namespace import reexport
from paddleshim.compat.nn.layers import *
from paddleshim.compat.nn.transformer import MultiheadAttention

reexport(globals())
