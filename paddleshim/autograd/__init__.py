"""`paddle.autograd`: gradients in eager mode."""

from paddleshim._core.namespace import reexport
from paddleshim.autograd.grad_mode import *
from paddleshim.autograd.matrices import hessian, jacobian
from paddleshim.autograd.py_layer import *
from paddleshim.autograd.tape import *

reexport(globals())
