"""`paddle.distribution`: probability distributions, in both modes."""

from paddleshim._core.namespace import reexport
from paddleshim.distribution.categorical import *
from paddleshim.distribution.distribution import Distribution
from paddleshim.distribution.kl import *
from paddleshim.distribution.normal import *
from paddleshim.distribution.uniform import *

reexport(globals())
