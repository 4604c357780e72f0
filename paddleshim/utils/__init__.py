"""`paddle.utils`."""

from paddleshim._core.namespace import reexport
from paddleshim.utils.deprecation import *
from paddleshim.utils.layers_utils import *
from paddleshim.utils.lazy_import import *

reexport(globals())
