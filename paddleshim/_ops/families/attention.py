"""Masked softmax, and how the kernels of attention are written as simpler operators."""

from __future__ import annotations

from typing import Any

import torch

from paddleshim._core.spec import UNKNOWN
from paddleshim._core.tensor import TensorBase
from paddleshim._ops.builders import as_dtype, builds, k, size_of
from paddleshim._ops.lowering import decomposes
from paddleshim._ops.schema import define
from paddleshim._unsupported import require

define("fused_softmax_mask", "x mask")
define("fused_softmax_mask_upper_triangle", "x")

builds("fused_softmax_mask")(lambda x, mask: k.softmax(k.add(x, mask)))
builds("fused_softmax_mask_upper_triangle")(lambda x: k.softmax(_without_future(x)))


def _without_future(scores: TensorBase, from_end: bool = False) -> Any:
    rows, columns = (size_of(scores, axis) for axis in (-2, -1))
    queries, keys = (k.arange(0, size, 1, torch.int64) for size in (rows, columns))
    queries = k.add(queries, k.subtract(columns, rows)) if from_end else queries
    seen = k.less_equal(keys, k.unsqueeze(queries, -1))
    return k.add(scores, k.log(k.cast(seen, scores._spec.dtype)))  # the logarithm of 0 hides


@decomposes("attention_bias")
def _attention_bias(mask: TensorBase, dtype: torch.dtype) -> Any:
    bias = k.cast(mask, dtype)
    return bias if mask._spec.dtype.is_floating_point else k.scale(bias, 1e9, -1.0, False)


@decomposes("scaled_dot_product_attention", "attention_with_weights")
def _attention(name: str, query: Any, key: Any, value: Any, mask: Any, **how: Any) -> Any:
    (_, heads, _, size), dtype = query._spec.shape, query._spec.dtype
    if key._spec.shape[1] not in (1, heads) and UNKNOWN not in (heads, key._spec.shape[1]):
        key, value = (k.repeat_interleave(x, heads // x._spec.shape[1], 1) for x in (key, value))
    if how["scale"] or size != UNKNOWN:
        scaled = k.scale(query, float(how["scale"] or size**-0.5))
    else:
        scaled = k.multiply(query, k.rsqrt(k.cast(size_of(query, -1), dtype)))
    scores = k.matmul(scaled, key, transpose_y=True)
    if mask is not None:
        bias = as_dtype(mask, dtype)
        scores = k.add(scores, k.log(bias) if mask._spec.dtype is torch.bool else bias)
    weights = k.softmax(
        _without_future(scores, how["causal"] == "end") if how["causal"] else scores
    )
    if how["dropout"] and not how["is_test"]:
        weights = k.dropout(weights, how["dropout"], rng_name=how["rng_name"])
    result = k.matmul(weights, value)
    return (result, weights) if name == "attention_with_weights" else result


@decomposes("rotary_position_embedding")
def _rotary(x: Any, sin: Any, cos: Any, position_ids: Any, adjacent: bool, **how: Any) -> Any:
    dtype, wide = x._spec.dtype, torch.promote_types(x._spec.dtype, torch.float32)
    x = as_dtype(k.transpose(x, [1, 0, 2, 3]) if how["time_major"] else x, wide)
    size, steps = size_of(x, 3), k.unsqueeze(k.arange(0, size_of(x, 1), 1, torch.int64), 0)
    positions = steps if position_ids is None else position_ids
    if sin is None or cos is None:
        exponents = k.divide(k.arange(0, size, 2, wide), k.cast(k.neg(size), wide))
        rates = k.elementwise_pow(how["base"], exponents)
        rates = k.repeat_interleave(rates, 2, 0) if adjacent else k.concat([rates, rates])
        angles = k.multiply(k.unsqueeze(k.cast(positions, wide), -1), rates)
        sin, cos = k.sin(angles), k.cos(angles)
    else:
        require(
            position_ids is not None or sin.ndim == 2 or sin._spec.shape[0] == 1,
            "a table for each sample",
        )
        sin, cos = (k.embedding(positions, k.reshape(table, [-1, size])) for table in (sin, cos))
    if adjacent:
        even, odd = (k.getitem(x, (..., slice(start, None, 2))) for start in (0, 1))
        turned = k.flatten(k.stack([k.neg(odd), even], -1), -2)
    else:
        first, second = k.split(x, 2, -1)
        turned = k.concat([k.neg(second), first], -1)
    y = k.add(k.multiply(x, k.unsqueeze(cos, 2)), k.multiply(turned, k.unsqueeze(sin, 2)))
    return as_dtype(k.transpose(y, [1, 0, 2, 3]) if how["time_major"] else y, dtype)
