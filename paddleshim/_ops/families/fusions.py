"""The operators that Paddle's optimisation passes leave in model files, in place of several."""

from __future__ import annotations

from typing import Any

import torch

from paddleshim._core.tensor import TensorBase
from paddleshim._ops.builders import along, also_gives, as_dtype, build, builds, k, run, size_of
from paddleshim._ops.schema import SCHEMAS, define, hint, verbatim
from paddleshim._ops.schema import Attribute as A
from paddleshim._unsupported import require

_PLAIN_ACTIVATIONS = ("relu", "relu6", "sigmoid", "tanh", "swish", "silu")


def _apply(operator: str, /, **arguments: Any) -> Any:
    """The first result of another operator."""
    results = build(SCHEMAS[operator], SCHEMAS[operator].defaults() | arguments)
    return results[0] if isinstance(results, tuple) else results


def activated(x: TensorBase, activation: str, alpha: float = 0.0) -> Any:
    """`x` after the activation that a fused operator names. Its GELU is the approximate one."""
    match activation:
        case "" | "none" | "identity":
            return x
        case "gelu":
            return k.gelu(x, True)
        case "leaky_relu":
            return k.leaky_relu(x, alpha)
    require(activation in _PLAIN_ACTIVATIONS, f"the fused activation {activation!r}")
    return run(activation, x)


# Arithmetic

_ARITHMETIC = {"add": "add", "sub": "subtract", "mul": "multiply", "div": "divide"}
define(
    "fused_elemwise_activation fused_elemwise_add_activation",
    "x y -> out intermediate_out~",
    functor_list=A([], type="strs"),
    axis=-1,
    scale=0.0,
    save_intermediate_out=hint(False),
)
_ELEMENTWISE = " ".join(f"fused_elementwise_{name}" for name in _ARITHMETIC)
define(
    _ELEMENTWISE,
    "x y",
    axis=-1,
    fuse_activation="",
    fuse_alpha=0.0,
    fuse_beta=0.0,
    fused_output_scale=1.0,
    fused_unsqueeze2_axes=[],
    scale_x=1.0,
    scale_y=1.0,
    scale_out=1.0,
)
define(
    "fused_scale_bias_add_relu",
    verbatim("x1 scale1 bias1 x2 scale2? bias2? -> out"),
    fuse_dual=False,
    exhaustive_search=hint(False),
)
define("fusion_transpose_flatten_concat", "x*", trans_axis=[], flatten_axis=0, concat_axis=0)


@builds("fused_elemwise_activation fused_elemwise_add_activation")
def _compound(name: str, x: Any, y: Any, functor_list: list[str], axis: int, scale: float) -> Any:
    """`unary(binary(x, y))` or `binary(x, unary(y))`, as they are listed, and the inner result."""
    binaries = {"elementwise_add": "add", "elementwise_mul": "multiply"}
    if len(functor_list) != 2 or sum(functor in binaries for functor in functor_list) != 1:
        raise ValueError(f"{name} needs one binary and one unary functor, not {functor_list}")

    def unary(functor: str, operand: Any) -> Any:
        return k.scale(operand, scale) if functor == "scale" else activated(operand, functor)

    outer, inner = functor_list
    if outer in binaries:
        y = unary(inner, y)
        return _apply(binaries[outer], x=x, y=y, axis=axis), y
    x = _apply(binaries[inner], x=x, y=y, axis=axis)
    return unary(outer, x), x


@builds(_ELEMENTWISE)
def _elementwise(name: str, x: Any, y: Any, axis: int, fuse_activation: str, **how: Any) -> Any:
    require(how["scale_x"] == how["scale_y"] == how["scale_out"] == 1, f"{name} in 8 bits")
    known = fuse_activation in ("", "relu", "leaky_relu", "sigmoid", "tanh")
    require(known and not how["fuse_beta"], f"{name} with the activation {fuse_activation!r}")
    y = _apply(_ARITHMETIC[name[-3:]], x=x, y=y, axis=axis)
    # oneDNN's ReLU is leaky.
    is_leaky = fuse_activation == "relu" and how["fuse_alpha"]
    y = activated(y, "leaky_relu" if is_leaky else fuse_activation, how["fuse_alpha"])
    y = y if how["fused_output_scale"] == 1 else k.scale(y, how["fused_output_scale"])
    return k.unsqueeze(y, how["fused_unsqueeze2_axes"]) if how["fused_unsqueeze2_axes"] else y


@builds("fused_scale_bias_add_relu")
def _scaled_sum(x1: Any, scale1: Any, bias1: Any, x2: Any, fuse_dual: bool, **second: Any) -> Any:
    x2 = k.add(k.multiply(x2, second["scale2"]), second["bias2"]) if fuse_dual else x2
    return k.relu(k.add(k.add(k.multiply(x1, scale1), bias1), x2))


