"""`paddle.nn.utils`: reparametrising weights, and handling many parameters at once."""

from paddleshim._core.namespace import reexport
from paddleshim.nn.utils.parameters import *
from paddleshim.nn.utils.reparametrise import *

reexport(globals())
