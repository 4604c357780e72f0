"""Normalisations, with the sums before them."""

from __future__ import annotations

from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.kernel import cast
from paddleshim._core.namespace import export
from paddleshim._kernels import norm
from paddleshim._ops.fused.steps import Quantizer, drop, plus


def _first_axis(x: Any, axis: int) -> int:
    if not -x.ndim <= axis < x.ndim:
        raise ValueError(f"begin_norm_axis must be in range [0, {x.ndim}), not {axis}")
    return axis % x.ndim


def _plus_row(x: Any, row: Any, axis: int) -> Any:
    return plus(x, row if row is None or axis == x.ndim - 1 else row.reshape(x.shape[axis:]))


def _total(x: Any, residual: Any, bias: Any, axis: int) -> Any:
    if bias is not None and residual is None:
        raise ValueError("bias needs a residual: without one, Paddle does not add it")
    return x if residual is None else _plus_row(x + residual, bias, axis)


def _statistics(x: Any, axis: int) -> tuple[Any, Any]:
    """The mean and variance from `axis` on, in float32."""
    rows = cast(x.detach(), "float32").flatten(axis)
    return rows.mean(-1), rows.var(-1, unbiased=False)


def fused_rms_norm(
    x: TensorLike,
    norm_weight: Any,
    norm_bias: Any,
    epsilon: float,
    begin_norm_axis: int = 1,
    bias: TensorLike = None,
    residual: Any = None,
    quant_scale: float = -1,
    quant_round_type: int = 0,
    quant_max_bound: float = 0,
    quant_min_bound: float = 0,
) -> tuple[Any, Any]:
    """The RMS norm of `x + residual + bias`, and that sum, which is None without a `residual`."""
    total = _total(x, residual, bias, axis := _first_axis(x, begin_norm_axis))
    y = _plus_row(norm.rms_norm(total, norm_weight, axis, epsilon)[0], norm_bias, axis)
    quantize = Quantizer(quant_scale, quant_round_type, quant_max_bound, quant_min_bound)
    return quantize(y), None if residual is None else total


def fused_layer_norm(
    x: TensorLike,
    norm_weight: TensorLike,
    norm_bias: TensorLike,
    epsilon: float,
    residual_alpha: float = 1.0,
    begin_norm_axis: int = 1,
    bias: TensorLike = None,
    residual: Any = None,
    quant_scale: float = -1,
    quant_round_type: int = 0,
    quant_max_bound: float = 0,
    quant_min_bound: float = 0,
) -> tuple[Any, Any, Any, Any]:
    """The layer norm of `x + residual_alpha * residual + bias`; that sum; its mean and variance.

    With neither `norm_weight` nor `norm_bias`, the sum is not normalised.
    """
    residual = residual if residual is None or residual_alpha == 1 else residual * residual_alpha
    y = total = _total(x, residual, bias, axis := _first_axis(x, begin_norm_axis))
    if norm_weight is not None or norm_bias is not None:
        y = norm.layer_norm(total, norm_weight, norm_bias, epsilon, axis)
    quantize = Quantizer(quant_scale, quant_round_type, quant_max_bound, quant_min_bound)
    mean, variance = _statistics(total, axis)
    return quantize(y), None if residual is None else total, mean.flatten(), variance.flatten()


def fused_bias_dropout_residual_layer_norm(
    x: TensorLike,
    residual: TensorLike,
    bias: TensorLike = None,
    ln_scale: TensorLike = None,
    ln_bias: TensorLike = None,
    dropout_rate: float = 0.5,
    ln_epsilon: float = 1e-05,
    training: bool = True,
    mode: str = "upscale_in_train",
    name: str | None = None,
) -> TensorLike:
    """`layer_norm(residual + dropout(x + bias))`."""
    total = residual + drop(plus(x, bias), dropout_rate, training, mode)
    return norm.layer_norm(total, ln_scale, ln_bias, ln_epsilon, total.ndim - 1)


def fast_ln(x: TensorLike, scale: Any, bias: Any, epsilon: float = 1e-05) -> tuple[Any, Any, Any]:
    """The layer norm of the last axis, with each row's mean and inverse standard deviation."""
    mean, variance = _statistics(x, -1)
    y = norm.layer_norm(x, scale, bias, epsilon, x.ndim - 1)
    return y, mean, (variance + epsilon).rsqrt()


def fast_rms_norm(x: TensorLike, scale: TensorLike, epsilon: float = 1e-05) -> tuple[Any, Any]:
    """The RMS norm of the last axis, with the inverse of each row's root mean square."""
    return norm.rms_norm(x, scale, x.ndim - 1, epsilon)


def fused_rms_norm_ext(
    x: TensorLike, scale: Any, epsilon: float = 1e-05, name: str | None = None
) -> tuple[Any, Any]:
    """`fast_rms_norm`."""
    return fast_rms_norm(x, scale, epsilon)


export(globals())
