"""Padding, resizing, sampling and rearranging images."""

from __future__ import annotations

from typing import Any

import numpy as np

from paddleshim._core import nest
from paddleshim._core.aliases import IntsLike, ShapeLike, TensorLike
from paddleshim._core.errors import check_choice
from paddleshim._core.kernel import assign, cast
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._core.tensor import TensorBase
from paddleshim._kernels import pixels, resample
from paddleshim._kernels import spatial as _spatial
from paddleshim.nn.functional import pooling

#: The numbers of spatial axes that each mode of `interpolate` takes.
_RESIZE_DIMS = {
    "nearest": (1, 2, 3),
    "linear": (1,),
    "bilinear": (2,),
    "bicubic": (2,),
    "trilinear": (3,),
    "area": (1, 2, 3),
}
_PAD_MODES = ("constant", "reflect", "replicate", "circular")
_SINGULAR = {
    name: f"{name}s" for name in ("output_size", "kernel_size", "stride", "padding", "dilation")
}


def _require(condition: bool, message: str) -> None:
    """Paddle asserts these, so callers catch AssertionError."""
    if not condition:
        raise AssertionError(message)


@public
def pad(
    x: TensorLike,
    pad: ShapeLike,
    mode: str = "constant",
    value: float = 0.0,
    data_format: str | None = None,
    pad_from_left_axis: bool = True,
    name: str | None = None,
) -> TensorLike:
    """Pad with a constant, or by "reflect", "replicate" or "circular".

    `pad` has a before and an after for each spatial axis, from the last. A constant can pad any
    number of last axes so, or every axis: then from the first, if `pad_from_left_axis`.
    """
    _require(mode in _PAD_MODES, f"mode should be one of {_PAD_MODES}, but received {mode!r}")
    ndim = _spatial.rank(x)
    if isinstance(pad, TensorBase) and pad.shape == [0]:
        return assign(x)
    if mode == "constant" and isinstance(pad, (list, tuple)) and len(pad) != 2 * (ndim - 2):
        if len(pad) % 2 or len(pad) > 2 * ndim:
            raise ValueError(f"pad must be at most {ndim} pairs of sizes, but received {pad}")
        if len(pad) < 2 * ndim or not pad_from_left_axis:
            last = [side for i in reversed(range(0, len(pad), 2)) for side in pad[i : i + 2]]
            pad = [0] * (2 * ndim - len(pad)) + last
        return pixels.pad(x, pad, value)
    _require(3 <= ndim <= 5, f"this padding needs 3 to 5 axes, but the shape is {list(x.shape)}")
    layouts = _spatial.FORMATS[ndim - 2]
    data_format = (data_format or layouts[0]).upper()
    _require(data_format in layouts, f"data_format must be in {layouts}, not {data_format!r}")
    return pixels.pad3d(x, pad, mode, value, data_format)


@public
def zeropad2d(x: Any, padding: Any, data_format: str = "NCHW", name: str | None = None) -> Any:
    """Pad an image with zeros: left, right, top and bottom."""
    return pad(x, padding, data_format=data_format)


def _resize_sizes(size: Any, dims: int) -> Any:
    def whole(item: Any) -> Any:
        if isinstance(item, TensorBase):
            return cast(item, "int64") if item._spec.dtype.is_floating_point else item
        return int(item)

    if isinstance(size, TensorBase) and size.shape == [dims]:
        return whole(size)
    if not isinstance(size, (list, tuple, np.ndarray, TensorBase)):
        raise TypeError(f"size must be a list, a tuple or a Tensor, but received {size!r}")
    if isinstance(size, TensorBase) or len(size) != dims:
        raise ValueError(f"size must give the {dims} spatial size(s), but received {size!r}")
    return [whole(item) for item in size]


