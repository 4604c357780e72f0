"""Matrices of 8-bit floats, with a scale for each block of 128 columns and 1 or 128 rows."""

from __future__ import annotations

import torch
import torch.nn.functional as F

from paddleshim._core.kernel import kernel

BLOCK = 128
_LARGEST = torch.finfo(torch.float8_e4m3fn).max
_EXPONENT_BIAS = 127


def _per_element(scale: torch.Tensor, x: torch.Tensor, rows: int) -> torch.Tensor:
    if scale.dtype is torch.int32:  # four exponents in each
        scale = torch.exp2(scale.contiguous().view(torch.uint8).float() - _EXPONENT_BIAS)
    spread = scale.repeat_interleave(rows, 0).repeat_interleave(BLOCK, 1)
    if len(spread) < len(x) or spread.shape[1] < x.shape[1]:
        raise ValueError(f"the scales {list(scale.shape)} are too few for {list(x.shape)}")
    return spread[: len(x), : x.shape[1]]


@kernel
def fp8_quantize(
    x: torch.Tensor, rows: int, power_of_two: bool, epsilon: float = 0.0
) -> tuple[torch.Tensor, torch.Tensor]:
    """A matrix as float8, and the factors that give it back."""
    x = x.detach().float()
    padded = F.pad(x.abs(), (0, -x.shape[1] % BLOCK, 0, -len(x) % rows))
    blocks = padded.view(len(padded) // rows, rows, padded.shape[1] // BLOCK, BLOCK)
    largest = blocks.amax((1, 3)).clamp(min=epsilon)
    gain = torch.where(largest == 0, 1.0, _LARGEST / largest).nan_to_num()
    gain = gain / (2 * gain.frexp().mantissa) if power_of_two else gain
    scaled = (x * _per_element(gain, x, rows)).clamp(-_LARGEST, _LARGEST)
    return scaled.to(torch.float8_e4m3fn).contiguous(), 1 / gain


@kernel
def fp8_dequantize(x: torch.Tensor, scale: torch.Tensor, rows: int) -> torch.Tensor:
    """The float32 matrix that `fp8_quantize`'s results stand for."""
    return x.float() * _per_element(scale, x, rows)


@kernel
def pack_exponents(scale: torch.Tensor) -> torch.Tensor:
    """Powers of two as biased exponents, four along a row to each int32."""
    exponents = (scale.frexp().exponent - 1 + _EXPONENT_BIAS).to(torch.uint8)
    return F.pad(exponents, (0, -scale.shape[1] % 4)).view(torch.int32)
