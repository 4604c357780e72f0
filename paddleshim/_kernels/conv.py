"""Convolutions. Unlike Paddle's operators they take the bias too, because torch fuses it."""

from __future__ import annotations

import torch

from paddleshim._core.arguments import Ints
from paddleshim._core.kernel import kernel
from paddleshim._kernels.windows import along, channels_first, in_format, margins, padded


def _check_channels(x: torch.Tensor, weight: torch.Tensor, wanted: int, groups: int) -> None:
    if x.ndim != weight.ndim or x.shape[1] != wanted:
        raise ValueError(
            f"(InvalidArgument) a filter of shape {list(weight.shape)} in {groups} group(s) needs "
            f"a {weight.ndim}-D input of {wanted} channels, but the input is {x.ndim}-D and has "
            f"{x.shape[1]}; check data_format too"
        )


def _fusable(bias: torch.Tensor | None, x: torch.Tensor, channels: int) -> torch.Tensor | None:
    if bias is None or (bias.shape == (channels,) and bias.dtype is x.dtype):
        return bias
    return bias.to(x.dtype).reshape(-1).expand(channels).contiguous()


def _convolve(
    input: torch.Tensor,
    filter: torch.Tensor,
    bias: torch.Tensor | None,
    strides: list[int],
    paddings: list[int],
    padding_algorithm: str,
    dilations: list[int],
    groups: int,
    data_format: str,
) -> torch.Tensor:
    """Cross-correlate with a filter of shape [out, in / groups, *window]."""
    x, zeros = channels_first(input, data_format), [0] * len(strides)
    _check_channels(x, filter, filter.shape[1] * groups, groups)
    if padding_algorithm == "SAME":  # Paddle drops the dilation
        dilations = [1] * len(strides)
    if padding_algorithm != "EXPLICIT" or len(paddings) != len(strides):
        around = margins(x.shape[2:], filter.shape[2:], strides, paddings, padding_algorithm)
        paddings = [before for before, _ in around]
        if any(before != after for before, after in around):
            x, paddings = padded(x, around), zeros
    bias = _fusable(bias, x, filter.shape[0])
    y = torch.convolution(x, filter, bias, strides, paddings, dilations, False, zeros, groups)
    return in_format(y, data_format)


def _convolve_transposed(
    x: torch.Tensor,
    filter: torch.Tensor,
    bias: torch.Tensor | None,
    strides: list[int],
    paddings: list[int],
    output_padding: list[int],
    output_size: Ints,
    padding_algorithm: str,
    groups: int,
    dilations: list[int],
    data_format: str,
) -> torch.Tensor:
    """The transpose of a convolution, with a filter of shape [in, out / groups, *window]."""
    x, zeros, window = channels_first(x, data_format), [0] * len(strides), filter.shape[2:]
    _check_channels(x, filter, filter.shape[0], groups)
    if padding_algorithm == "SAME":  # Paddle drops the dilation, and pads as for the input's size
        dilations = [1] * len(strides)
    around = margins(x.shape[2:], window, strides, paddings, padding_algorithm)
    extra = output_padding or zeros
    if output_size:
        axes = zip(x.shape[2:], window, strides, dilations, around, strict=True)
        least = [(n - 1) * s + (k - 1) * d + 1 - sum(pair) for n, k, s, d, pair in axes]
        extra = [wanted - size for wanted, size in zip(output_size, least, strict=True)]
        if not all(0 <= more < stride for more, stride in zip(extra, strides, strict=True)):
            raise ValueError(
                f"(InvalidArgument) output_size must be at least {least} and exceed that by less "
                f"than the stride {strides}, but it is {output_size}"
            )
    bias = _fusable(bias, x, filter.shape[1] * groups)
    if all(before == after for before, after in around):
        paddings = [before for before, _ in around]
        y = torch.convolution(x, filter, bias, strides, paddings, dilations, True, extra, groups)
    else:
        y = torch.convolution(x, filter, None, strides, zeros, dilations, True, zeros, groups)
        y = padded(y, [(-a, more - b) for (a, b), more in zip(around, extra, strict=True)])
        y = y if bias is None else y + along(bias, 1, y.ndim)
    return in_format(y, data_format)


conv2d = kernel(name="conv2d")(_convolve)
conv3d = kernel(name="conv3d")(_convolve)
conv2d_transpose = kernel(name="conv2d_transpose")(_convolve_transposed)
conv3d_transpose = kernel(name="conv3d_transpose")(_convolve_transposed)
