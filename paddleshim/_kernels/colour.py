"""Colour adjustments of images of shape [..., channels, height, width]."""

from __future__ import annotations

import torch

from paddleshim._core.kernel import kernel
from paddleshim._kernels.kinks import clip
from paddleshim._kernels.windows import along


def _floats(x: torch.Tensor) -> torch.Tensor:
    if x.shape[-3] not in (1, 3):
        raise ValueError(f"an image has 1 channel or 3, but the shape is {list(x.shape)}")
    return x if x.is_floating_point() else x.float()


def _gray(x: torch.Tensor) -> torch.Tensor:
    if x.shape[-3] == 1:
        return x
    return (x * along(x.new_tensor([0.2989, 0.587, 0.114]), 0, 3)).sum(-3, keepdim=True)


@kernel
def rgb_to_grayscale(x: torch.Tensor, channels: int) -> torch.Tensor:
    """The luminance, repeated in each of `channels`."""
    return torch.cat([_gray(_floats(x))] * channels, -3).to(x.dtype)


@kernel
def adjust_colour(x: torch.Tensor, quality: str, factor: float) -> torch.Tensor:
    """Scale the "brightness", the "contrast" or the "saturation"."""
    image = _floats(x)
    dull = torch.zeros_like(image) if quality == "brightness" else _gray(image)
    if quality == "contrast":
        dull = dull.mean((-3, -2, -1), keepdim=True)
    return clip(dull.lerp(image, factor), 0, 1 if image is x else 255).to(x.dtype)


@kernel
def adjust_hue(x: torch.Tensor, turn: float) -> torch.Tensor:
    """Move each pixel round the colour wheel by a fraction of a turn."""
    image = _floats(x)
    if x.shape[-3] == 1:
        return x.clone()
    value, strongest = image.max(-3, keepdim=True)
    chroma = value - image.amin(-3, keepdim=True)
    lean = (image.roll(-1, -3) - image.roll(1, -3)).gather(-3, strongest)
    sixths = 2 * strongest + lean / torch.where(chroma > 0, chroma, 1) + 6 * turn
    phase = (sixths + along(image.new_tensor([5, 3, 1]), 0, 3)) % 6
    return (value - chroma * clip(torch.minimum(phase, 4 - phase), 0, 1)).to(x.dtype)