def _average_to(x: Any, size: Any, data_format: str) -> Any:
    if x.ndim > 3:
        pool = pooling.adaptive_avg_pool2d if x.ndim == 4 else pooling.adaptive_avg_pool3d
        return pool(x, size, data_format)
    layout = _spatial.FORMATS[1][data_format[1] != "C"]
    return pooling._Pooling(1, x, size, data_format=layout, adaptive=True).average()


@public
@_spatial.positional(5, ("recompute_scale_factor", "antialias"), unless=(int,))
def interpolate(
    x: TensorLike,
    size: ShapeLike | None = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool = False,
    align_mode: int = 0,
    data_format: str | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
    name: str | None = None,
) -> TensorLike:
    """Resize to `size`, or by `scale_factor`. Either may be, or hold, tensors.

    Without `align_corners`, the linear modes sample at `(i + 0.5) * step - 0.5`, or at `i * step`
    if `align_mode` is 1.
    """
    mode, dims = mode.lower(), _spatial.rank(x) - 2
    check_choice("mode", mode, _RESIZE_DIMS)
    if dims not in _RESIZE_DIMS[mode]:
        raise ValueError(f"mode={mode!r} cannot resize a tensor of shape {list(x.shape)}")
    layouts = ("NCW", "NWC") if dims == 1 else _spatial.FORMATS[dims]
    data_format = (data_format or layouts[0]).upper()
    check_choice("data_format", data_format, layouts)
    check_choice("align_mode", align_mode, (0, 1))
    if not isinstance(align_corners, bool) or not isinstance(antialias, bool):
        raise TypeError("align_corners and antialias must be bools")
    if (size is None) == (scale_factor is None):
        raise ValueError("give one of size and scale_factor")
    if size is not None and recompute_scale_factor:
        raise ValueError("recompute_scale_factor needs a scale_factor, not a size")
    if align_corners and mode == "nearest":
        raise ValueError("align_corners needs one of the linear or cubic modes")
    if antialias and mode not in ("bilinear", "bicubic"):
        raise ValueError('antialias needs the mode "bilinear" or "bicubic"')
    if mode == "area":
        return _average_to(x, size, data_format)
    if size is not None:
        size = _resize_sizes(size, dims)
    elif isinstance(scale_factor, (np.ndarray, np.generic)):
        scale_factor = scale_factor.tolist()
    elif not isinstance(scale_factor, (int, float, list, tuple, TensorBase)):
        raise TypeError(f"scale_factor must be numbers or a Tensor, not {scale_factor!r}")
    elif isinstance(scale_factor, (list, tuple)) and len(scale_factor) != dims:
        raise ValueError(f"scale_factor must give {dims} factor(s), but received {scale_factor}")
    options = align_corners, align_mode, bool(recompute_scale_factor), antialias
    return resample.INTERPOLATE[mode](x, size, scale_factor, data_format, mode, *options)


@public
def upsample(
    x: TensorLike,
    size: ShapeLike | None = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool = False,
    align_mode: int = 0,
    data_format: str | None = None,
    name: str | None = None,
) -> TensorLike:
    """Another name for `interpolate`."""
    return interpolate(x, size, scale_factor, mode, align_corners, int(align_mode), data_format)


@public
def grid_sample(
    x: TensorLike,
    grid: Any,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool = True,
    name: str | None = None,
) -> Any:
    """The values of an image or a volume at the points of `grid`, which runs from -1 to 1."""
    check_choice("mode", mode, ("bilinear", "nearest"))
    check_choice("padding_mode", padding_mode, ("zeros", "border", "reflection"))
    if not isinstance(align_corners, bool):
        raise ValueError(f"align_corners must be a bool, but received {align_corners!r}")
    return resample.grid_sample(x, grid, mode, padding_mode, align_corners)


@public
def affine_grid(
    theta: TensorLike, out_shape: ShapeLike, align_corners: bool = True, name: str | None = None
) -> TensorLike:
    """The grid for `grid_sample` that applies a batch of affine matrices."""
    return resample.affine_grid(theta, out_shape, align_corners)


