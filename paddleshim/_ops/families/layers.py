"""Embeddings, normalisation and dropout."""

from __future__ import annotations

import functools
from typing import Any

import torch

from paddleshim._core.tensor import TensorBase
from paddleshim._core.versions import release
from paddleshim._ir.node import Value
from paddleshim._ops.builders import along, also_gives, as_dtype, as_scalar, builds, k, layout, run
from paddleshim._ops.gradient_forms import gradient_of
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
    "allow_out_of_range": legacy_only(False),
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
builds("embedding_with_scaled_gradient")(functools.partial(k.embedding, scale_grad_by_freq=True))


@builds("one_hot legacy_one_hot")
def _read_one_hot(name: str, x: TensorBase, allow_out_of_range: bool, **others: Any) -> Any:
    x = k.squeeze(x, -1) if name == "legacy_one_hot" else x
    if not allow_out_of_range:
        return k.one_hot(x, **others)
    classes = k.arange(0, as_scalar(others["num_classes"]), 1, x._spec.dtype)
    return k.cast(k.equal(k.unsqueeze(x, -1), classes), others["dtype"])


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
_BATCH_NORM = (
    "x mean variance scale? bias? "
    "-> out:Y mean_out@mean? variance_out@variance? saved_mean? saved_variance? reserve_space?",
    "X Scale Bias Mean Variance MomentumTensor MeanOut VarianceOut",
)
_TRACKING = {
    "is_test": False,
    "momentum": A(0.9, tensor="MomentumTensor"),
    "epsilon": 1e-5,
    "data_format": _LAYOUT,
    "use_global_stats": False,
    "trainable_statistics": False,
}
define("batch_norm sync_batch_norm", *_BATCH_NORM, **_TRACKING)
gradient_of("batch_norm sync_batch_norm", gives="x scale bias")
define("legacy_inplace_abn:inplace_abn", *_BATCH_NORM, **_TRACKING, activation="", alpha=0.1)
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
define("fused_rms_norm_ext:=rms_norm fast_rms_norm:=rms_norm", "x scale -> y invvar", epsilon=1e-5)
define("fast_ln:", "x scale bias -> y mean invvar", epsilon=1e-5)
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


@builds("legacy_inplace_abn")
def _activated_norm(activation: str, alpha: float, **arguments: Any) -> Any:
    require(activation in ("", "identity", "leaky_relu", "elu"), f"inplace_abn with {activation}")
    y = _with_layout("batch_norm", **arguments)
    return y if activation in ("", "identity") else run(activation, y, alpha)


def _moments(x: TensorBase, axes: list[int]) -> tuple[Any, Any]:
    """The mean and the variance, in float32 at least. As in Paddle, they have no gradient."""
    x = k.cast(x, torch.promote_types(x._spec.dtype, torch.float32))
    x.stop_gradient = True
    return k.mean(x, axes), k.var(x, axes, correction=0)


@also_gives("batch_norm sync_batch_norm legacy_inplace_abn", "saved_mean saved_variance")
def _batch_statistics(_: Any, x: TensorBase, epsilon: float, **given: Any) -> Any:
    """What Paddle saves as the variance is the inverse of the deviation."""
    if given["use_global_stats"] or (given["is_test"] and not given["trainable_statistics"]):
        mean, variance = k.assign(given["mean"]), given["variance"]
    else:
        channel = 1 if layout(given["data_format"])[1] == "C" else x.ndim - 1
        mean, variance = _moments(x, [axis for axis in range(x.ndim) if axis != channel])
    return mean, k.rsqrt(k.add(variance, epsilon))


@also_gives("layer_norm", "mean variance")
def _layer_statistics(_: Any, x: TensorBase, begin_norm_axis: int, **__: Any) -> Any:
    moments = _moments(x, list(range(begin_norm_axis % x.ndim, x.ndim)))
    return moments if release.shapes_statistics else tuple(map(k.flatten, moments))


@also_gives("group_norm", "mean variance")
def _group_statistics(_: Any, x: TensorBase, groups: int, data_format: str, **__: Any) -> Any:
    if layout(data_format)[1] != "C":
        x = k.transpose(x, [0, x.ndim - 1, *range(1, x.ndim - 1)])
    return _moments(k.reshape(x, [0, groups, -1]), [2])


@also_gives("instance_norm", "saved_mean saved_variance")
def _instance_statistics(_: Any, x: TensorBase, epsilon: float, **__: Any) -> Any:
    mean, variance = map(k.flatten, _moments(k.reshape(x, [0, 0, -1]), [2]))
    return mean, k.rsqrt(k.add(variance, epsilon))


@builds("fast_ln")
def _fast_ln(x: TensorBase, scale: TensorBase, bias: TensorBase, epsilon: float) -> Any:
    mean, variance = _moments(x, [x.ndim - 1])
    return (
        k.layer_norm(x, scale, bias, epsilon, x.ndim - 1),
        mean,
        k.rsqrt(k.add(variance, epsilon)),
    )


@builds("rms_norm fast_rms_norm fused_rms_norm_ext")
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


@also_gives("lrn", "mid_out")
def _lrn_base(
    _: Any, x: TensorBase, n: int, offset: float, alpha: float, data_format: str, **__: Any
) -> Any:
    return k.scale(_nearby_squares(x, n // 2, n // 2, layout(data_format)), alpha, offset)


def _nearby_squares(x: TensorBase, before: int, after: int, data_format: str) -> Any:
    """The sum of the squares of the channels around each."""
    axis, paddings = 1 if data_format[1] == "C" else x.ndim - 1, [0, 0] * x.ndim
    paddings[2 * axis : 2 * axis + 2] = before, after
    squares, spare = k.pad(k.square(x), paddings, 0.0), before + after
    return k.add_n(
        [k.slice(squares, [axis], [at], [at - spare or 2**31 - 1]) for at in range(spare + 1)]
    )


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
    total = _nearby_squares(x, size // 2, (size - 1) // 2, given["data_format"])
    return k.divide(x, k.pow(k.scale(total, alpha / size, given["k"]), beta))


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

_DROPOUT = {
    "p": operand(0.5, "dropout_prob"),
    "is_test": False,
    "mode": A("downgrade_in_infer", "dropout_implementation"),
    "seed": 0,
    "fix_seed": False,
}
define("dropout", "x seed_tensor:Seed? -> out mask~", **_DROPOUT)
define("legacy_dropout_nd:dropout_nd", "x seed_tensor:Seed? -> out mask~", **_DROPOUT, axis=[])


def _dropout(
    x: TensorBase, seed_tensor: Any, seed: int, fix_seed: bool, axis: Any = None, **options: Any
) -> Any:
    seed = seed_tensor if seed_tensor is not None else seed if fix_seed else 0
    axes = [at % x.ndim for at in axis] if axis else None
    return k.dropout(x, seed=seed, axes=axes, **options)


builds("dropout")(_dropout)
builds("legacy_dropout_nd")(_dropout)


@also_gives("dropout legacy_dropout_nd", "mask")
def _mask(out: TensorBase, x: TensorBase, axis: Any = None, **options: Any) -> Any:
    """The result shows what was kept. Where `x` is zero it cannot, and any draw fits."""
    if options["is_test"]:
        return k.full_like(x, 1, torch.uint8)
    over = [at for at in range(x.ndim) if axis and at not in axis and at - x.ndim not in axis]
    seen, kept, drawn = (
        k.any(k.not_equal(t, 0), over, True) if over else k.not_equal(t, 0)
        for t in (x, out, _dropout(k.full_like(x, 1), axis=axis, **options))
    )
    return k.cast(k.where(seen, kept, drawn), torch.uint8)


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
