"""Pooling and unpooling."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

from paddleshim._core.arguments import Ints
from paddleshim._core.kernel import kernel
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._core.versions import release
from paddleshim._kernels import cpu_images
from paddleshim._kernels.windows import (
    Margins,
    along,
    channels_first,
    channelwise,
    in_format,
    margins,
    padded,
)

_MAX: dict[int, Any] = {4: F.max_pool2d, 5: F.max_pool3d}
_AVERAGE: dict[int, Any] = {4: F.avg_pool2d, 5: F.avg_pool3d}
_ADAPTIVE_MAX: dict[int, Any] = {4: F.adaptive_max_pool2d, 5: F.adaptive_max_pool3d}
_ADAPTIVE_AVERAGE: dict[int, Any] = {4: F.adaptive_avg_pool2d, 5: F.adaptive_avg_pool3d}


class _Windows:
    """Where Paddle puts the windows over a tensor whose channels come first.

    torch's own padding serves the usual cases. It cannot be uneven or wider than half a window,
    and torch drops a last window that starts in the padding. Those cases are padded beforehand.
    """

    def __init__(
        self,
        x: torch.Tensor,
        window: list[int],
        strides: list[int],
        paddings: list[int],
        algorithm: str,
        ceil_mode: bool,
    ) -> None:
        self.x, self.window, self.strides, self.ceil_mode = x, window, strides, ceil_mode
        around = margins(x.shape[2:], window, strides, paddings, algorithm)
        self.before = [before for before, _ in around]
        self.counts: list[int] = []
        #: The margins with which the windows tile the tensor exactly.
        self.exact: Margins = []
        self.native = True
        for n, k, s, (before, after) in zip(x.shape[2:], window, strides, around, strict=True):
            slack = n + before + after - k + (s - 1 if ceil_mode else 0)
            last = int(slack / s) * s  # towards zero: a window may overhang a small input
            if last < 0:
                raise ValueError(
                    f"(InvalidArgument) a window of {window} does not fit in {list(x.shape[2:])}"
                )
            self.counts.append(last // s + 1)
            self.exact.append((before, last + k - n - before))
            self.native &= before == after <= k // 2 and n >= k and last < n + before

    def maximum(self, with_index: bool = False) -> Any:
        x, pool = self.x, _MAX[self.x.ndim]
        if self.native:
            geometry = self.window, self.strides, self.before, 1, self.ceil_mode
            if not cpu_images.pools_faster(x):
                return pool(x, *geometry, with_index)
            found = cpu_images.max_pool(x, *geometry)
            return found if with_index else found[0]
        lowest = torch.finfo(x.dtype).min
        found = pool(padded(x, self.exact, lowest), self.window, self.strides, 0, 1, False, True)
        if not with_index:
            return found[0]
        return found[0], padded(_positions(x), self.exact, -1).flatten()[found[1]]

    def total(self, x: torch.Tensor) -> torch.Tensor:
        pool = _AVERAGE[x.ndim]
        return pool(padded(x, self.exact), self.window, self.strides, divisor_override=1)

    def average(self, exclusive: bool) -> torch.Tensor:
        x, pool = self.x, _AVERAGE[self.x.ndim]
        if not (exclusive or release.clips_windows):
            return self.total(x) / math.prod(self.window)
        if self.native:
            if not x.requires_grad and cpu_images.pools_faster(x):
                pool = cpu_images.average_pool
            return pool(x, self.window, self.strides, self.before, self.ceil_mode, not exclusive)
        result = self.total(x)
        for axis, (k, s, before, count) in enumerate(
            zip(self.window, self.strides, self.before, self.counts, strict=True), start=2
        ):
            # Where padding counts, Paddle takes it to be as wide at the end as at the start.
            counted = 0 if exclusive else before
            starts = torch.arange(count, device=x.device) * s - before
            ends = (starts + k).clamp(max=x.shape[axis] + counted)
            widths = ends - starts.clamp(min=-counted)
            result = result / along(widths, axis, x.ndim)
        return result


def _positions(x: torch.Tensor) -> torch.Tensor:
    """The flat index of each pixel."""
    return torch.arange(math.prod(x.shape[2:]), device=x.device).view(x.shape[2:])


def _output_sizes(x: torch.Tensor, wanted: Sequence[int]) -> list[int]:
    """-1 keeps the input's size."""
    return [n if size == -1 else size for size, n in zip(wanted, x.shape[2:], strict=True)]


@channelwise
def _pool(
    x: torch.Tensor,
    kernel_size: Ints,
    strides: list[int],
    paddings: list[int],
    ceil_mode: bool,
    exclusive: bool,
    data_format: str,
    pooling_type: str,
    global_pooling: bool,
    adaptive: bool,
    padding_algorithm: str,
) -> torch.Tensor:
    """The "max" or "avg" of each window. With `adaptive`, `kernel_size` is the output's size."""
    x = channels_first(x, data_format)
    if adaptive or global_pooling:
        pool = (_ADAPTIVE_MAX if pooling_type == "max" else _ADAPTIVE_AVERAGE)[x.ndim]
        y = pool(x, 1 if global_pooling else _output_sizes(x, kernel_size))
    else:
        windows = _Windows(x, kernel_size, strides, paddings, padding_algorithm, ceil_mode)
        y = windows.maximum() if pooling_type == "max" else windows.average(exclusive)
    return in_format(y, data_format)


