"""Matrices of 8-bit floats with scales by block. They save memory; products are in float32."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.errors import check_choice
from paddleshim._core.kernel import cast
from paddleshim._core.namespace import export
from paddleshim._kernels.activation import swiglu
from paddleshim._kernels.float8 import BLOCK, fp8_dequantize, fp8_quantize, pack_exponents
from paddleshim._kernels.joining import concat
from paddleshim._kernels.products import matmul
from paddleshim._ops.fused.dense import fused_swiglu_weighted_bwd  # noqa: F401

_ROWS = {"1x128": 1, "128x128": BLOCK}


def fp8_quant_blockwise(
    x: TensorLike,
    epsilon: float = 0.0,
    input_transpose: bool = False,
    output_scale_transpose: bool = True,
    return_transpose_only: bool = False,
    using_pow2_scale: bool = True,
    using_ue8m0_scale: bool = False,
    quant_method: str = "1x128",
    output_type: str = "e4m3",
    name: str | None = None,
) -> tuple[Any, ...]:
    """A matrix as float8 and its scales; and with `input_transpose`, the same for its transpose."""
    check_choice("quant_method", quant_method, _ROWS)
    check_choice("output_type", output_type, ("e4m3",))
    rows, results = _ROWS[quant_method], []
    if using_ue8m0_scale and rows > 1:
        raise NotImplementedError('using_ue8m0_scale is implemented only for "1x128"')
    matrices = [x] if not input_transpose else [x.T] if return_transpose_only else [x, x.T]
    for matrix in matrices:
        levels, scale = fp8_quantize(matrix, rows, using_pow2_scale or using_ue8m0_scale, epsilon)
        scale = pack_exponents(scale) if using_ue8m0_scale else scale
        results += [levels, scale.T if output_scale_transpose else scale]
    return tuple(results)


def fused_act_dequant(x: TensorLike, x_scale: TensorLike) -> TensorLike:
    """A float8 matrix, with a scale for each 128 columns of each row, as bfloat16."""
    return cast(fp8_dequantize(x, x_scale, 1), "bfloat16")


def fp8_gemm_blockwise(
    a: Any,
    a_decode_scale: Any,
    b: Any,
    b_decode_scale: Any,
    out_dtype: Any,
    out: TensorLike = None,
    bias: TensorLike = None,
    accumulate: bool = False,
    use_split_accumulator: bool = True,
    is_a_1d_scaled: bool = True,
    is_b_1d_scaled: bool = True,
) -> Any:
    """`a @ b.T`, written or added to `out`. Scales by row come transposed, and by block do not."""
    if bias is not None:
        raise AssertionError("fp8_gemm_blockwise takes no bias, nor does it in Paddle")

    def restored(x: Any, scale: Any, by_row: bool) -> Any:
        return fp8_dequantize(x, scale.T, 1) if by_row else fp8_dequantize(x, scale, BLOCK)

    left = restored(a, a_decode_scale, is_a_1d_scaled)
    y = matmul(left, restored(b, b_decode_scale, is_b_1d_scaled), False, True)
    if out is None:
        return cast(y, out_dtype)
    out._overwrite(cast(y + cast(out, "float32") if accumulate else y, out.dtype))
    return out


def fused_weighted_swiglu_act_quant(
    x: TensorLike, prob: Any = None, using_pow2_scaling: bool = False, name: str | None = None
) -> tuple[Any, Any]:
    """`swiglu(x) * prob`, with a row for each token, as float8 and its scales."""
    y = swiglu(cast(x, "float32")).flatten(0, -2)
    return fp8_quantize(y if prob is None else y * prob.reshape([-1, 1]), 1, using_pow2_scaling)


def fused_stack_transpose_quant(x: Sequence[Any], transpose: bool = True) -> tuple[Any, Any]:
    """Matrices, or their transposes, one below another, as float8 and a scale for each block."""
    return fp8_quantize(concat([matrix.T if transpose else matrix for matrix in x]), BLOCK, True)


def fused_transpose_split_quant(
    x: TensorLike, input_scales: Any, tokens_per_expert: Sequence[int], pow_2_scales: bool = False
) -> tuple[list[Any], list[Any]]:
    """The transpose of each expert's rows as float8, and scales for each 128 tokens of a column."""
    if 0 in x.shape:
        return [], []
    x = x if input_scales is None else fp8_dequantize(x, input_scales, 1)
    return _by_expert(x, tokens_per_expert, pow_2_scales)


def fused_transpose_wlch_split_quant(
    x: TensorLike, tokens_per_expert: Sequence[int], pow_2_scales: bool = False
) -> tuple[list[Any], list[Any]]:
    """`fused_transpose_split_quant` of `[world, local experts, capacity, size]`."""
    return _by_expert(x.transpose([1, 0, 2, 3]).flatten(0, 2), tokens_per_expert, pow_2_scales)


def _by_expert(x: Any, counts: Sequence[int], pow_2_scales: bool) -> tuple[list[Any], list[Any]]:
    parts = x.split([int(count) for count in counts])
    pairs = [fp8_quantize(part.T, 1, pow_2_scales) for part in parts]
    return [levels for levels, _ in pairs], [scale.T for _, scale in pairs]


export(globals())
