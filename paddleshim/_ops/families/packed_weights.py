"""Weights that are stored in 8 bits or fewer, and the operators that take them."""

from __future__ import annotations

from typing import Any

import torch

from paddleshim._kernels.quantization import bits_of
from paddleshim._ops.builders import as_dtype, builds, k
from paddleshim._ops.schema import define, dtype_of, long, verbatim

_LINEAR = verbatim("x weight bias? weight_scale -> out"), "x weight weight_scale"
_ALGO = "weight_only_int8"

define("weight_quantize", verbatim("x -> out scale"), algo=_ALGO, arch=80, group_size=-1)
define(
    "weight_dequantize",
    verbatim("x scale -> out"),
    algo=_ALGO,
    out_dtype=dtype_of(None, only="legacy"),
    group_size=-1,
)
define("weight_only_linear", *_LINEAR, weight_dtype="int8", arch=80, group_size=-1)
define("llm_int8_linear", *_LINEAR, threshold=6.0)
define("apply_per_channel_scale:", "x scales -> out")
define("dequantize_log", "x dict=table")
define("lookup_table_dequant", "w ids", padding_idx=long(-1))

builds("apply_per_channel_scale")(lambda x, scales: k.multiply(x, scales))


@builds("weight_quantize")
def _quantize(x: Any, algo: str, arch: int, group_size: int) -> Any:
    if algo == "llm.int8" and group_size == -1:
        return tuple(k.llm_int8_quantize(x))
    return tuple(k.weight_quantize(x, bits_of(algo, group_size, arch), group_size))


@builds("weight_dequantize")
def _dequantize(x: Any, scale: Any, algo: str, out_dtype: Any, group_size: int) -> Any:
    return as_dtype(k.weight_dequantize(x, scale, bits_of(algo, group_size), group_size), out_dtype)


@builds("weight_only_linear")
def _linear(x: Any, weight: Any, bias: Any, weight_scale: Any, group_size: int, **how: Any) -> Any:
    bits = bits_of(f"weight_only_{how['weight_dtype']}", group_size, how["arch"])
    scale = as_dtype(weight_scale, x._spec.dtype)
    return k.linear(x, k.weight_dequantize(weight, scale, bits, group_size), bias)


@builds("llm_int8_linear")
def _int8_linear(x: Any, weight: Any, bias: Any, weight_scale: Any, threshold: float) -> Any:
    y = k.llm_int8_linear(x, weight, weight_scale, threshold)
    return y if bias is None else k.add(y, bias)


@builds("dequantize_log")
def _from_table(x: Any, table: Any) -> Any:
    """Seven bits choose one of the table's 128 magnitudes, and the eighth is the sign."""
    signed = k.concat([k.neg(k.flatten(table)), k.flatten(table)])
    places = k.add(as_dtype(x, torch.int64), 128)
    return k.squeeze(k.embedding(places, k.unsqueeze(signed, 1)), -1)


@builds("lookup_table_dequant")
def _look_up(w: Any, ids: Any, padding_idx: int) -> Any:
    """The row of zeros that padding gets has the range from 0 to 0, so it stays zeros."""
    return k.dequantize_rows(k.embedding(k.squeeze(ids, -1), w, padding_idx))
