"""Kernels that only the predictor's passes make. They are for inference, and have no gradients."""

from __future__ import annotations

from typing import Any

import torch

from paddleshim._core.kernel import KERNELS, kernel
from paddleshim._kernels import torch_private

#: For each kernel that can follow a convolution: oneDNN's name for it, and its parameters.
ACTIVATIONS: dict[str, tuple[str, list[float]]] = {
    "relu": ("relu", []),
    "relu6": ("hardtanh", [0.0, 6.0]),
    "hardswish": ("hardswish", []),
    "silu": ("swish", []),
    "swish": ("swish", []),
    "sigmoid": ("sigmoid", []),
    "tanh": ("tanh", []),
}


class PackedConvolution:
    """A convolution whose filter is kept in oneDNN's layouts.

    The best layout depends on the input's size, and oneDNN takes up to twenty times as long as the
    convolution to turn one into another. So each that is needed is kept; few filters need a second.
    """

    _MOST_SIZES = 1024

    def __init__(self, filter: torch.Tensor, bias: torch.Tensor, *geometry: Any) -> None:
        self.filter, self.bias = filter, bias
        #: The paddings, strides, dilations and groups.
        self.geometry = geometry
        self._by_layout: dict[bytes, torch.Tensor] = {}
        self._by_size: dict[torch.Size, tuple[tuple[Any, ...], tuple[int, ...]]] = {}

    def prepare(self, size: torch.Size) -> tuple[tuple[Any, ...], tuple[int, ...]]:
        """What oneDNN's convolutions take after an input of this size, and the result's size."""
        if found := self._by_size.get(size):
            return found
        outputs, inputs, *window = self.filter.shape
        if size[1] != (channels := inputs * self.geometry[-1]):
            raise ValueError(f"the filter needs an input of {channels} channels, not {size[1]}")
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


@kernel
def fused_conv2d(
    x: torch.Tensor,
    residual: torch.Tensor | None,
    convolution: PackedConvolution,
    activation: str | None,
) -> torch.Tensor:
    """`activation(convolution(x) + residual)`, in one pass."""
    x = x.contiguous(memory_format=torch.channels_last)
    operands, size = convolution.prepare(x.shape)
    if residual is None:
        name, parameters = ACTIVATIONS[activation] if activation else ("none", [])
        return torch_private.onednn_conv(x, *operands, name, parameters, "")
    # Torch 2.11 cannot add in the same pass if both layouts fit `x`, as they do a single pixel.
    if residual.shape == size and not x.is_contiguous():
        return torch_private.onednn_conv_add(
            x, residual, *operands, "add", None, activation, [], ""
        )
    total = torch_private.onednn_conv(x, *operands, "none", [], "") + residual  # it may broadcast
    return KERNELS[activation].function(total) if activation else total


@kernel
def channel_affine(x: torch.Tensor, factor: torch.Tensor, offset: torch.Tensor) -> torch.Tensor:
    """`x * factor + offset` for an image, in one pass. The constants are `[channels, 1, 1]`."""
    return torch.addcmul(offset.unsqueeze(0), x, factor.unsqueeze(0))
