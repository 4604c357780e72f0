"""Kernels that only the predictor's passes make. They are for inference, and have no gradients."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F

from paddleshim._core.kernel import KERNELS, kernel
from paddleshim._kernels import cpu_layouts, torch_private
from paddleshim._kernels.higher_order import just_runs

#: For each kernel that can follow a convolution: oneDNN's name for it, and its parameters.
ACTIVATIONS: dict[str | None, tuple[str, list[float]]] = {
    None: ("none", []),
    "relu": ("relu", []),
    "relu6": ("hardtanh", [0.0, 6.0]),
    "hardswish": ("hardswish", []),
    "silu": ("swish", []),
    "swish": ("swish", []),
    "sigmoid": ("sigmoid", []),
    "tanh": ("tanh", []),
}
_FEWEST_BLOCKED_PIXELS = 256


class Convolution:
    """A convolution with constant weights, and the activation that follows it.

    For channels-last images its filter is kept in oneDNN's layouts. The best one depends on the
    input's size, and oneDNN takes up to twenty times as long as the convolution to turn one into
    another. So each that is needed is kept; few filters need a second.
    """

    _MOST_SIZES = 1024

    def __init__(
        self,
        filter: torch.Tensor,
        bias: torch.Tensor,
        activation: str | None = None,
        paddings: Sequence[int] = (0, 0),
        strides: Sequence[int] = (1, 1),
        dilations: Sequence[int] = (1, 1),
        groups: int = 1,
    ) -> None:
        self.filter, self.bias, self.activation, self.groups = filter, bias, activation, groups
        self.geometry = paddings, strides, dilations, groups
        #: Whether it multiplies each pixel by one matrix.
        self.is_product = filter.shape[2:] == (1, 1) and groups == 1 and not any(paddings)
        self._by_layout: dict[bytes, torch.Tensor] = {}
        self._by_size: dict[torch.Size, tuple[tuple[Any, ...], tuple[int, ...]]] = {}

    def is_depthwise(self) -> bool:
        """Whether each channel of the result comes from that channel of the input alone."""
        return len(self.filter) == self.groups > 1 and self.filter.shape[1] == 1

    def check(self, size: torch.Size) -> None:
        """Refuse an input with the wrong number of channels."""
        if size[1] != (channels := self.filter.shape[1] * self.groups):
            raise ValueError(f"the filter needs an input of {channels} channels, not {size[1]}")

    @functools.cached_property
    def row_major_filter(self) -> torch.Tensor:
        """The filter for images in oneDNN's own layout, with which torch takes no packed one."""
        return self.filter.to_dense().contiguous()

    @functools.cached_property
    def matrix(self) -> torch.Tensor:
        """The filter as `[inputs, outputs]`, if it `is_product`."""
        return self.filter.to_dense().flatten(1).T

    def prepare(self, size: torch.Size) -> tuple[tuple[Any, ...], tuple[int, ...]]:
        """What oneDNN's convolutions take after an input of this size, and the result's size."""
        if found := self._by_size.get(size):
            return found
        self.check(size)
        outputs, _, *window = self.filter.shape
        packed = torch_private.onednn_pack(self.filter.to_dense(), *self.geometry, size)
        self.filter = packed = self._by_layout.setdefault(
            torch_private.onednn_layout(packed), packed
        )
        axes = zip(size[2:], window, *self.geometry[:3], strict=True)
        sizes = [(n + 2 * p - (k - 1) * d - 1) // s + 1 for n, k, p, s, d in axes]
        if len(self._by_size) >= self._MOST_SIZES:
            self._by_size.clear()
        found = self._by_size[size] = (
            (packed, self.bias, *self.geometry),
            (size[0], outputs, *sizes),
        )
        return found


def _channels_last_conv2d(
    x: torch.Tensor, residual: torch.Tensor | None, convolution: Convolution
) -> torch.Tensor:
    """`activation(convolution(x) + residual)`, in one pass."""
    activation = convolution.activation
    if convolution.is_product and x.shape[2:] == (1, 1):  # a third of oneDNN's time to start
        convolution.check(x.shape)
        y = torch.addmm(convolution.bias, x.flatten(1), convolution.matrix)[..., None, None]
    else:
        x = cpu_layouts.channels_last(x)
        operands, size = convolution.prepare(x.shape)
        if residual is None:
            return torch_private.onednn_conv(x, *operands, *ACTIVATIONS[activation], "")
        # Torch 2.11 cannot add in the same pass if both layouts fit `x`.
        if residual.shape == size and not x.is_contiguous():
            return torch_private.onednn_conv_add(
                x, residual, *operands, "add", None, activation, [], ""
            )
        y = torch_private.onednn_conv(x, *operands, "none", [], "")
    y = y if residual is None else y + residual  # it may broadcast
    return KERNELS[activation].function(y) if activation else y


fused_conv2d = kernel(name="fused_conv2d", opaque=True)(_channels_last_conv2d)


@kernel(opaque=True)
def blocked_conv2d(x: torch.Tensor, convolutions: Sequence[Convolution]) -> torch.Tensor:
    """One convolution after another, with large images in oneDNN's own layout between them.

    That layout keeps a vector's worth of channels together, pixel after pixel. Few of torch's
    operators can read it, so it never leaves this kernel. Only row-major images enter it quickly.
    """
    done = 0
    if x.is_contiguous() and _is_large(x):
        convolutions[0].check(x.shape)
        x = x.to_mkldnn()
        while done < len(convolutions) and _is_large(x):
            each, done = convolutions[done], done + 1
            options = *each.geometry, *ACTIVATIONS[each.activation], ""
            x = torch_private.onednn_conv(x, each.row_major_filter, each.bias, *options)
        x = x.to_dense()
    for each in convolutions[done:]:
        x = _channels_last_conv2d(x, None, each)
    return x


def _is_large(x: torch.Tensor) -> bool:
    """Whether there are enough pixels to pay for reordering a filter at each call."""
    batch, _, height, width = x.shape
    return batch * height * width >= _FEWEST_BLOCKED_PIXELS


@kernel(opaque=True)
def tiling_conv2d(
    x: torch.Tensor, convolutions: Sequence[Convolution], windows: Sequence[Sequence[int]]
) -> torch.Tensor:
    """Transposed convolutions, one after another, whose strides equal their `windows`.

    Such a convolution turns each pixel into a tile. It is given as the 1x1 convolution whose
    channels are the tile's rows, columns and channels. The next one treats every pixel alike,
    wherever it is, so the pixels are put in their places only once, at the end.
    """
    batch, _, height, width = x.shape
    for convolution, (rows, columns) in zip(convolutions, windows, strict=True):
        tiles = _channels_last_conv2d(x, None, convolution).permute(0, 2, 3, 1)
        x = tiles.unflatten(3, (rows * columns, -1)).flatten(2, 3).permute(0, 3, 1, 2)
    # A row of `x` is now [width, rows, columns, rows, columns, ...]. The tiles' rows go first.
    places = torch.arange(x.shape[3], device=x.device).view(width, *itertools.chain(*windows))
    order = places.permute(*range(1, places.ndim, 2), *range(0, places.ndim, 2)).flatten()
    down, across = map(math.prod, zip(*windows, strict=True))
    pixels = x.permute(0, 2, 3, 1).index_select(2, order)
    return pixels.view(batch, height * down, width * across, x.shape[1]).permute(0, 3, 1, 2)


@kernel
def channel_affine(
    x: torch.Tensor, factor: torch.Tensor, offset: torch.Tensor, in_place: bool = False
) -> torch.Tensor:
    """`x * factor + offset` for an image, in one pass. The constants are `[channels, 1, 1]`.

    `in_place` is for an `x` whose memory nothing else reads. It is likely still in the cache.
    """
    out = x if in_place and just_runs(x) else None  # the compiler refuses a channels-last `out`
    return torch.addcmul(offset.unsqueeze(0), x, factor.unsqueeze(0), out=out)


@kernel
def multiply_add(x: torch.Tensor, y: torch.Tensor, addend: torch.Tensor) -> torch.Tensor:
    """`x * y + addend`, in one pass."""
    return torch.addcmul(addend, x, y)


@kernel
def upsampled_add(
    x: torch.Tensor, coarse: torch.Tensor, factor: int, in_place: bool = False
) -> torch.Tensor:
    """`x` plus `coarse` with each pixel repeated `factor` times each way, as in a feature pyramid.

    The repeated image is never made. `in_place` is as for `channel_affine`.
    """
    batch, channels, height, width = coarse.shape
    if x.shape != (batch, channels, height * factor, width * factor):  # it may broadcast
        return x + F.interpolate(coarse, scale_factor=factor)
    tiles = x.view(batch, channels, height, factor, width, factor)
    repeated = coarse[:, :, :, None, :, None]
    return (tiles.add_(repeated) if in_place else tiles + repeated).reshape(x.shape)