@builds("fusion_transpose_flatten_concat")
def _joined(x: list[Any], trans_axis: list[int], flatten_axis: int, concat_axis: int) -> Any:
    def matrix(part: Any) -> Any:
        part = k.unsqueeze(k.transpose(part, trans_axis), [0, -1])
        return k.flatten(k.flatten(part, flatten_axis + 1, -1), 0, flatten_axis)

    return k.concat(list(map(matrix, x)), concat_axis)


# Products and convolutions

define(
    "gemm_epilogue:",
    "input w bias? -> out",
    in_num_col_dims=1,
    activation_type="",
    padding_weights=False,
)
define("fusion_repeated_fc_relu", "x w* bias* -> relu_out*~ out")
define(
    "fusion_squared_mat_sub", "x y -> squared_x~ squared_y~ squared_xy:SquaredXY~ out", scalar=1.0
)
define(
    "fused_conv2d_add_act legacy_conv2d_fusion:conv2d_fusion",
    "input filter bias? residual_data? -> output outputs*?",
    "-> Output",
    strides=[1, 1],
    paddings=[0, 0],
    padding_algorithm="EXPLICIT",
    dilations=[1, 1],
    groups=1,
    data_format="NCHW",
    activation="relu",
    split_channels=[],
    exhaustive_search=hint(False),
    workspace_size_MB=hint(32),
    fuse_alpha=0.0,
)

builds("gemm_epilogue")(lambda **arguments: _apply("fc", **arguments))


@builds("fusion_repeated_fc_relu")
def _repeated(x: Any, w: list[Any], bias: list[Any]) -> Any:
    layers = [x]
    for weight, offset in zip(w, bias, strict=True):
        layers.append(k.relu(k.linear(layers[-1], weight, k.flatten(offset))))
    return layers[1:-1], layers[-1]


@builds("fusion_squared_mat_sub")
def _squared(x: Any, y: Any, scalar: float) -> Any:
    x2, y2, xy2 = k.square(x), k.square(y), k.square(k.matmul(x, y))
    return x2, y2, xy2, k.scale(k.subtract(xy2, k.matmul(x2, y2)), scalar)


@builds("fused_conv2d_add_act legacy_conv2d_fusion")
def _convolved(
    _: str,
    bias: Any,
    residual_data: Any,
    activation: str,
    split_channels: list[int],
    fuse_alpha: float,
    **convolution: Any,
) -> Any:
    y, axis = _apply("conv2d", **convolution), -1 if convolution["data_format"] == "NHWC" else 1
    y = y if bias is None else k.add(y, along(bias, axis, 4))
    y = activated(y if residual_data is None else k.add(y, residual_data), activation, fuse_alpha)
    return y, k.split(y, split_channels, axis) if split_channels else None


# Normalisation

_STATISTICS = "mean_out@mean? variance_out@variance? saved_mean? saved_variance? reserve_space?"
_BATCH = {"momentum": 0.9, "epsilon": 1e-5, "act_type": "relu"}
define("skip_layernorm", "x y scale bias", epsilon=1e-5, begin_norm_axis=hint(2))
define("fused_embedding_eltwise_layernorm", "ids* embs* bias scale", epsilon=1e-5)
define(
    "fused_fc_elementwise_layernorm",
    "x w y bias0? scale? bias1? -> out mean? variance?",
    "X W Y -> Out",
    x_num_col_dims=1,
    activation_type="",
    epsilon=1e-5,
    begin_norm_axis=1,
)
define(
    "add_group_norm_silu:",
    "x residual? scale? bias? -> y residual_out? mean variance",
    epsilon=1e-5,
    groups=-1,
    data_format="NCHW",
    activation="",
)
define("fused_batch_norm_act", f"x scale bias mean variance -> out:Y {_STATISTICS}", **_BATCH)
define("fused_bn_add_activation", f"x z scale bias mean variance -> out:Y {_STATISTICS}", **_BATCH)


def _moments(x: TensorBase, axes: list[int]) -> tuple[Any, Any]:
    """The mean and variance, in float32 or more, with no gradient."""
    x = as_dtype(x.detach(), torch.promote_types(x._spec.dtype, torch.float32))
    return k.mean(x, axes), k.mean(k.square(k.subtract(x, k.mean(x, axes, True))), axes)


@builds("skip_layernorm")
def _skip(x: Any, y: Any, scale: Any, bias: Any, epsilon: float) -> Any:
    return k.layer_norm(k.add(x, y), scale, bias, epsilon, x.ndim - 1)


