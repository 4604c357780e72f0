"""`paddle.utils`."""

from paddleshim._core.namespace import reexport
from paddleshim._lazy import defer as _defer
from paddleshim.utils.deprecation import *
from paddleshim.utils.layers_utils import *
from paddleshim.utils.lazy_import import *

reexport(globals())
_defer(globals(), {"run_check": "utils.install_check"})
