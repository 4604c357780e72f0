"""`paddle.amp`: automatic mixed precision."""

from paddleshim._core.namespace import reexport
from paddleshim.amp.amp_lists import *
from paddleshim.amp.auto_cast import *
from paddleshim.amp.grad_scaler import *

reexport(globals())
