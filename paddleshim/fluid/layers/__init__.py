"""`paddle.fluid.layers`. What has not changed since is the current function itself."""

# mypy: disable-error-code="no-redef, assignment"

import sys

from paddleshim._core.namespace import alias_module as _alias_module
from paddleshim._core.namespace import reexport
from paddleshim._lazy import defer as _defer
from paddleshim.fluid import core
from paddleshim.fluid._counter import autoincreased_step_counter
from paddleshim.fluid.layers.activation import *
from paddleshim.fluid.layers.arithmetic import *
from paddleshim.fluid.layers.blocks import *
from paddleshim.fluid.layers.blocks import While
from paddleshim.fluid.layers.creation import *
from paddleshim.fluid.layers.decoding import *
from paddleshim.fluid.layers.detection import *
from paddleshim.fluid.layers.dtypes import check_dtypes as _check_dtypes
from paddleshim.fluid.layers.dynamic import *
from paddleshim.fluid.layers.feeds import *
from paddleshim.fluid.layers.image import *
from paddleshim.fluid.layers.learning_rate_scheduler import *
from paddleshim.fluid.layers.learnt import *
from paddleshim.fluid.layers.losses import *
from paddleshim.fluid.layers.previews import *
from paddleshim.fluid.layers.ranking import *
from paddleshim.fluid.layers.recurrent import *
from paddleshim.fluid.layers.regions import *
from paddleshim.fluid.layers.sequence_rnn import *
from paddleshim.fluid.layers.sequences import *
from paddleshim.fluid.layers.shaping import *
from paddleshim.fluid.layers.suppression import *
from paddleshim.fluid.layers.targets import *
from paddleshim.framework.control_flow import Assert
from paddleshim.nn.decode import BeamSearchDecoder, Decoder, dynamic_decode
from paddleshim.nn.functional import (
    affine_grid,
    elu,
    gather_tree,
    gelu,
    log_loss,
    pixel_shuffle,
    relu,
    sequence_mask,
    silu,
    softplus,
    softsign,
    temporal_shift,
    unfold,
)
from paddleshim.nn.functional import log_sigmoid as logsigmoid
from paddleshim.nn.functional import tanhshrink as tanh_shrink
from paddleshim.nn.layer.rnn import birnn
from paddleshim.nn.layer.rnn import rnn as _rnn
from paddleshim.static import Print, create_global_var, create_parameter, py_func
from paddleshim.static.nn import (
    batch_norm,
    bilinear_tensor_product,
    case,
    cond,
    conv2d,
    conv2d_transpose,
    conv3d,
    conv3d_transpose,
    group_norm,
    layer_norm,
    nce,
    prelu,
    row_conv,
    spectral_norm,
    switch_case,
    while_loop,
)
from paddleshim.static.nn.sequence_lod import *
from paddleshim.tensor import (
    abs,
    acos,
    acosh,
    array_read,
    array_write,
    asin,
    asinh,
    atan,
    atanh,
    bmm,
    cast,
    ceil,
    clip,
    cos,
    cosh,
    create_array,
    diag_embed,
    erf,
    exp,
    expm1,
    floor,
    index_sample,
    index_select,
    lgamma,
    linspace,
    log,
    logical_and,
    logical_not,
    logical_or,
    logical_xor,
    multiplex,
    nonzero,
    reciprocal,
    reverse,
    rsqrt,
    scatter_nd,
    shard_index,
    sigmoid,
    sign,
    sin,
    sinh,
    slice,
    sqrt,
    square,
    stack,
    stanh,
    t,
    tan,
    tanh,
    transpose,
    tril,
    triu,
    unbind,
)
from paddleshim.tensor import crop as crop_tensor
from paddleshim.utils import layers_utils as _layers_utils
from paddleshim.vision.ops import yolo_box
from paddleshim.vision.ops import yolo_loss as yolov3_loss

# Paddle spread these names over many modules, which scripts import by name.
for _name in (
    "control_flow",
    "io",
    "loss",
    "metric_op",
    "nn",
    "ops",
    "rnn",
    "sequence_lod",
    "tensor",
):
    _alias_module(f"{__name__}.{_name}", sys.modules[__name__])
_alias_module(f"{__name__}.utils", _layers_utils)
rnn = _rnn
_check_dtypes(globals())

reexport(globals())
_DISTRIBUTIONS = ["Categorical", "MultivariateNormalDiag", "Normal", "Uniform"]
_defer(globals(), dict.fromkeys(_DISTRIBUTIONS, "fluid.layers.distributions"))
