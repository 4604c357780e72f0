"""The schema of each operator that programs can be saved with, loaded with, or given by name."""

from __future__ import annotations

from functools import partial

import torch

from paddleshim._graph.operators.schema import LEGACY_SCHEMAS, SCHEMAS, define
from paddleshim._graph.operators.schema import Attribute as A

__all__ = ["LEGACY_SCHEMAS", "LEGACY_TYPES", "SCHEMAS"]

_operand = partial(A, operand=True)
_legacy = partial(A, only="legacy")
_DTYPE = A(torch.float32, type="dtype")
_SHAPE = A([], type="longs", tensor="ShapeTensor", tensors="ShapeTensorList")
_SHAPE_OPERAND = _operand([], type="longs", tensor="ShapeTensor", tensors="ShapeTensorList")

# Making tensors

define(
    "full:fill_constant",
    "",
    shape=_SHAPE,
    value=A(0.0, tensor="ValueTensor"),
    dtype=_DTYPE,
    str_value=_legacy(""),
)
define("full_int_array:", "", value=[], dtype=_DTYPE)
define("full_with_tensor:", "value", shape=_SHAPE_OPERAND, dtype=_DTYPE)
define("full_like:fill_any_like", "x", value=_operand(0.0), dtype=A(None, type="dtype"))
define(
    "full_batch_size_like:fill_constant_batch_size_like",
    "input",
    shape=[],
    dtype=_DTYPE,
    value=0.0,
    input_dim_idx=0,
    output_dim_idx=0,
    str_value=_legacy(""),
)
define("assign_value", "", shape=[], dtype=_DTYPE, values=A([], type="scalars"))
define("arange:range", "start end step", dtype=A(None, type="dtype", only="pir"))
define(
    "uniform:uniform_random",
    "",
    shape=_SHAPE_OPERAND,
    dtype=_DTYPE,
    min=_operand(-1.0),
    max=_operand(1.0),
    seed=0,
)
define(
    "gaussian:gaussian_random", "", shape=_SHAPE_OPERAND, mean=0.0, std=1.0, seed=0, dtype=_DTYPE
)
define(
    "truncated_gaussian_random",
    "",
    shape=[],
    mean=0.0,
    std=1.0,
    seed=0,
    a=-2.0,
    b=2.0,
    dtype=_DTYPE,
)

# Element by element

define("assign abs exp log sqrt rsqrt square reciprocal sin cos erf floor ceil sign", "x")
define("relu sigmoid tanh silu softsign logsigmoid logical_not", "x")
define("expm1 log2 log10 log1p tan asin acos atan sinh cosh tanh_shrink bitwise_not", "x")
define("isnan:isnan_v2 isinf:isinf_v2 isfinite:isfinite_v2", "x")
define("mish", "x", **{"lambda": A(20.0, "threshold")})
define("cast", "x", dtype=A(None, "out_dtype", "dtype"), in_dtype=_legacy(None, type="dtype"))
define("scale", "x", scale=_operand(1.0, tensor="ScaleTensor"), bias=0.0, bias_after_scale=True)
define("pow", "x", y=A(1.0, "factor", tensor="FactorTensor"))
define("clip", "x", min=_operand(0.0, tensor="Min"), max=_operand(0.0, tensor="Max"))
define("gelu", "x", approximate=False)
define("leaky_relu", "x", negative_slope=A(0.02, "alpha"))
define("elu", "x", alpha=1.0)
define("relu6", "x", threshold=_legacy(6.0))
define("swish", "x", beta=_legacy(1.0))
define("hardswish:hard_swish", "x", threshold=_legacy(6.0), scale=_legacy(6.0), offset=_legacy(3.0))
define("hardsigmoid:hard_sigmoid", "x", slope=0.2, offset=0.5)
define("hardtanh:brelu", "x", t_min=0.0, t_max=24.0)
define("selu", "x", scale=1.0507009873554805, alpha=1.6732632423543772)
define("softplus", "x", beta=1.0, threshold=20.0)
define("prelu", "x alpha", data_format="NCHW", mode="all")
define(
    """add:elementwise_add subtract:elementwise_sub multiply:elementwise_mul divide:elementwise_div
    maximum:elementwise_max minimum:elementwise_min remainder:elementwise_mod elementwise_pow
    floor_divide:elementwise_floordiv
    equal not_equal less_than less_equal greater_than greater_equal""",
    "x y",
    axis=_legacy(-1),
)
define("logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor", "x y")
define("where", "condition x y")
define("add_n:sum", "inputs:X*")

# Reductions

