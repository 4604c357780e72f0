"""`paddle.incubate.optimizer`."""

from paddleshim._core.namespace import alias_module, reexport
from paddleshim.optimizer import lbfgs
from paddleshim.optimizer.lbfgs import LBFGS

alias_module(f"{__name__}.lbfgs", lbfgs)
del alias_module

reexport(globals())
