"""Attention under a mask from `attn_bias`."""

from __future__ import annotations

from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim.incubate.nn.attn_bias import AttentionBias, LowerTriangularMask
from paddleshim.nn.functional import scaled_dot_product_attention


def memory_efficient_attention(
    query: TensorLike,
    key: TensorLike,
    value: Any,
    attn_bias: Any = None,
    p: float = 0.0,
    scale: float | None = None,
    training: bool = True,
) -> TensorLike:
    """Attention of `[batch, length, heads, size]`. The bias is a tensor or an `AttentionBias`."""
    if causal := isinstance(attn_bias, LowerTriangularMask):
        attn_bias = getattr(attn_bias, "_bias", None)
    elif isinstance(attn_bias, AttentionBias):
        attn_bias = attn_bias.materialize([query.shape[1], key.shape[1]], query.dtype)
    scale = scale if scale is not None and scale > 0 else None
    options = attn_bias, p, causal, training
    return scaled_dot_product_attention(query, key, value, *options, scale=scale)


export(globals())
