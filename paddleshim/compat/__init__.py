"""`paddle.compat`: functions and layers with torch's signatures and meanings."""

from paddleshim._core.namespace import reexport
from paddleshim.compat.functions import *
from paddleshim.compat.proxy import *

reexport(globals())
