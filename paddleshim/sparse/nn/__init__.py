"""`paddle.sparse.nn`: layers for sparse tensors."""

from paddleshim._core.namespace import reexport
from paddleshim.sparse.nn.layer import *

reexport(globals())
