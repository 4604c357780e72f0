"""`paddle.incubate.optimizer`."""

from paddleshim._core.namespace import alias_module, reexport
from paddleshim._lazy import defer as _defer
from paddleshim.incubate.optimizer import averaging
from paddleshim.incubate.optimizer.averaging import LookAhead, ModelAverage
from paddleshim.optimizer import lbfgs
from paddleshim.optimizer.lbfgs import LBFGS

alias_module(f"{__name__}.lbfgs", lbfgs)
alias_module(f"{__name__}.lookahead", averaging)
alias_module(f"{__name__}.modelaverage", averaging)
del alias_module

reexport(globals())
_defer(globals(), dict.fromkeys(["LarsMomentumOptimizer", "RecomputeOptimizer"], "fluid.optimizer"))
