"""Weights as 8-bit or 4-bit integers, in the byte order that Paddle uses from SM75 on."""

from __future__ import annotations

import torch

from paddleshim._core.errors import check_choice
from paddleshim._core.kernel import kernel
from paddleshim._kernels.fake_quantization import round_half_away

_TILE = 64

#: From the axes of `_factors` to the order in memory. Neighbouring columns alternate tile by tile,
#: and the rows of a tile are shuffled to suit a tensor core's registers.
_STORED_ORDER = (5, 0, 6, 1, 3, 4, 2)


_BITS = {"weight_only_int8": 8, "weight_only_int4": 4}

#: The GPU generations for which Paddle orders the bytes alike.
_ARCHS = (None, 75, 80, 86, 89, 90, 100)


def bits_of(algo: str, group_size: int, arch: int | None = None) -> int:
    """The width of the integers of a way to pack weights, which must be one that is known."""
    if algo in ("w4a8", "w4afp8") or arch == 70:
        raise NotImplementedError(f"paddleshim implements only {' and '.join(_BITS)}, from SM75 on")
    check_choice("algo", algo, _BITS)
    check_choice("arch", arch, _ARCHS)
    if group_size not in (-1, 64, 128):
        raise AssertionError(f"group_size must be -1, 64 or 128, but received {group_size}")
    return _BITS[algo]


def _factors(rows: int, columns: int, bits: int) -> tuple[int, ...]:
    """A matrix's rows as five axes, and its columns as two."""
    if rows % _TILE or columns % 16:
        raise ValueError(
            f"the weight's sizes must be multiples of {_TILE} and 16, but are {rows} and {columns}"
        )
    run = 16 // bits
    return rows // _TILE, 8 // run, run, 4, 2, columns // run, run


def _group_count(rows: int, group_size: int) -> int:
    if group_size > 0 and rows % group_size:
        raise ValueError(f"{rows} rows do not make whole groups of {group_size}")
    return rows // group_size if group_size > 0 else 1


@kernel
def weight_quantize(
    x: torch.Tensor, bits: int, group_size: int
) -> tuple[torch.Tensor, torch.Tensor]:
    """The packed integers of an `[in, out]` matrix, and the scale of each group in each column."""
    if x.ndim != 2 or x.dtype not in (torch.float16, torch.bfloat16):
        raise ValueError("x must be a matrix of float16 or bfloat16")
    (rows, columns), bound = x.shape, 2 ** (bits - 1) - 1
    factors = _factors(rows, columns, bits)
    groups = x.detach().float().unflatten(0, (_group_count(rows, group_size), -1))
    scale = (groups.abs().amax(1, keepdim=True) / bound).to(x.dtype)
    unscaled = bound if bits == 8 else -bound  # what Paddle stores for 0 / 0
    ratio = (groups / scale).nan_to_num(unscaled).clamp(-bound, bound)
    levels = round_half_away(ratio)
    codes = (levels + bound + 1).to(torch.uint8).reshape(factors).permute(_STORED_ORDER).flatten()
    if bits == 4:
        codes = codes[0::2] | codes[1::2] << 4
    scale = scale.squeeze(1) if group_size > 0 else scale.flatten()
    return codes.view(torch.int8).reshape(-1, rows), scale


@kernel
def weight_dequantize(
    x: torch.Tensor, scale: torch.Tensor, bits: int, group_size: int
) -> torch.Tensor:
    """The `[in, out]` matrix that `weight_quantize`'s results stand for, in the scale's dtype."""
    if x.ndim != 2 or x.dtype is not torch.int8 or not scale.is_floating_point():
        raise ValueError("the weight must be a matrix of int8, and the scale of floats")
    rows, columns = x.shape[1], x.shape[0] * 8 // bits
    factors, count = _factors(rows, columns, bits), _group_count(rows, group_size)
    expected = [count, columns] if group_size > 0 else [columns]
    if list(scale.shape) != expected:
        raise ValueError(f"the scale of this {bits}-bit weight must have the shape {expected}")
    codes = x.view(torch.uint8)
    if bits == 4:
        codes = torch.stack([codes & 15, codes >> 4], -1)
    stored = codes.reshape([factors[axis] for axis in _STORED_ORDER])
    levels = stored.movedim(tuple(range(len(factors))), _STORED_ORDER).reshape(count, -1, columns)
    return ((levels.to(scale.dtype) - 2 ** (bits - 1)) * scale.unsqueeze(-2)).flatten(0, 1)


def _to_int8(x: torch.Tensor, axis: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Levels, as floats, and the step between them, which is shared along `axis`."""
    step = x.abs().amax(axis, keepdim=True) / 127
    return round_half_away((x / step).nan_to_num()).clamp(-127, 127), step


@kernel
def llm_int8_quantize(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """An `[in, out]` matrix as `[out, in]` of int8, and the float32 scale of each column."""
    levels, step = _to_int8(x.detach().float(), 0)
    return levels.T.to(torch.int8).contiguous(), step[0]


@kernel
def llm_int8_linear(
    x: torch.Tensor, weight: torch.Tensor, scale: torch.Tensor, threshold: float
) -> torch.Tensor:
    """`x @ weight.T * scale`, with each row of `x` in 8 bits but for the features with outliers."""
    rows = x.detach().float().reshape(-1, x.shape[-1])
    outliers = (rows.abs() > threshold).any(0)
    levels, step = _to_int8(rows.masked_fill(outliers, 0), 1)
    y = torch.where(outliers, rows, levels * step) @ weight.T.float() * scale
    return y.reshape(*x.shape[:-1], -1).to(x.dtype)


@kernel
def dequantize_rows(rows: torch.Tensor) -> torch.Tensor:
    """Rows of float32 that each hold a least value, a greatest, and then bytes between the two."""
    if rows.dtype is not torch.float32 or rows.shape[-1] < 3:
        raise ValueError("(InvalidArgument) the rows must be of 3 or more float32")
    low, high, packed = rows.detach().split([1, 1, rows.shape[-1] - 2], -1)
    return (high - low) / 256 * packed.contiguous().view(torch.uint8) + low
