"""`paddle.incubate.asp`: weights with `n` zeros in every `m`. They are not computed any faster."""

from paddleshim._core.namespace import reexport
from paddleshim.incubate.asp.pruning import *
from paddleshim.incubate.asp.utils import *

reexport(globals())