_AXES = _operand([0], "dim")
_REDUCE = {"keepdim": A(False, "keep_dim"), "reduce_all": _legacy(False)}
_UNSET_DTYPE = _legacy(None, type="dtype")
define(
    "mean:reduce_mean max:reduce_max min:reduce_min",
    "x",
    axis=_AXES,
    **_REDUCE,
    in_dtype=_UNSET_DTYPE,
    out_dtype=_UNSET_DTYPE,
)
define(
    "sum:reduce_sum",
    "x",
    axis=_AXES,
    dtype=A(None, "out_dtype", "dtype"),
    **_REDUCE,
    in_dtype=_UNSET_DTYPE,
)
define("all:reduce_all any:reduce_any", "x", axis=A([0], "dim"), **_REDUCE)
define("prod:reduce_prod", "x", axis=_AXES, keepdim=_REDUCE["keepdim"], reduce_all=False)
define("cumsum", "x", axis=_operand(-1), flatten=False, exclusive=False, reverse=False)
define("p_norm", "x", porder=2.0, axis=-1, epsilon=1e-12, keepdim=False, asvector=False)
define("mean_all:mean", "x")
define(
    "argmax:arg_max argmin:arg_min",
    "x",
    axis=_operand(0, type="long"),
    keepdims=False,
    flatten=False,
    dtype=A(None, type="dtype"),
)
define(
    "topk:top_k_v2",
    "x -> out indices",
    k=_operand(1, tensor="K"),
    axis=-1,
    largest=True,
    sorted=True,
)

# Shapes

_WITH_XSHAPE = "x -> out xshape:XShape?"
_BOUNDS = {
    name: _operand([], tensor=f"{name.title()}Tensor", tensors=f"{name.title()}TensorList")
    for name in ("starts", "ends", "strides")
}
define("shape shape64:", "input")
define("reshape:reshape2", _WITH_XSHAPE, shape=_operand([], tensor="Shape", tensors="ShapeTensor"))
define("transpose:transpose2", _WITH_XSHAPE, perm=A([], "axis"))
define("flatten:flatten_contiguous_range", _WITH_XSHAPE, start_axis=1, stop_axis=1)
define("squeeze:squeeze2 unsqueeze:unsqueeze2", _WITH_XSHAPE, axis=_operand([], "axes"))
define("concat", "x*", axis=_operand(0, tensor="AxisTensor"))
define("stack", "x* -> out:Y", axis=0)
define("split", "x -> out*", sections=_operand([]), axis=_operand(0), num=_legacy(0))
define("split_with_num:", "x -> out*", num=0, axis=_operand(0))
define(
    "expand:expand_v2",
    "x",
    shape=_operand([], tensor="Shape", tensors="expand_shapes_tensor"),
)
define("expand_as:expand_as_v2", "x y?", target_shape=[])
define("masked_fill:", "x mask value")
define("tile", "x", repeat_times=_operand([], tensor="RepeatTimes", tensors="repeat_times_tensor"))
define("flip", "x", axis=[])
define(
    "roll", "x", shifts=_operand([], type="longs", tensor="ShiftsTensor"), axis=A([], type="longs")
)
define("unstack", "x -> out:Y*", axis=0, num=0)
define("unbind", "input:X -> out*", axis=0)
define("tril:tril_triu", "x", diagonal=0, lower=_legacy(True))
define("triu:tril_triu", "x", diagonal=0, lower=_legacy(False))
define("gather_nd", "x index")
define("index_select", "x index", axis=A(0, "dim"))
define("gather", "x index", axis=_operand(0, tensor="Axis"))
define(
    "slice",
    "input",
    axes=[],
    starts=_BOUNDS["starts"],
    ends=_BOUNDS["ends"],
    infer_flags=[],
    decrease_axis=[],
)
_REGION = {
    **{
        name: _operand([], type="longs", tensors=f"{name.title()}TensorList")
        for name in ("starts", "ends", "steps")
    },
    **dict.fromkeys(["axes", "decrease_axes", "none_axes"], A([], type="longs")),
}
define("set_value:", "x", **_REGION, shape=[], values=A([], type="scalars"))
define(
    "set_value_with_tensor:set_value", "x:Input values:ValueTensor", **_REGION, dtype=_UNSET_DTYPE
)
# The first of these reads the legacy form, whose negative ends mean something else.
define("legacy_strided_slice:strided_slice", "x:Input", axes=[], **_BOUNDS, decrease_axis=[])
define("strided_slice", "x:Input", axes=[], **_BOUNDS, infer_flags=_legacy([]))

# Layers

