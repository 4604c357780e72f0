"""Embeddings, normalisation and dropout."""

from __future__ import annotations

import functools
from typing import Any

import torch

from paddleshim._core.tensor import TensorBase
from paddleshim._ir.node import Value
from paddleshim._ops.builders import along, as_dtype, builds, k, layout, run
from paddleshim._ops.lowering import Lowering, decomposes, lowers
from paddleshim._ops.schema import (
    Attribute,
    define,
    dtype_of,
    hint,
    legacy_only,
    long,
    longs,
    operand,
)
from paddleshim._ops.schema import Attribute as A
from paddleshim._unsupported import require

# Embeddings

_LOOKUP = {"padding_idx": long(-1), "sparse": Attribute(False, "is_sparse")}
_DEPTH = {
    "num_classes": operand(-1, "depth", tensor="depth_tensor"),
    "dtype": legacy_only(torch.float32, type="dtype"),
}
define("embedding:lookup_table_v2", "x:Ids weight:W", **_LOOKUP)
define("legacy_lookup_table:lookup_table=embedding", "x:Ids weight:W", "W Ids", **_LOOKUP)
define("embedding_with_scaled_gradient:=embedding", "x weight", padding_idx=long(-1))
define("one_hot:one_hot_v2 legacy_one_hot:one_hot", "x", **_DEPTH)
define("label_smooth", "label:X prior_dist?", epsilon=0.0)
define(
    "sequence_mask",
    "x -> y",
    max_len=operand(-1, "maxlen", tensor="MaxLenTensor", parameter="maxlen"),
    out_dtype=dtype_of(torch.int64, parameter="dtype"),
)

builds("legacy_lookup_table")(lambda x, **others: k.embedding(k.squeeze(x, -1), **others))
builds("legacy_one_hot")(lambda x, **others: k.one_hot(k.squeeze(x, -1), **others))
builds("embedding_with_scaled_gradient")(functools.partial(k.embedding, scale_grad_by_freq=True))


@lowers("embedding")
def _embedding(to: Lowering, scale_grad_by_freq: bool, sparse: bool, **arguments: Any) -> Any:
    if scale_grad_by_freq:
        return to.emit("embedding_with_scaled_gradient", **arguments)
    return to.emit("embedding", sparse=sparse, **arguments)


@lowers("one_hot")
def _one_hot(to: Lowering, x: Value, num_classes: Any, dtype: torch.dtype) -> Any:
    if num_classes == -1:
        num_classes = to.inline(lambda x: k.add(k.max(x), 1), x=x)
    return to.tensor(to.same(x=x, num_classes=num_classes), dtype)


# Normalisation

_LAYOUT = A("NCHW", "data_layout")
define(
    "batch_norm sync_batch_norm",
    "x mean variance scale? bias? "
    "-> out:Y mean_out@mean? variance_out@variance? saved_mean? saved_variance? reserve_space?",
    "X Scale Bias Mean Variance MomentumTensor MeanOut VarianceOut",
    is_test=False,
    momentum=A(0.9, tensor="MomentumTensor"),
    epsilon=1e-5,
    data_format=_LAYOUT,
    use_global_stats=False,
    trainable_statistics=False,
)
define("layer_norm", "x scale? bias? -> out:Y mean~ variance~", epsilon=1e-5, begin_norm_axis=1)
define(
    "group_norm",
    "x scale? bias? -> y mean~ variance~",
    "X Scale Bias Mean Variance",
    epsilon=A(1e-5, pir="f64"),
    groups=-1,
    data_format=_LAYOUT,
)
define("instance_norm", "x scale? bias? -> y saved_mean~ saved_variance~", epsilon=1e-5)
define("rms_norm:", "x scale? -> y invvar", normalized_shape=longs([]), epsilon=1e-5)
define("fused_rms_norm_ext:=rms_norm", "x scale? -> y invvar", epsilon=1e-5)
define("norm", "x -> out norm?", axis=1, epsilon=1e-10, is_test=hint(False))
define(
    "lrn",
    "x -> out mid_out?",
    n=5,
    k=A(2.0, parameter="offset"),
    alpha=1e-4,
    beta=0.75,
    data_format="AnyLayout",
)
define("affine_channel", "x scale bias", data_layout="AnyLayout")
define("spectral_norm", "weight u v", dim=0, power_iters=1, eps=1e-12)


@builds("batch_norm sync_batch_norm group_norm")
def _with_layout(name: str, data_format: str, **arguments: Any) -> Any:
    return run(name.removeprefix("sync_"), data_format=layout(data_format), **arguments)


@builds("rms_norm fused_rms_norm_ext")
def _rms_norm(_: str, x: TensorBase, scale: Any, epsilon: float, normalized_shape: Any = ()) -> Any:
    return tuple(k.rms_norm(x, scale, x.ndim - (len(normalized_shape) or 1), epsilon))


@builds("norm")
def _norm(x: TensorBase, axis: int, epsilon: float) -> Any:
    norm = k.sqrt(k.add(k.sum(k.square(x), axis, keepdim=True), epsilon))
    return k.divide(x, norm), norm


@builds("lrn")
def _lrn(x: TensorBase, n: int, offset: float, alpha: float, beta: float, data_format: str) -> Any:
    require(n % 2, "lrn with a window of even size")
    return k.local_response_norm(x, n, alpha * n, beta, offset, layout(data_format))


@builds("affine_channel")
def _affine_channel(x: TensorBase, scale: TensorBase, bias: TensorBase, data_layout: str) -> Any:
    axis = 1 if data_layout == "NCHW" else -1
    return k.add(k.multiply(x, along(scale, axis, x.ndim)), along(bias, axis, x.ndim))