@builds("fused_embedding_eltwise_layernorm")
def _embedded(ids: list[Any], embs: list[Any], bias: Any, scale: Any, epsilon: float) -> Any:
    """The ids are `[batch, length]`, with or without a last axis of 1."""
    rows = [k.embedding(k.flatten(x, 1, -1), table) for x, table in zip(ids, embs, strict=True)]
    return k.layer_norm(k.add_n(rows), scale, bias, epsilon, 2)


@builds("fused_fc_elementwise_layernorm")
def _projected(x: Any, w: Any, y: Any, bias0: Any, x_num_col_dims: int, **how: Any) -> Any:
    options = {"in_num_col_dims": x_num_col_dims, "activation_type": how["activation_type"]}
    total, axis = (
        k.add(_apply("fc", input=x, w=w, bias=bias0, **options), y),
        how["begin_norm_axis"],
    )
    result = k.layer_norm(total, how["scale"], how["bias1"], how["epsilon"], axis)
    return result, *map(k.flatten, _moments(k.flatten(total, axis, -1), [-1]))


@builds("add_group_norm_silu")
def _grouped(x: Any, residual: Any, groups: int, data_format: str, **how: Any) -> Any:
    total = x if residual is None else k.add(x, residual)
    y = _apply(
        "group_norm",
        x=total,
        groups=groups,
        data_format=data_format,
        **{name: how[name] for name in ("scale", "bias", "epsilon")},
    )
    axis = 1 if data_format[1] == "C" else x.ndim - 1
    by_group = k.unflatten(total, axis, [groups, -1])
    moments = _moments(by_group, [at for at in range(1, x.ndim + 1) if at != axis])
    return activated(y, how["activation"]), None if residual is None else total, *moments


@builds("fused_batch_norm_act fused_bn_add_activation")
def _batch_normed(_: str, act_type: str, z: Any = None, **arguments: Any) -> Any:
    """These are for training, and have their channels last."""
    y = _apply("batch_norm", data_format="NHWC", **arguments)
    return activated(y if z is None else k.add(y, z), act_type)


@also_gives("fused_batch_norm_act fused_bn_add_activation", "saved_mean saved_variance")
def _batch_moments(_: Any, x: Any, epsilon: float, **__: Any) -> Any:
    mean, variance = _moments(x, list(range(x.ndim - 1)))
    return mean, k.rsqrt(k.add(variance, epsilon))


# Attention

define(
    "multihead_matmul",
    "input w bias bias_qk:BiasQK?",
    transpose_q=A(False, "transpose_Q"),
    transpose_k=A(True, "transpose_K"),
    transpose_v=A(False, "transpose_V"),
    alpha=1.0,
    head_number=1,
)
define(
    "fused_token_prune",
    "attn x mask new_mask -> slimmed_x cls_inds:CLSInds",
    keep_first_token=True,
    keep_order=False,
)
define("self_dp_attention", "x", alpha=1.0, head_number=hint(1))


@builds("self_dp_attention")
def _self_attention(x: Any, alpha: float, mask: Any = None) -> Any:
    """`x` is `[batch, length, 3, heads, size]`."""
    heads = k.unbind(k.transpose(x, [2, 0, 3, 1, 4]), 0)
    return k.transpose(k.scaled_dot_product_attention(*heads, mask, scale=alpha), [0, 2, 1, 3])


@builds("multihead_matmul")
def _multihead(input: Any, w: Any, bias: Any, bias_qk: Any, alpha: float, **how: Any) -> Any:
    usual = how["transpose_k"] and not (how["transpose_q"] or how["transpose_v"])
    require(usual, "multihead_matmul with other transpositions than that of the keys")
    packed = k.linear(input, k.flatten(w, 1, -1), k.flatten(bias))
    packed = k.unflatten(packed, -1, [3, how["head_number"], -1])
    return k.flatten(_self_attention(packed, alpha, bias_qk), 2, 3)


@builds("fused_token_prune")
def _pruned(attn: Any, x: Any, mask: Any, new_mask: Any, **how: bool) -> Any:
    """The tokens that get the most attention, as many as `new_mask` has, and their positions."""
    received = k.sum(k.where(k.greater_equal(mask, 0), attn, 0.0), [1, 2])
    if how["keep_first_token"]:
        received = k.setitem(received, (slice(None), 0), torch.inf)
    order = received.argsort(-1, descending=True, stable=True)
    kept = k.getitem(order, (slice(None), slice(None, size_of(new_mask, 2))))
    kept = kept.sort(-1) if how["keep_order"] else kept
    return x.take_along_axis(k.unsqueeze(kept, -1), 1), kept
