"""What the operators on images share: layouts, and the padding around sliding windows."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import torch

from paddleshim._core.arguments import map_tree
from paddleshim._core.spec import Spec

#: The padding before and after each spatial axis.
Margins = list[tuple[int, int]]


def channels_first(x: torch.Tensor, data_format: str) -> torch.Tensor:
    """A view of `x` in the layout that torch works in."""
    return x if data_format[1] == "C" else x.movedim(-1, 1)


def in_format(x: torch.Tensor, data_format: str) -> torch.Tensor:
    """The inverse of `channels_first`."""
    return x if data_format[1] == "C" else x.movedim(1, -1).contiguous()


def channelwise(function: Callable[..., Any]) -> Callable[..., Any]:
    """Lets a function that treats channels alike take none. torch allows only an empty batch."""
    signature = inspect.signature(function)

    @functools.wraps(function)
    def call(x: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
        if 0 not in x.shape:
            return function(x, *args, **kwargs)
        layout = signature.bind(x, *args, **kwargs).arguments.get("data_format", "NCHW")
        batch, channels, *sizes = channels_first(x, layout).shape
        if channels:
            return function(x, *args, **kwargs)

        def restored(y: torch.Tensor) -> torch.Tensor:
            return in_format(y.reshape(batch, 0, *channels_first(y, layout).shape[2:]), layout)

        results = function(in_format(x.reshape(0, 1, *sizes), layout), *args, **kwargs)
        return map_tree(restored, results, torch.Tensor)

    return call


def spec_in_format(x: Spec, channels: int, sizes: Sequence[int | None], data_format: str) -> Spec:
    """A batch like `x`, of images with these channels and sizes."""
    first = data_format[1] == "C"
    return x.with_shape([x.shape[0], *([channels, *sizes] if first else [*sizes, channels])])


def split_spec(x: Spec, data_format: str) -> tuple[int, tuple[int, ...]]:
    """The channels and the spatial sizes of a batch of images."""
    return (x.shape[1], x.shape[2:]) if data_format[1] == "C" else (x.shape[-1], x.shape[1:-1])


def margins(
    sizes: Sequence[int],
    window: Sequence[int],
    strides: Sequence[int],
    paddings: Sequence[int],
    algorithm: str,
) -> Margins:
    """Resolve `paddings`, which has one number an axis or two. "SAME" pads more at the end."""
    if algorithm == "SAME":
        totals = [
            max((n - 1) // s * s + k - n, 0) for n, k, s in zip(sizes, window, strides, strict=True)
        ]
        return [(total // 2, total - total // 2) for total in totals]
    if algorithm == "VALID":
        return [(0, 0)] * len(sizes)
    if len(paddings) == len(sizes):
        return [(padding, padding) for padding in paddings]
    return list(zip(paddings[::2], paddings[1::2], strict=True))


def padded(x: torch.Tensor, around: Margins, value: float = 0) -> torch.Tensor:
    """A copy of `x` with margins on its last axes. A negative margin crops."""
    return torch.constant_pad_nd(x, [side for pair in reversed(around) for side in pair], value)


def along(values: torch.Tensor, axis: int, ndim: int) -> torch.Tensor:
    """A vector shaped to broadcast along one axis of a tensor."""
    return values.reshape(-1, *[1] * (ndim - axis - 1))
