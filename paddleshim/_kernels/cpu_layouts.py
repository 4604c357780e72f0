"""Copying float32 images on the CPU between the row-major and the channels-last layout.

Torch copies one element at a time. Its shuffle of the channels of a channels-last pixel is also a
transposition, but a vectorised one, which is two to four times as fast. So each image is shown to
it as a single pixel. Neither function is for an image that needs a gradient.
"""

from __future__ import annotations

import torch

from paddleshim._kernels.torch_private import unsafe_view

#: A vector's worth of rows and of columns, and enough elements to pay for the extra calls.
_SHORTEST_SIDE, _FEWEST_ELEMENTS = 8, 2**14
#: The shuffle gives an image to one thread. So many threads that share torch's copy match it.
_THREADS_TO_MATCH = 3


def _suits(x: torch.Tensor) -> bool:
    batch, channels, height, width = x.shape
    return (
        x.numel() >= _FEWEST_ELEMENTS
        and min(channels, height * width) >= _SHORTEST_SIDE
        and torch.get_num_threads() < _THREADS_TO_MATCH * batch
    )


def _transposed(x: torch.Tensor, rows: int) -> torch.Tensor:
    """The memory of each image, read as a matrix with so many rows, transposed."""
    size = x.numel() // len(x)
    return torch.channel_shuffle(x.as_strided((len(x), size, 1, 1), (size, 1, size, size)), rows)


def channels_last(x: torch.Tensor) -> torch.Tensor:
    """`x.contiguous(memory_format=torch.channels_last)`."""
    if not (x.is_contiguous() and _suits(x)):
        return x.contiguous(memory_format=torch.channels_last)
    batch, channels, height, width = x.shape
    return _transposed(x, channels).view(batch, height, width, channels).permute(0, 3, 1, 2)


def row_major(x: torch.Tensor) -> torch.Tensor:
    """`x.contiguous()`."""
    if not (x.is_contiguous(memory_format=torch.channels_last) and _suits(x)):
        return x.contiguous()
    return unsafe_view(_transposed(x, x.shape[2] * x.shape[3]), x.shape)
