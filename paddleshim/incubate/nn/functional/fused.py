"""The fused operators of language models. Unlike some of Paddle's, they run on every device."""

from __future__ import annotations

from typing import Any

from paddleshim._core.kernel import cast
from paddleshim._core.namespace import export
from paddleshim._kernels import elementwise, norm, products, rotary, shape


def fused_linear(
    x: Any, weight: Any, bias: Any = None, transpose_weight: bool = False, name: Any = None
) -> Any:
    """`x @ weight + bias`. With `transpose_weight` the weight is `[out, in]`."""
    y = products.matmul(x, weight, False, transpose_weight)
    return y if bias is None else elementwise.add(y, bias)


def fused_rotary_position_embedding(
    q: Any,
    k: Any = None,
    v: Any = None,
    sin: Any = None,
    cos: Any = None,
    position_ids: Any = None,
    use_neox_rotary_style: bool = True,
    time_major: bool = False,
    rotary_emb_base: float = 10000.0,
) -> tuple[Any, Any, Any]:
    """Rotate each of `q`, `k` and `v` that is given, `[batch, length, heads, size]`, by position.

    `use_neox_rotary_style` pairs adjacent elements; without it the two halves are paired.
    Without `sin` and `cos`, the angles follow from `rotary_emb_base`.
    """
    if (sin is None) != (cos is None):
        raise ValueError("sin and cos must be given together")
    options = sin, cos, position_ids, use_neox_rotary_style, time_major, rotary_emb_base
    k, v = (None if x is None else rotary.rotary_position_embedding(x, *options) for x in (k, v))
    return rotary.rotary_position_embedding(q, *options), k, v


def fused_rms_norm(
    x: Any,
    norm_weight: Any,
    norm_bias: Any,
    epsilon: float,
    begin_norm_axis: int = 1,
    bias: Any = None,
    residual: Any = None,
    quant_scale: float = -1,
    quant_round_type: int = 0,
    quant_max_bound: float = 0,
    quant_min_bound: float = 0,
) -> tuple[Any, Any]:
    """The RMS norm of `x + residual + bias`, and that sum, which is None without a `residual`."""
    if quant_scale > 0:
        raise NotImplementedError("fused_rms_norm is not supported with quant_scale > 0")
    if not -x.ndim <= begin_norm_axis < x.ndim:
        raise ValueError(f"begin_norm_axis must be in range [0, {x.ndim}), not {begin_norm_axis}")
    if bias is not None and residual is None:
        raise ValueError("bias needs a residual: without one, Paddle does not add it")
    axis = begin_norm_axis % x.ndim

    def plus(y: Any, row: Any) -> Any:
        if row is None:
            return y
        row = row if axis == x.ndim - 1 else shape.reshape(row, list(x.shape[axis:]))
        return elementwise.add(y, row if row.dtype == y.dtype else cast(row, y.dtype))

    total = None if residual is None else plus(elementwise.add(x, residual), bias)
    y, _ = norm.rms_norm(x if total is None else total, norm_weight, axis, epsilon)
    return plus(y, norm_bias), total


export(globals())