def _check_count(value: int, name: str, data_format: str) -> None:
    _spatial.check_format(2, data_format)
    if not isinstance(value, int):
        raise TypeError(f"{name} must be an int, but received {value!r}")
    if value < 1:
        raise ValueError(f"{name} must be positive, but received {value}")


def _count(x: Any, value: int, name: str, data_format: str) -> int:
    """Check an image, and the number that says how to rearrange it."""
    _check_count(value, name, data_format)
    _spatial.check_image(x, 2)
    return value


@public
def pixel_shuffle(
    x: TensorLike, upscale_factor: int, data_format: str = "NCHW", name: str | None = None
) -> TensorLike:
    """Spread each group of `upscale_factor ** 2` channels over a square of pixels."""
    return pixels.pixel_shuffle(
        x, _count(x, upscale_factor, "upscale_factor", data_format), data_format
    )


@public
def pixel_unshuffle(
    x: TensorLike, downscale_factor: int, data_format: str = "NCHW", name: str | None = None
) -> TensorLike:
    """The inverse of `pixel_shuffle`."""
    factor = _count(x, downscale_factor, "downscale_factor", data_format)
    return pixels.pixel_unshuffle(x, factor, data_format)


@public
def channel_shuffle(x: Any, groups: int, data_format: str = "NCHW", name: str | None = None) -> Any:
    """Interleave `groups` groups of channels."""
    return pixels.channel_shuffle(x, _count(x, groups, "groups", data_format), data_format)


@public
def temporal_shift(
    x: TensorLike,
    seg_num: int,
    shift_ratio: float = 0.25,
    name: str | None = None,
    data_format: str = "NCHW",
) -> TensorLike:
    """In clips of `seg_num` frames, delay one share of the channels and advance the next."""
    if not 0 < shift_ratio <= 0.5:
        raise ValueError(f"shift_ratio must be above 0 and at most 0.5, not {shift_ratio}")
    return pixels.temporal_shift(
        x, _count(x, seg_num, "seg_num", data_format), shift_ratio, data_format
    )


def _patches(kernel_sizes: Any, strides: Any, paddings: Any, dilations: Any) -> Any:
    four = isinstance(paddings, (list, tuple)) and len(paddings) == 4
    sides = _spatial.per_axis(paddings, 4 if four else 2, "paddings", 0)
    return (
        _spatial.per_axis(kernel_sizes, 2, "kernel_sizes"),
        _spatial.per_axis(strides, 2, "strides"),
        sides if four else sides * 2,
        _spatial.per_axis(dilations, 2, "dilations"),
    )


@public
def unfold(
    x: TensorLike,
    kernel_sizes: IntsLike,
    strides: IntsLike = 1,
    paddings: IntsLike = 0,
    dilations: IntsLike = 1,
    name: str | None = None,
) -> TensorLike:
    """Each window of an image as a column. Four `paddings` are top, left, bottom and right."""
    _require(_spatial.rank(x) == 4, f"the input must be 4-D, but its shape is {list(x.shape)}")
    return pixels.unfold(x, *_patches(kernel_sizes, strides, paddings, dilations))


@public(aliases=_SINGULAR)
def fold(
    x: TensorLike,
    output_sizes: IntsLike,
    kernel_sizes: IntsLike,
    strides: IntsLike = 1,
    paddings: IntsLike = 0,
    dilations: IntsLike = 1,
    name: str | None = None,
) -> TensorLike:
    """The transpose of `unfold`: add columns into their windows of an image."""
    _require(_spatial.rank(x) == 3, f"the input must be 3-D, but its shape is {list(x.shape)}")
    if any(isinstance(size, float) for size in nest.listed(output_sizes)):
        raise TypeError(f"output_sizes must be ints, but received {output_sizes}")
    sizes = _spatial.per_axis(output_sizes, 2, "output_sizes")
    return pixels.fold(x, sizes, *_patches(kernel_sizes, strides, paddings, dilations))


export(globals())
