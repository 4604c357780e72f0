"""`paddle.sparse`: COO and CSR tensors."""

from paddleshim._core.namespace import reexport
from paddleshim.sparse.binary import *
from paddleshim.sparse.creation import *
from paddleshim.sparse.products import *
from paddleshim.sparse.unary import *

reexport(globals())
