"""Linear maps with integer weights. They save memory, but not time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._core import errors
from paddleshim._core.aliases import DTypeLike, TensorLike
from paddleshim._core.dtype import as_torch
from paddleshim._core.kernel import cast
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._core.tensor import TensorBase
from paddleshim._kernels import quantization as kernels
from paddleshim.nn.functional import linear as _linear


@public
def weight_quantize(
    x: TensorBase, algo: str = "weight_only_int8", arch: int | None = None, group_size: int = -1
) -> Sequence[TensorLike]:
    """An `[in, out]` weight as packed integers, and a scale for each column or group of rows."""
    if algo == "llm.int8" and group_size == -1:
        return kernels.llm_int8_quantize(x)
    return kernels.weight_quantize(x, kernels.bits_of(algo, group_size, arch), group_size)


@public
def weight_dequantize(
    x: TensorBase,
    scale: TensorBase,
    algo: str = "weight_only_int8",
    out_dtype: DTypeLike = "float16",
    group_size: int = -1,
) -> TensorLike:
    """The weight back from `weight_quantize`'s results.

    As in Paddle, it has the dtype of `scale`, whatever `out_dtype` says.
    """
    if as_torch(out_dtype) not in (as_torch("float16"), scale._spec.dtype):
        errors.warn(f"weight_dequantize returns the dtype of scale, and not {out_dtype}")
    return kernels.weight_dequantize(x, scale, kernels.bits_of(algo, group_size), group_size)


@public
def weight_only_linear(
    x: TensorBase,
    weight: TensorBase,
    bias: TensorBase | None = None,
    weight_scale: TensorBase | None = None,
    weight_dtype: str = "int8",
    arch: int | None = None,
    group_size: int = -1,
) -> TensorLike:
    """`linear`, with a weight and scale from `weight_quantize`."""
    errors.check_choice("weight_dtype", weight_dtype, ("int8", "int4"))
    if weight_scale is None:
        raise ValueError("weight_only_linear needs weight_scale")
    bits = kernels.bits_of(f"weight_only_{weight_dtype}", group_size, arch)
    scale = cast(weight_scale, x.dtype)
    return _linear(x, kernels.weight_dequantize(weight, scale, bits, group_size), bias)


@public
def llm_int8_linear(
    x: TensorLike, weight: Any, bias: Any = None, weight_scale: Any = None, threshold: float = 6.0
) -> TensorLike:
    """`linear` with an "llm.int8" weight. Features of `x` within `threshold` are rounded too."""
    if weight_scale is None:
        raise ValueError("llm_int8_linear needs weight_scale")
    y = kernels.llm_int8_linear(x, weight, weight_scale, threshold)
    return y if bias is None else y + bias


@public
def apply_per_channel_scale(x: TensorLike, scales: TensorLike) -> TensorLike:
    """`x * scales`, with a scale for each feature."""
    return x * scales


export(globals())
