"""`paddle.tensor`: the functions on tensors. Importing it gives tensors their methods."""

from math import e, inf, nan, pi

from paddleshim._core.namespace import reexport
from paddleshim.tensor import _sparse_and_signal, contents, methods, operators, storage
from paddleshim.tensor._package import finish_package
from paddleshim.tensor.arithmetic import *
from paddleshim.tensor.array import *
from paddleshim.tensor.attribute import *
from paddleshim.tensor.conversion import *
from paddleshim.tensor.creation import *
from paddleshim.tensor.diagonals import *
from paddleshim.tensor.gathering import *
from paddleshim.tensor.generator import *
from paddleshim.tensor.indexing import *
from paddleshim.tensor.linalg import *
from paddleshim.tensor.logic import *
from paddleshim.tensor.manipulation import *
from paddleshim.tensor.mapped import *
from paddleshim.tensor.math import *
from paddleshim.tensor.products import *
from paddleshim.tensor.random import *
from paddleshim.tensor.reduction import *
from paddleshim.tensor.search import *
from paddleshim.tensor.stat import *
from paddleshim.tensor.windows import *

newaxis = None

reexport(globals())
finish_package(__name__)
