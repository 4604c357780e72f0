"""Convolutions. Unlike Paddle's operators they take the bias too, because torch fuses it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from paddleshim._core.arguments import Ints
from paddleshim._core.kernel import kernel
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._kernels.cpu_images import Geometry, convolve
from paddleshim._kernels.windows import (
    Margins,
    along,
    channels_first,
    in_format,
    margins,
    padded,
    spec_in_format,
    split_spec,
)


def _check_channels(channels: int, filter: Sequence[int], wanted: int, groups: int) -> None:
    if filter[0] % groups:
        raise ValueError(
            f"(InvalidArgument) groups={groups} must divide the first size of the filter, "
            f"whose shape is {list(filter)}"
        )
    if channels not in (wanted, UNKNOWN):
        raise ValueError(
            f"(InvalidArgument) a filter of shape {list(filter)} in {groups} group(s) needs an "
            f"input of {wanted} channels, but the input has {channels}; check data_format too"
        )


def _transposed_sizes(
    sizes: Sequence[int],
    window: Sequence[int],
    strides: list[int],
    dilations: list[int],
    around: Margins,
) -> list[int]:
    axes = zip(sizes, window, strides, dilations, around, strict=True)
    return [(n - 1) * s + (k - 1) * d + 1 - sum(pair) for n, k, s, d, pair in axes]


def _transposed_spec(x: Spec, filter: Spec, bias: Spec | None, *attributes: Any) -> Spec:
    """Probing will not do: an unknown `output_size` must suit the input's unknown size."""
    strides, paddings, extra, output_size, algorithm, groups, dilations, data_format = attributes
    (channels, sizes), window = split_spec(x, data_format), filter.shape[2:]
    if x.dtype is not filter.dtype:
        raise ValueError("(InvalidArgument) the input and the filter must have the same dtype")
    if UNKNOWN in filter.shape:
        return spec_in_format(x, UNKNOWN, output_size or [None] * len(sizes), data_format)
    _check_channels(channels, filter.shape, filter.shape[0], groups)
    if not output_size:
        around = margins(sizes, window, strides, paddings, algorithm)
        dilations = [1] * len(sizes) if algorithm == "SAME" else dilations
        least = _transposed_sizes(sizes, window, strides, dilations, around)
        axes = zip(sizes, least, extra or [0] * len(sizes), strict=True)
        output_size = [n if n == UNKNOWN else size + more for n, size, more in axes]
    return spec_in_format(x, filter.shape[1] * groups, output_size, data_format)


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
    _check_channels(x.shape[1], filter.shape, filter.shape[1] * groups, groups)
    if padding_algorithm == "SAME":  # Paddle drops the dilation
        dilations = [1] * len(strides)
    if padding_algorithm != "EXPLICIT" or len(paddings) != len(strides):
        around = margins(x.shape[2:], filter.shape[2:], strides, paddings, padding_algorithm)
        paddings = [before for before, _ in around]
        if any(before != after for before, after in around):
            x, paddings = padded(x, around), zeros
    bias = _fusable(bias, x, filter.shape[0])
    how = Geometry(strides, paddings, dilations, groups)
    return in_format(convolve(x, filter, bias, how), data_format)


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
    _check_channels(x.shape[1], filter.shape, filter.shape[0], groups)
    if padding_algorithm == "SAME":  # Paddle drops the dilation, and pads as for the input's size
        dilations = [1] * len(strides)
    around = margins(x.shape[2:], window, strides, paddings, padding_algorithm)
    extra = output_padding or zeros
    if output_size:
        least = _transposed_sizes(x.shape[2:], window, strides, dilations, around)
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


conv2d = kernel(name="conv2d", batched=True, amp="white", shards="batch")(_convolve)
conv3d = kernel(name="conv3d", batched=True, shards="batch")(_convolve)
conv2d_transpose = kernel(name="conv2d_transpose", infer=_transposed_spec, shards="batch")(
    _convolve_transposed
)
conv3d_transpose = kernel(name="conv3d_transpose", infer=_transposed_spec, shards="batch")(
    _convolve_transposed
)
