"""Rotary position embedding."""

from __future__ import annotations

from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim._kernels import rotary
from paddleshim._kernels.joining import concat


def fused_rotary_position_embedding(
    q: TensorLike,
    k: TensorLike = None,
    v: TensorLike = None,
    sin: TensorLike = None,
    cos: TensorLike = None,
    position_ids: TensorLike = None,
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


def fused_partial_rope(x: TensorLike, cos: TensorLike, sin: TensorLike) -> Any:
    """Turn the last features of each head, as many as `cos` and `sin` have.

    The pairs are adjacent in `x`. In the result all their first members precede the second ones.
    """
    size = cos.shape[-1]
    kept, pairs = x.split([x.shape[-1] - size, size], -1)
    halves = concat([pairs[..., ::2], pairs[..., 1::2]], -1)
    turned = rotary.rotary_position_embedding(halves, sin, cos, None, False, False, 0.0)
    return concat([kept, turned], -1)


export(globals())