_WINDOW = {"strides": [1, 1], "paddings": [0, 0]}
_CONV = {"padding_algorithm": "EXPLICIT", "dilations": [1, 1], "groups": 1, "data_format": "NCHW"}
define("matmul:matmul_v2", "x y", transpose_x=A(False, "trans_x"), transpose_y=A(False, "trans_y"))
define("bmm", "x y")
define(
    "one_hot:one_hot_v2",
    "x",
    num_classes=_operand(-1, "depth", tensor="depth_tensor"),
    dtype=_legacy(torch.float32, type="dtype"),
)
define("pixel_shuffle", "x", upscale_factor=1, data_format="NCHW")
define(
    "rnn",
    "x:Input pre_state* weight_list* sequence_length? dropout_state_in? "
    "-> out dropout_state state* reserve?",
    dropout_prob=0.0,
    is_bidirec=False,
    input_size=10,
    hidden_size=100,
    num_layers=1,
    mode="LSTM",
    seed=0,
    is_test=False,
)
define("softmax log_softmax", "x", axis=-1)
define(
    "embedding:lookup_table_v2",
    "x:Ids weight:W",
    padding_idx=A(-1, type="long"),
    sparse=A(False, "is_sparse"),
)
define("conv2d depthwise_conv2d", "input filter -> out:Output", **_WINDOW, **_CONV)
define(
    "conv2d_transpose depthwise_conv2d_transpose",
    "x:Input filter -> out:Output",
    **_WINDOW,
    output_padding=[],
    output_size=_operand([]),
    **_CONV,
)
define(
    "pool2d",
    "x",
    kernel_size=_operand([], "ksize"),
    **_WINDOW,
    ceil_mode=False,
    exclusive=True,
    data_format="NCHW",
    pooling_type="max",
    global_pooling=False,
    adaptive=False,
    padding_algorithm="EXPLICIT",
)
define(
    "batch_norm",
    "x mean variance scale? bias? "
    "-> out:Y mean_out? variance_out? saved_mean? saved_variance? reserve_space?",
    is_test=False,
    momentum=0.9,
    epsilon=1e-5,
    data_format=A("NCHW", "data_layout"),
    use_global_stats=False,
    trainable_statistics=False,
)
define("layer_norm", "x scale? bias? -> out:Y mean? variance?", epsilon=1e-5, begin_norm_axis=1)
define(
    "group_norm",
    "x scale? bias? -> y mean? variance?",
    epsilon=1e-5,
    groups=-1,
    data_format=A("NCHW", "data_layout"),
)
define("instance_norm", "x scale? bias? -> y saved_mean? saved_variance?", epsilon=1e-5)
define(
    "dropout",
    "x seed_tensor:Seed? -> out mask?",
    p=_operand(0.5, "dropout_prob"),
    is_test=False,
    mode=A("downgrade_in_infer", "dropout_implementation"),
    seed=0,
    fix_seed=False,
)
define("pad", "x", paddings=[], pad_value=_operand(0.0))
define(
    "pad3d",
    "x",
    paddings=_operand([], tensor="Paddings"),
    mode="constant",
    pad_value=A(0.0, "value"),
    data_format="NCDHW",
)
_RESIZE_SLOTS = "x out_size? size_tensor*? scale_tensor:Scale?"
_RESIZE = {
    "data_format": A("NCHW", "data_layout"),
    **dict.fromkeys(["out_d", "out_h", "out_w"], -1),
    "interp_method": "bilinear",
    "align_corners": True,
    "align_mode": 1,
}
define(
    "nearest_interp:nearest_interp_v2 bilinear_interp:bilinear_interp_v2 "
    "bicubic_interp:bicubic_interp_v2",
    _RESIZE_SLOTS,
    scale=A([], type="floats"),
    **_RESIZE,
)

# Operators from before Paddle 2, which PIR has replaced

define("legacy_mul:mul", "x y", x_num_col_dims=1, y_num_col_dims=1)
define(
    "legacy_matmul:matmul",
    "x y",
    transpose_x=A(False, "transpose_X"),
    transpose_y=A(False, "transpose_Y"),
    alpha=1.0,
    head_number=1,
)
define(
    "legacy_nearest_interp:nearest_interp legacy_bilinear_interp:bilinear_interp",
    _RESIZE_SLOTS,
    scale=0.0,
    **_RESIZE,
)
define("lrn", "x -> out mid_out?", n=5, k=2.0, alpha=1e-4, beta=0.75, data_format="NCHW")
define("legacy_flatten:flatten2", _WITH_XSHAPE, axis=1)
define("legacy_top_k:top_k", "x -> out indices", k=A(1, tensor="K"))
define(
    "legacy_embedding:lookup_table",
    "x:Ids weight:W",
    padding_idx=A(-1, type="long"),
    sparse=A(False, "is_sparse"),
)

#: For kernels that have no schema: the legacy type, where it is not the kernel's name.
LEGACY_TYPES = {
    "cross_entropy_with_softmax": "softmax_with_cross_entropy",
    "diag": "diag_v2",
    "hardshrink": "hard_shrink",
    "nonzero": "where_index",
    "numel": "size",
}
