"""Quicker ways to convolve and pool row-major images on the CPU. Only the rounding changes.

Torch's own forms suit channels-last images, or copy the filter into oneDNN's layout and back on
every call. Each form here is chosen only where it measured faster, copies included.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F

from paddleshim._kernels.cpu_layouts import channels_last, row_major
from paddleshim._kernels.cpu_products import SLOW_BLAS
from paddleshim._kernels.higher_order import just_runs
from paddleshim._kernels.torch_private import is_batched_gradient, wanted_gradients

_Gradients = Sequence[torch.Tensor | None]
#: With fewer elements than this, the time of a call goes to Python.
_LARGE = 2**15
#: A matrix product with no more columns than this leaves the processor half idle.
_FEW_PIXELS = 36
_HAS_AVX512 = torch.backends.cpu.get_cpu_capability() == "AVX512"


class Geometry(NamedTuple):
    """How a filter moves over an image."""

    strides: list[int]
    paddings: list[int]
    dilations: list[int]
    groups: int

    def for_torch(self) -> tuple[Any, ...]:
        return *self[:3], False, [0] * len(self.strides), self.groups


def _is_plain(x: torch.Tensor) -> bool:
    """Whether it is a batch of row-major float32 images on the CPU."""
    fits = x.is_cpu and x.ndim == 4 and x.dtype is torch.float32
    return fits and just_runs(x) and x.is_contiguous()


def _gradients(
    grad: torch.Tensor, x: torch.Tensor, filter: torch.Tensor, how: Geometry, wanted: Sequence[bool]
) -> _Gradients:
    return torch.ops.aten.convolution_backward(
        grad, x, filter, [len(filter)], *how.for_torch(), wanted
    )


def _plain(x: torch.Tensor, filter: torch.Tensor, bias: Any, how: Geometry) -> torch.Tensor:
    return torch.convolution(x, filter, bias, *how.for_torch())


def _reordered(x: torch.Tensor, filter: torch.Tensor, bias: Any, how: Geometry) -> torch.Tensor:
    return row_major(_plain(channels_last(x), filter, bias, how))


def _reordered_gradients(grad: torch.Tensor, x: torch.Tensor, *rest: Any) -> _Gradients:
    *images, of_bias = _gradients(channels_last(grad), channels_last(x), *rest)
    return [*(None if gradient is None else row_major(gradient) for gradient in images), of_bias]


def _canvas(x: torch.Tensor, filter: torch.Tensor, how: Geometry) -> tuple[torch.Tensor, ...]:
    """Padded zeros with the batch last, so that copies move long runs.

    Gives two views: the images' place, as `x` is indexed, and the windows, as
    `[channels, *window, *positions, batch]`.
    """
    (batch, channels, height, width), (top, left) = x.shape, how.paddings
    windows = canvas = x.new_zeros(channels, height + 2 * top, width + 2 * left, batch)
    for axis, size, stride in zip((1, 2), filter.shape[2:], how.strides, strict=True):
        windows = windows.unfold(axis, size, stride)
    inside = canvas[:, top : top + height, left : left + width]
    return inside.permute(3, 0, 1, 2), windows.permute(0, 4, 5, 1, 2, 3)


def _columns(x: torch.Tensor, filter: torch.Tensor, how: Geometry) -> torch.Tensor:
    inside, windows = _canvas(x, filter, how)
    inside.copy_(x)
    return windows.flatten(0, 2)


def _product(x: torch.Tensor, filter: torch.Tensor, bias: Any, how: Geometry) -> torch.Tensor:
    columns = _columns(x, filter, how)
    y = filter.flatten(1) @ columns.flatten(1)
    if bias is not None:
        y += bias.unsqueeze(1)
    images = y.unflatten(1, columns.shape[1:]).permute(3, 0, 1, 2)
    return images.clone(memory_format=torch.contiguous_format)


def _product_gradients(
    grad: torch.Tensor, x: torch.Tensor, filter: torch.Tensor, how: Geometry, wanted: Sequence[bool]
) -> _Gradients:
    rows = grad.permute(1, 2, 3, 0).flatten(1)
    found: list[torch.Tensor | None] = [None, None, rows.sum(1) if wanted[2] else None]
    if wanted[0]:
        inside, windows = _canvas(x, filter, how)
        shares = (filter.flatten(1).T @ rows).view(windows.shape)
        for i, j in itertools.product(*map(range, filter.shape[2:])):  # windows overlap
            windows[:, i, j].add_(shares[:, i, j])
        found[0] = inside.contiguous()
    if wanted[1]:
        found[1] = (rows @ _columns(x, filter, how).flatten(1).T).view(filter.shape)
    return found


def _depthwise_gradients(
    grad: torch.Tensor, x: torch.Tensor, filter: torch.Tensor, how: Geometry, wanted: Sequence[bool]
) -> _Gradients:
    """The filter's gradient is a convolution too: of each plane of `x` by that plane of `grad`."""
    grad = grad.contiguous()
    found = list(_gradients(grad, x, filter, how, [wanted[0], False, False]))
    if wanted[1]:
        planes, windows = x.flatten(0, 1).unsqueeze(0), grad.flatten(0, 1).unsqueeze(1)
        shares = F.conv2d(planes, windows, None, 1, how.paddings, how.strides, len(windows))
        shares = shares[0, :, : filter.shape[2], : filter.shape[3]]
        found[1] = shares.unflatten(0, (len(x), -1, 1)).sum(0)
    found[2] = grad.sum((0, 2, 3)) if wanted[2] else None
    return found


