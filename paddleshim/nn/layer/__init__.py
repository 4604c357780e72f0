"""The layers, by family."""

# mypy cannot see the `__all__` that `export` makes, so it takes in these modules' imports too.
# mypy: disable-error-code="no-redef"

from paddleshim._core.namespace import alias_module as _alias_module
from paddleshim._core.namespace import reexport
from paddleshim.nn.layer import common, vision
from paddleshim.nn.layer.activation import *
from paddleshim.nn.layer.attention import *
from paddleshim.nn.layer.common import *
from paddleshim.nn.layer.container import *
from paddleshim.nn.layer.conv import *
from paddleshim.nn.layer.layers import *
from paddleshim.nn.layer.loss import *
from paddleshim.nn.layer.norm import *
from paddleshim.nn.layer.pooling import *
from paddleshim.nn.layer.rnn import *
from paddleshim.nn.layer.rnn_cells import *
from paddleshim.nn.layer.transformer import *
from paddleshim.nn.layer.vision import *

_alias_module(f"{__name__}.distance", common)
# Paddle defines padding, folding and resizing in `common`, and packages import them from there.
vars(common).update({name: getattr(vision, name) for name in vars(vision)["__all__"]})

reexport(globals())
