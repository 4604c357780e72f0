"""`paddle.hapi`: training loops and descriptions of models."""

from paddleshim import hub
from paddleshim._core.namespace import alias_module, reexport
from paddleshim.hapi.dynamic_flops import *
from paddleshim.hapi.model import Model
from paddleshim.hapi.model_summary import *

alias_module(f"{__name__}.hub", hub)
del alias_module

reexport(globals())
