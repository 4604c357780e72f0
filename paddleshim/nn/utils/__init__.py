"""`paddle.nn.utils`: reparametrising weights, and handling many parameters at once."""

import sys as _sys

from paddleshim._core.namespace import alias_module as _alias_module
from paddleshim._core.namespace import reexport
from paddleshim.nn.utils import parameters, reparametrise
from paddleshim.nn.utils.parameters import *
from paddleshim.nn.utils.reparametrise import *

_alias_module(f"{__name__}.transform_parameters", parameters)
_alias_module(f"{__name__}.weight_norm_hook", reparametrise)
_alias_module(f"{__name__}.spectral_norm_hook", reparametrise)
for _name in ("clip_grad_norm_", "clip_grad_value_"):  # the attribute stays the function
    _sys.modules[f"{__name__}.{_name}"] = parameters

reexport(globals())
