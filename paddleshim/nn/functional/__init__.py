"""`paddle.nn.functional`: the operators of neural networks."""

# mypy cannot see the `__all__` that `export` makes, so it takes in these modules' imports too.
# mypy: disable-error-code="no-redef"

from paddleshim._core.namespace import alias_module as _alias_module
from paddleshim._core.namespace import reexport
from paddleshim.nn.functional import common, flash_attention, input, partial_attention
from paddleshim.nn.functional.activation import *
from paddleshim.nn.functional.common import *
from paddleshim.nn.functional.conv import *
from paddleshim.nn.functional.experts import *
from paddleshim.nn.functional.flash_attention import (
    flash_attn_qkvpacked,
    flashmask_attention,
    scaled_dot_product_attention,
    sdp_kernel,
)
from paddleshim.nn.functional.input import *
from paddleshim.nn.functional.loss import *
from paddleshim.nn.functional.norm import *
from paddleshim.nn.functional.partial_attention import *
from paddleshim.nn.functional.pooling import *
from paddleshim.nn.functional.vision import *
from paddleshim.tensor.diagonals import diag_embed
from paddleshim.tensor.linalg import pdist
from paddleshim.tensor.math import sigmoid, tanh, tanh_

_alias_module(f"{__name__}.distance", common)
_alias_module(f"{__name__}.extension", input)
_alias_module(f"{__name__}.sdpa", flash_attention)

# Paddle defines these beside `flash_attention`, and packages import them from there.
vars(flash_attention).update(
    flash_attn_varlen_qkvpacked=partial_attention.flash_attn_varlen_qkvpacked,
    flash_attention_v3_varlen=partial_attention.flash_attention_v3_varlen,
    flash_attn_varlen_func=partial_attention.flash_attention_v3_varlen,
)
# Likewise these.
for _module, _names in (
    (common, "class_center_sample fold interpolate pad pdist unfold upsample zeropad2d"),
    (input, "diag_embed temporal_shift"),
):
    vars(_module).update({name: globals()[name] for name in _names.split()})

reexport(globals())
