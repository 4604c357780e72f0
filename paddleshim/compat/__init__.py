"""`paddle.compat`: functions and layers with torch's signatures and meanings."""

from paddleshim._core.namespace import reexport
from paddleshim._lazy import defer as _defer
from paddleshim.compat.functions import *
from paddleshim.compat.proxy import *

reexport(globals())
_OLDER = "floor_division get_exception_message int_type long_type round to_bytes to_text"
_defer(globals(), dict.fromkeys(_OLDER.split(), "compat.text"))
