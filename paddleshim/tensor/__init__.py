"""`paddle.tensor`: the functions on tensors. Importing it gives tensors their methods."""

from paddleshim._core.namespace import reexport
from paddleshim.tensor import operators
from paddleshim.tensor.arithmetic import *
from paddleshim.tensor.creation import *
from paddleshim.tensor.linalg import *
from paddleshim.tensor.logic import *
from paddleshim.tensor.manipulation import *
from paddleshim.tensor.math import *
from paddleshim.tensor.search import *
from paddleshim.tensor.stat import *

reexport(globals())
