"""Operators that move pixels about: padding, shuffles, patches and shifts."""

from __future__ import annotations

import math

import torch
import torch.nn.functional as F

from paddleshim._core.arguments import Ints, Scalar
from paddleshim._core.kernel import kernel
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._kernels.windows import Margins, channels_first, channelwise, in_format, padded


def _pairs(paddings: list[int]) -> Margins:
    return list(zip(paddings[::2], paddings[1::2], strict=True))


@kernel
def pad(x: torch.Tensor, paddings: Ints, pad_value: Scalar) -> torch.Tensor:
    """Pad with a constant. `paddings` has a before and an after for each axis, from the first."""
    if min(paddings, default=0) < 0:
        raise ValueError(f"(InvalidArgument) no padding may be negative, but they are {paddings}")
    return padded(x, _pairs(paddings), pad_value)


@kernel(shards="batch")
@channelwise
def pad3d(
    x: torch.Tensor, paddings: Ints, mode: str, pad_value: Scalar, data_format: str
) -> torch.Tensor:
    """Pad one to three spatial axes. `paddings` has a pair for each, from the last."""
    x = channels_first(x, data_format)
    if len(paddings) != 2 * (x.ndim - 2):
        raise ValueError(
            f"(InvalidArgument) a {x.ndim}-D tensor takes {2 * (x.ndim - 2)} paddings here, "
            f"but received {paddings}"
        )
    if mode == "constant":
        x = torch.constant_pad_nd(x, paddings, pad_value)
    elif mode == "circular":  # torch will not wrap around more than once
        for axis, (before, after) in enumerate(reversed(_pairs(paddings)), start=2):
            positions = torch.arange(-before, x.shape[axis] + after, device=x.device)
            x = x.index_select(axis, positions % x.shape[axis])
    else:
        x = F.pad(x, paddings, mode)
    return in_format(x, data_format)


@kernel
def pixel_shuffle(x: torch.Tensor, upscale_factor: int, data_format: str) -> torch.Tensor:
    """Spread groups of channels over squares of pixels."""
    x, factor = channels_first(x, data_format), upscale_factor
    y = F.pixel_shuffle(x, factor)
    return in_format(y if y.numel() else x.reshape(y.shape), data_format)  # for its gradient


@kernel
def pixel_unshuffle(x: torch.Tensor, downscale_factor: int, data_format: str) -> torch.Tensor:
    """The inverse of `pixel_shuffle`."""
    x, factor = channels_first(x, data_format), downscale_factor
    y = F.pixel_unshuffle(x, factor)
    if not y.numel():  # torch leaves an empty tensor in its old shape
        y = x.reshape(len(x), x.shape[1] * factor**2, *(size // factor for size in x.shape[2:]))
    return in_format(y, data_format)


@kernel
def channel_shuffle(x: torch.Tensor, groups: int, data_format: str) -> torch.Tensor:
    """Interleave groups of channels."""
    axis = data_format.index("C")
    if x.shape[axis] % groups:
        raise ValueError(
            f"(InvalidArgument) {groups} groups do not divide {x.shape[axis]} channels"
        )
    swapped = x.unflatten(axis, (groups, x.shape[axis] // groups)).transpose(axis, axis + 1)
    return swapped.clone(memory_format=torch.contiguous_format).flatten(axis, axis + 1)


@kernel
@channelwise
def unfold(
    x: torch.Tensor,
    kernel_sizes: list[int],
    strides: list[int],
    paddings: list[int],
    dilations: list[int],
) -> torch.Tensor:
    """Each window of an image as a column. `paddings` is top, left, bottom, right."""
    top, left, bottom, right = paddings
    if (top, left) != (bottom, right):
        x, top, left = padded(x, [(top, bottom), (left, right)]), 0, 0
    return F.unfold(x, kernel_sizes, dilations, [top, left], strides)  # type: ignore[arg-type]


def _fold_spec(
    x: Spec, output_sizes: list[int], kernel_sizes: list[int], *window: list[int]
) -> Spec:
    if UNKNOWN not in x.shape:  # torch checks that the columns fit
        columns = torch.empty(x.shape, device="meta")
        fold.kernel.function(columns, output_sizes, kernel_sizes, *window)  # type: ignore[attr-defined]
    channels = UNKNOWN if x.shape[1] == UNKNOWN else x.shape[1] // math.prod(kernel_sizes)
    return x.with_shape([x.shape[0], channels, *output_sizes])


@kernel(infer=_fold_spec)
def fold(
    x: torch.Tensor,
    output_sizes: list[int],
    kernel_sizes: list[int],
    strides: list[int],
    paddings: list[int],
    dilations: list[int],
) -> torch.Tensor:
    """The transpose of `unfold`: columns added into their windows."""
    (height, width), (top, left, bottom, right) = output_sizes, paddings
    whole = [height + top + bottom, width + left + right]
    y = F.fold(x, whole, kernel_sizes, dilations, 0, strides)  # type: ignore[arg-type]
    return y[..., top : top + height, left : left + width].contiguous()


@kernel(infer=lambda x, *_: x.bare())
def temporal_shift(
    x: torch.Tensor, seg_num: int, shift_ratio: float, data_format: str
) -> torch.Tensor:
    """In clips of `seg_num` frames, delay one share of the channels and advance the next."""
    x = channels_first(x, data_format)
    if x.shape[0] % seg_num:
        raise ValueError(f"(InvalidArgument) seg_num={seg_num} must divide {x.shape[0]} frames")
    one, two = int(x.shape[1] * shift_ratio), int(x.shape[1] * 2 * shift_ratio)
    clips = x.unflatten(0, (x.shape[0] // seg_num, seg_num))
    clips = padded(clips, [(1, 1), (0, 0), (0, 0), (0, 0)])
    parts = clips[:, :-2, :one], clips[:, 2:, one:two], clips[:, 1:-1, two:]
    return in_format(torch.cat(parts, 2).flatten(0, 1), data_format)