class _Form(NamedTuple):
    forward: Callable[..., torch.Tensor]
    gradients: Callable[..., _Gradients]


#: One matrix product over the whole batch, which reads the filter where it lies.
_PRODUCT = _Form(_product, _product_gradients)
#: Through channels-last, where oneDNN has its best AVX-512 code.
_REORDERED = _Form(_reordered, _reordered_gradients)
#: Torch's gradient of a depthwise filter over 3 wide takes over ten times as long as the rest.
_WIDE_DEPTHWISE = _Form(_plain, _depthwise_gradients)


def _form(x: torch.Tensor, filter: torch.Tensor, how: Geometry) -> _Form | None:
    return form_by_size(x, filter, how) if _is_plain(x) else None


def form_by_size(x: torch.Tensor, filter: torch.Tensor, how: Geometry) -> _Form | None:
    """The form for plain images of this size, if one beats torch's."""
    if filter.dtype is not x.dtype or how.dilations != [1, 1]:
        return None
    outputs, inputs, *window = filter.shape
    axes = zip(x.shape[2:], window, how.strides, how.paddings, strict=True)
    sizes = [(n + 2 * p - k) // s + 1 if s > 0 <= p else 0 for n, k, s, p in axes]
    pixels, weights = x.numel() + len(x) * outputs * math.prod(sizes), filter.numel()
    if min(*sizes, *x.shape, *filter.shape) < 1 or max(pixels, weights) < _LARGE:
        return None
    if how.groups > 1:
        return (
            _WIDE_DEPTHWISE if inputs == 1 and outputs == how.groups and min(window) > 3 else None
        )
    if window == [1, 1] and how.strides == [1, 1]:  # torch has a product for each image
        narrow = len(x) > 1 and 1 < math.prod(sizes) <= _FEW_PIXELS
        return _PRODUCT if narrow and not SLOW_BLAS else None
    if weights > 2 * pixels:
        return None if SLOW_BLAS else _PRODUCT
    suits = min(inputs, outputs) >= 64 and min(window) > 1 and how.strides == [1, 1]
    return _REORDERED if suits and _HAS_AVX512 else None


class _Convolution(torch.autograd.Function):
    """A form's convolution. It keeps no copy for the backward pass."""

    @staticmethod
    def forward(ctx: Any, x: Any, filter: Any, bias: Any, how: Geometry, form: _Form) -> Any:
        ctx.save_for_backward(x, filter)
        ctx.how, ctx.form = how, form
        ctx.set_materialize_grads(False)
        return form.forward(x, filter, bias, how)

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor | None) -> Any:
        if grad is None:
            return (None,) * 5
        special = torch.is_grad_enabled() or is_batched_gradient(grad) or not just_runs(grad)
        gradients = _gradients if special else ctx.form.gradients
        x, filter = ctx.saved_tensors
        wanted = [*wanted_gradients(ctx), False][:3]  # there may be no bias
        return *gradients(grad, x, filter, ctx.how, wanted), None, None


def convolve(
    x: torch.Tensor, filter: torch.Tensor, bias: torch.Tensor | None, how: Geometry
) -> torch.Tensor:
    """`torch.convolution`, not transposed."""
    if form := _form(x, filter, how):
        return _Convolution.apply(x, filter, bias, how, form)
    return _plain(x, filter, bias, how)


def pools_faster(x: torch.Tensor) -> bool:
    """Whether the pools below beat torch's, which are vectorised only across the channels."""
    return _is_plain(x) and x.shape[1] >= 16 and x.numel() >= _LARGE


def max_pool(x: torch.Tensor, *geometry: Any) -> tuple[torch.Tensor, torch.Tensor]:
    """The maxima and their indices, as `max_pool2d` gives them."""
    index = F.max_pool2d_with_indices(channels_last(x.detach()), *geometry)[1].contiguous()
    return x.flatten(2).gather(2, index.flatten(2)).view(index.shape), index


def average_pool(x: torch.Tensor, *geometry: Any) -> torch.Tensor:
    """`avg_pool2d`, for an image that needs no gradient."""
    return row_major(F.avg_pool2d(channels_last(x), *geometry))
