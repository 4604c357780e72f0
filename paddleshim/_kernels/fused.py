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
    """A convolution whose filter is put in oneDNN's layout once, for the first input's size."""

    def __init__(self, filter: torch.Tensor, bias: torch.Tensor, *geometry: Any) -> None:
        self.filter, self.bias = filter, bias
        #: The paddings, strides, dilations and groups.
        self.geometry = geometry

    def operands(self, x: torch.Tensor) -> tuple[Any, ...]:
        """What oneDNN's convolutions take after the input."""
        filter, channels = self.filter, self.filter.shape[1] * self.geometry[-1]
        if x.shape[1] != channels:
            raise ValueError(f"the filter needs an input of {channels} channels, not {x.shape[1]}")
        if not filter.is_mkldnn:
            filter = self.filter = torch_private.onednn_pack(filter, *self.geometry, x.shape)
        return filter, self.bias, *self.geometry

    def output_shape(self, x: torch.Tensor) -> tuple[int, ...]:
        axes = zip(x.shape[2:], self.filter.shape[2:], *self.geometry[:3], strict=True)
        sizes = [(n + 2 * p - (k - 1) * d - 1) // s + 1 for n, k, p, s, d in axes]
        return len(x), self.filter.shape[0], *sizes


@kernel
def fused_conv2d(
    x: torch.Tensor,
    residual: torch.Tensor | None,
    convolution: PackedConvolution,
    activation: str | None,
) -> torch.Tensor:
    """`activation(convolution(x) + residual)`, in one pass."""
    x = x.contiguous(memory_format=torch.channels_last)
    operands = convolution.operands(x)
    if residual is None:
        name, parameters = ACTIVATIONS[activation] if activation else ("none", [])
        return torch_private.onednn_conv(x, *operands, name, parameters, "")
    if residual.shape == convolution.output_shape(x):
        return torch_private.onednn_conv_add(
            x, residual, *operands, "add", None, activation, [], ""
        )
    total = torch_private.onednn_conv(x, *operands, "none", [], "") + residual  # it broadcasts
    return KERNELS[activation].function(total) if activation else total


@kernel
def channel_affine(x: torch.Tensor, factor: torch.Tensor, offset: torch.Tensor) -> torch.Tensor:
    """`x * factor + offset` for an image, in one pass. The constants are `[channels, 1, 1]`."""
    return torch.addcmul(offset.unsqueeze(0), x, factor.unsqueeze(0))