@channelwise
def _max_pool_with_index(
    x: torch.Tensor,
    kernel_size: Ints,
    strides: list[int],
    paddings: list[int],
    global_pooling: bool,
    adaptive: bool,
    ceil_mode: bool,
    padding_algorithm: str = "EXPLICIT",
) -> tuple[torch.Tensor, torch.Tensor]:
    """The maximum of each window, and its flat index among the pixels."""
    if adaptive or global_pooling:
        sizes = 1 if global_pooling else _output_sizes(x, kernel_size)
        y, index = _ADAPTIVE_MAX[x.ndim](x, sizes, True)
    else:
        y, index = _Windows(
            x, kernel_size, strides, paddings, padding_algorithm, ceil_mode
        ).maximum(with_index=True)
    return y, index.int()


@kernel
@channelwise
def lp_pool2d(
    x: torch.Tensor,
    kernel_size: Ints,
    strides: list[int],
    paddings: list[int],
    ceil_mode: bool,
    data_format: str,
    padding_algorithm: str,
    norm_type: float,
) -> torch.Tensor:
    """`sum(x ** p) ** (1 / p)` over each window. No absolute value is taken."""
    x = channels_first(x, data_format)
    windows = _Windows(x, kernel_size, strides, paddings, padding_algorithm, ceil_mode)
    if norm_type == math.inf:
        return in_format(windows.maximum(), data_format)
    return in_format(windows.total(x**norm_type) ** (1 / norm_type), data_format)


def _fractional_windows(size: int, count: int, width: int, u: float) -> np.ndarray:
    """A row of pixels for each window along an axis. Short rows repeat their last pixel."""
    if not 0 < count <= size - max(width - 1, 0):
        raise ValueError(f"(InvalidArgument) cannot pool {size} pixels into {count} windows")
    single = np.float32  # the cuts fall where Paddle's single precision puts them
    alpha = single(size - width) / single(max(count - (width > 0), 1))
    offset = single(u)
    if not width:
        base = size // count
        offset *= min(single(base + 2) / alpha - 1, single(size + 1 - base) / alpha - (count - 1))
    cuts = ((np.arange(count + 1, dtype=single) + offset) * alpha).astype(np.int64)
    cuts -= cuts[0]
    starts = cuts[:-1, None]
    ends = np.minimum(starts + width if width else cuts[1:, None], size)
    return np.minimum(starts + np.arange((ends - starts).max()), ends - 1)


@channelwise
def _fractional_max_pool(
    x: torch.Tensor, output_size: list[int], kernel_size: list[int], random_u: float
) -> tuple[torch.Tensor, torch.Tensor]:
    """Max pooling over pseudo-randomly placed windows. A `random_u` of 0 is drawn afresh."""
    u = random_u or torch.rand((), device="cpu").item()
    positions, window = _positions(x), []
    for axis, (count, width) in enumerate(
        zip(_output_sizes(x, output_size), kernel_size, strict=True)
    ):
        rows = _fractional_windows(x.shape[axis + 2], count, width, u)
        index = torch.as_tensor(rows.ravel(), device=x.device)
        x, positions = x.index_select(axis + 2, index), positions.index_select(axis, index)
        window.append(rows.shape[1])
    y, index = _MAX[x.ndim](x, window, return_indices=True)
    return y, positions.flatten()[index].int()


def _unpooled_sizes(sizes: Sequence[int], *window: list[int]) -> list[int]:
    axes = zip(sizes, *window, strict=True)
    return [n if n == UNKNOWN else (n - 1) * s + k - 2 * p for n, k, s, p in axes]


def _unpool_spec(x: Spec, indices: Spec, *attributes: Any) -> Spec:
    *window, output_size = attributes
    return x.with_shape([*x.shape[:2], *(output_size or _unpooled_sizes(x.shape[2:], *window))])


def _unpool(
    x: torch.Tensor,
    indices: torch.Tensor,
    ksize: list[int],
    strides: list[int],
    paddings: list[int],
    output_size: Ints,
) -> torch.Tensor:
    """Zeros, with each element of `x` at its flat index among the pixels."""
    if indices.shape != x.shape or indices.is_floating_point():
        raise ValueError(f"(InvalidArgument) indices must be integers of shape {list(x.shape)}")
    usual = _unpooled_sizes(x.shape[2:], ksize, strides, paddings)
    sizes = output_size or usual
    if any(abs(size - n) >= s for size, n, s in zip(sizes, usual, strides, strict=True)):
        raise ValueError(
            f"(InvalidArgument) output_size {sizes} must differ from {usual} by less than "
            f"the stride {strides}"
        )
    zeros = x.new_zeros(*x.shape[:2], math.prod(sizes))
    return zeros.scatter(2, indices.flatten(2).long(), x.flatten(2)).unflatten(2, sizes)


pool2d = kernel(name="pool2d", batched=True, shards="batch")(_pool)
pool3d = kernel(name="pool3d", batched=True, shards="batch")(_pool)
max_pool2d_with_index = kernel(name="max_pool2d_with_index", amp="white")(_max_pool_with_index)
max_pool3d_with_index = kernel(name="max_pool3d_with_index")(_max_pool_with_index)
fractional_max_pool2d = kernel(name="fractional_max_pool2d")(_fractional_max_pool)
fractional_max_pool3d = kernel(name="fractional_max_pool3d")(_fractional_max_pool)
unpool = kernel(name="unpool", infer=_unpool_spec)(_unpool)
unpool3d = kernel(name="unpool3d", infer=_unpool_spec)(_unpool)
