"""`paddle.optimizer`: optimisers, for eager and for static mode."""

from paddleshim._core import namespace as _namespace
from paddleshim._core.namespace import reexport
from paddleshim.optimizer import adam, adaptive, descent, lr
from paddleshim.optimizer.adam import *
from paddleshim.optimizer.adaptive import *
from paddleshim.optimizer.descent import *
from paddleshim.optimizer.lbfgs import *
from paddleshim.optimizer.optimizer import *

# Paddle has a module for each optimiser.
for _module in (adam, adaptive, descent):
    for _name in _module.__all__:
        _namespace.alias_module(f"{__name__}.{_name.lower()}", _module)

reexport(globals())