@lowers("batch_norm")
def _batch_norm(to: Lowering, mean: Value, scale: Any, bias: Any, **arguments: Any) -> Any:
    """Paddle 2 needs both the scale and the bias."""
    scale, bias = (
        given or to.tensor(neutral, mean.spec.dtype, mean.spec.shape)
        for given, neutral in ((scale, 1.0), (bias, 0.0))
    )
    return _write_with_layout(to, mean=mean, scale=scale, bias=bias, **arguments)


@lowers("group_norm")
def _write_with_layout(to: Lowering, data_format: str, **arguments: Any) -> Any:
    return to.same(data_format="NCHW" if data_format[1] == "C" else "NHWC", **arguments)


@lowers("layer_norm")
def _layer_norm(to: Lowering, x: Value, begin_norm_axis: int, epsilon: float, **terms: Any) -> Any:
    for name, term in terms.items():
        if term is not None and term.spec.ndim != 1:
            terms[name] = to.emit("reshape", x=term, shape=[-1])
    return to.same(x=x, begin_norm_axis=begin_norm_axis % x.spec.ndim, epsilon=epsilon, **terms)


@lowers("instance_norm")
def _instance_norm(to: Lowering, x: Value, data_format: str, **arguments: Any) -> Any:
    if data_format[1] == "C":
        return to.same(x=x, **arguments)
    last = x.spec.ndim - 1
    y = to.same(x=to.emit("transpose", x=x, perm=[0, last, *range(1, last)]), **arguments)
    return to.emit("transpose", x=y, perm=[0, *range(2, last + 1), 1])


@decomposes("rms_norm")
def _write_rms_norm(x: TensorBase, scale: Any, begin_norm_axis: int, epsilon: float) -> Any:
    dtype = x._spec.dtype
    rows = as_dtype(k.flatten(x, begin_norm_axis), torch.promote_types(dtype, torch.float32))
    inverse = k.rsqrt(k.add(k.mean(k.square(rows), -1, True), epsilon))
    y = k.multiply(rows, inverse)
    y = y if scale is None else k.multiply(y, k.flatten(scale))
    return k.reshape(as_dtype(y, dtype), k.shape(x)), k.squeeze(inverse, -1)


@decomposes("local_response_norm")
def _local_response_norm(x: TensorBase, size: int, alpha: float, beta: float, **given: Any) -> Any:
    axis, paddings = 1 if given["data_format"][1] == "C" else x.ndim - 1, [0, 0] * x.ndim
    paddings[2 * axis : 2 * axis + 2] = size // 2, (size - 1) // 2
    squares = k.pad(k.square(x), paddings, 0.0)
    shifted = [k.slice(squares, [axis], [at], [at + 1 - size or 2**31 - 1]) for at in range(size)]
    return k.divide(x, k.pow(k.scale(k.add_n(shifted), alpha / size, given["k"]), beta))


@decomposes("normalize")
def _normalize(x: TensorBase, p: float, axis: int, epsilon: float) -> Any:
    return k.divide(x, k.maximum(k.p_norm(x, float(p), axis, True), epsilon))


@decomposes("norm_except")
def _norm_except(x: TensorBase, dim: int | None) -> Any:
    others = [axis for axis in range(x.ndim) if dim is None or axis != dim % x.ndim]
    return k.sqrt(k.add(k.sum(k.square(x), others) if others else k.square(x), 1e-12))


@decomposes("weight_norm")
def _weight_norm(v: TensorBase, g: TensorBase, dim: int | None) -> Any:
    return k.multiply(v, along(k.divide(g, k.norm_except(v, dim)), dim or 0, v.ndim))


@decomposes("cosine_similarity")
def _cosine_similarity(x1: TensorBase, x2: TensorBase, axis: int, eps: float) -> Any:
    product = k.multiply(x1, x2)
    squares = k.multiply(*(k.sum(k.square(k.expand_as(x, product)), axis) for x in (x1, x2)))
    return k.divide(k.sum(product, axis), k.sqrt(k.clip(squares, eps * eps)))


@decomposes("pairwise_distance")
def _pairwise_distance(
    x: TensorBase, y: TensorBase, p: float, epsilon: float, keepdim: bool
) -> Any:
    return k.p_norm(k.add(k.subtract(x, y), epsilon), p, -1, keepdim)


# Dropout

define(
    "dropout",
    "x seed_tensor:Seed? -> out mask~",
    p=operand(0.5, "dropout_prob"),
    is_test=False,
    mode=A("downgrade_in_infer", "dropout_implementation"),
    seed=0,
    fix_seed=False,
)


@builds("dropout")
def _dropout(x: TensorBase, seed_tensor: Any, seed: int, fix_seed: bool, **options: Any) -> Any:
    require(seed_tensor is None or options["is_test"], "dropout with a tensor as its seed")
    return k.dropout(x, seed=seed if fix_seed else 0, **options)


@lowers("dropout")
def _write_dropout(to: Lowering, mode: str, **arguments: Any) -> Any:
    if arguments["is_test"] and to.is_saved:  # a saved model draws no mask
        arguments.update(rng_name=None, axes=None)
    mode = mode if mode == "upscale_in_train" else "downgrade_in_infer"
    return to.same(mode=mode, fix_seed=bool(arguments["seed"]), **arguments)


@decomposes("alpha_dropout")
def _alpha_dropout(x: TensorBase, is_test: bool, **_: Any) -> Any:
    require(is_test, "alpha dropout in training")
    return x
