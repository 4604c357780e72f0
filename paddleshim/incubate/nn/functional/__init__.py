"""`paddle.incubate.nn.functional`. Unlike Paddle's, these run on every device."""

# mypy cannot see the `__all__` that `export` makes, so it takes in these modules' imports too.
# mypy: disable-error-code="no-redef"

from paddleshim._core.namespace import reexport
from paddleshim._ops.fused.dense import *
from paddleshim._ops.fused.experts import *
from paddleshim._ops.fused.fp8 import *
from paddleshim._ops.fused.norm import *
from paddleshim._ops.fused.rotary import *
from paddleshim._ops.fused.serving import *
from paddleshim._ops.fused.transformer import *
from paddleshim.nn.functional import swiglu

reexport(globals())
