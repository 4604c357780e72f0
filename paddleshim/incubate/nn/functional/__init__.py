"""`paddle.incubate.nn.functional`. Unlike Paddle's, these run on every device."""

# mypy cannot see the `__all__` that `export` makes, so it takes in these modules' imports too.
# mypy: disable-error-code="no-redef"

from paddleshim._core.namespace import reexport
from paddleshim.incubate.nn.functional.dense import *
from paddleshim.incubate.nn.functional.experts import *
from paddleshim.incubate.nn.functional.fp8 import *
from paddleshim.incubate.nn.functional.fused_transformer import *
from paddleshim.incubate.nn.functional.norm import *
from paddleshim.incubate.nn.functional.rotary import *
from paddleshim.incubate.nn.functional.serving import *
from paddleshim.nn.functional import swiglu

reexport(globals())
