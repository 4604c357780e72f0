"""Pooling, resizing and other operators on images."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._core.aliases import IntsLike, PaddingLike, TensorLike
from paddleshim._core.errors import check_choice
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._core.tensor import TensorBase
from paddleshim._kernels import resample as resampling
from paddleshim._kernels import shape
from paddleshim._kernels import spatial as _spatial
from paddleshim._ops.builders import apply
from paddleshim.fluid.layers.arithmetic import elementwise_add, elementwise_mul
from paddleshim.nn.functional import norm, vision
from paddleshim.nn.functional.pooling import _Pooling


def _reduce(pooling: _Pooling, kind: str, exclusive: bool, with_index: bool = False) -> Any:
    check_choice("pool_type", kind, ["max"] if with_index else ["max", "avg"])
    return pooling.maximum(with_index) if kind == "max" else pooling.average(exclusive)


def _pool(dims: int, x: Any, kind: str, window: Any, exclusive: bool, data_format: str) -> Any:
    if window is None:
        return _reduce(_Pooling(dims, x, 1, data_format=data_format, adaptive=True), kind, True)
    size, stride, padding, ceil_mode = window
    pooling = _Pooling(dims, x, size, stride, padding, ceil_mode, data_format)
    return _reduce(pooling, kind, exclusive)


@public
def pool2d(
    input: TensorLike,
    pool_size: IntsLike = -1,
    pool_type: str = "max",
    pool_stride: IntsLike = 1,
    pool_padding: PaddingLike = 0,
    global_pooling: bool = False,
    use_cudnn: bool = True,
    ceil_mode: bool = False,
    name: str | None = None,
    exclusive: bool = True,
    data_format: str = "NCHW",
) -> Any:
    """The "max" or "avg" of each 2-D window, or of the whole. `use_cudnn` is a hint."""
    window = None if global_pooling else (pool_size, pool_stride, pool_padding, ceil_mode)
    return _pool(2, input, pool_type, window, exclusive, data_format)


@public
def adaptive_pool2d(
    input: TensorLike,
    pool_size: IntsLike,
    pool_type: str = "max",
    require_index: bool = False,
    name: str | None = None,
) -> Any:
    """Pool to the 2 sizes `pool_size`."""
    return _reduce(_Pooling(2, input, pool_size, adaptive=True), pool_type, True, require_index)


@public
def pool3d(
    input: TensorLike,
    pool_size: IntsLike = -1,
    pool_type: str = "max",
    pool_stride: IntsLike = 1,
    pool_padding: PaddingLike = 0,
    global_pooling: bool = False,
    use_cudnn: bool = True,
    ceil_mode: bool = False,
    name: str | None = None,
    exclusive: bool = True,
    data_format: str = "NCDHW",
) -> Any:
    """The "max" or "avg" of each 3-D window, or of the whole. `use_cudnn` is a hint."""
    window = None if global_pooling else (pool_size, pool_stride, pool_padding, ceil_mode)
    return _pool(3, input, pool_type, window, exclusive, data_format)


@public
def adaptive_pool3d(
    input: TensorLike,
    pool_size: IntsLike,
    pool_type: str = "max",
    require_index: bool = False,
    name: str | None = None,
) -> Any:
    """Pool to the 3 sizes `pool_size`."""
    return _reduce(_Pooling(3, input, pool_size, adaptive=True), pool_type, True, require_index)


@public
def image_resize(
    input: TensorLike,
    out_shape: Any = None,
    scale: Any = None,
    name: str | None = None,
    resample: str = "BILINEAR",
    actual_shape: Any = None,
    align_corners: bool = True,
    align_mode: int = 1,
    data_format: str = "NCHW",
) -> Any:
    """Resize to `actual_shape`, or else to `out_shape`, or else by `scale`."""
    method, dims = resample.lower(), input.ndim - 2
    check_choice("resample", method, resampling.INTERPOLATE)
    check_choice("align_mode", align_mode, (0, 1))
    if dims not in vision._RESIZE_DIMS[method]:
        raise ValueError(f"{resample} cannot resize a tensor of the shape {list(input.shape)}")
    check_choice("data_format", data_format, _spatial.FORMATS[dims] if dims > 1 else ("NCW", "NWC"))
    if not isinstance(align_corners, bool):
        raise TypeError(f"align_corners must be a bool, but received {align_corners!r}")
    size = out_shape if actual_shape is None else actual_shape
    if size is None and scale is None:
        raise ValueError("one of out_shape and scale must be given")
    target = (None, scale) if size is None else (vision._resize_sizes(size, dims), None)
    options = data_format, method, align_corners, align_mode, size is None, False
    return resampling.INTERPOLATE[method](input, *target, *options)


interpolate = image_resize


def _resizer(method: str, layout: str) -> Any:
    def function(
        input: Any,
        out_shape: Any = None,
        scale: Any = None,
        name: str | None = None,
        actual_shape: Any = None,
        align_corners: bool = True,
        align_mode: int = 1,
        data_format: str = layout,
    ) -> Any:
        """`image_resize` by one method."""
        options = actual_shape, align_corners, align_mode, data_format
        return image_resize(input, out_shape, scale, None, method, *options)

    return public(function, name=f"resize_{method}")


resize_linear = _resizer("linear", "NCW")
resize_bilinear = _resizer("bilinear", "NCHW")
resize_trilinear = _resizer("trilinear", "NCDHW")


@public
def resize_nearest(
    input: TensorLike,
    out_shape: Any = None,
    scale: Any = None,
    name: str | None = None,
    actual_shape: Any = None,
    align_corners: bool = True,
    data_format: str = "NCHW",
) -> Any:
    """`image_resize` by the nearest pixel."""
    options = actual_shape, align_corners, 1, data_format
    return image_resize(input, out_shape, scale, None, "NEAREST", *options)


def image_resize_short(input: TensorLike, out_short_len: int, resample: str = "BILINEAR") -> Any:
    """Resize so that the shorter side is `out_short_len`, in the same proportions."""
    sides = input.shape[2:]
    if len(sides) != 2 or -1 in sides:
        raise ValueError(f"expected NCHW images of a known size, not the shape {input.shape}")
    size = [int(side * (out_short_len / min(sides)) + 0.5) for side in sides]
    return image_resize(input, size, resample=resample)


@public
def pad2d(
    input: TensorLike,
    paddings: Sequence[int] = (0, 0, 0, 0),
    mode: str = "constant",
    pad_value: float = 0.0,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Any:
    """Pad the top, bottom, left and right."""
    check_choice("mode", mode, ("constant", "reflect", "edge"))
    if isinstance(paddings, TensorBase):
        widths = shape.roll(paddings, [2], [0])
    else:
        widths = [*paddings[2:], *paddings[:2]]
    return vision.pad(input, widths, mode.replace("edge", "replicate"), pad_value, data_format)


@public
def lrn(
    input: TensorLike,
    n: int = 5,
    k: float = 1.0,
    alpha: float = 0.0001,
    beta: float = 0.75,
    name: str | None = None,
    data_format: str = "NCHW",
) -> TensorLike:
    """`x / (k + alpha * s) ** beta`, where `s` is the sum of squares of `n` nearby channels."""
    if input.ndim != 4:
        raise ValueError(f"lrn takes images with four axes, not the shape {list(input.shape)}")
    if n % 2 == 0:
        raise ValueError(f"n must be odd, but is {n}")
    return norm.local_response_norm(input, n, alpha * n, beta, k, data_format)


@public
def affine_channel(
    x: TensorLike,
    scale: Any = None,
    bias: TensorLike = None,
    data_layout: str = "NCHW",
    name: str | None = None,
    act: str | None = None,
) -> Any:
    """`x * scale + bias`, with a number for each channel."""
    check_choice("data_layout", data_layout, ("NCHW", "NHWC"))
    axis = 1 if data_layout == "NCHW" else -1
    return elementwise_add(elementwise_mul(x, scale, axis), bias, axis, act)


@public
def shuffle_channel(x: TensorLike, group: int, name: str | None = None) -> TensorLike:
    """Interleave `group` groups of channels."""
    return vision.channel_shuffle(x, group)


@public
def space_to_depth(x: TensorLike, blocksize: int, name: str | None = None) -> TensorLike:
    """Trade height and width for channels, in the order of Darknet's "reorg"."""
    _, channels, height, width = x.shape
    if blocksize < 2 or channels % blocksize**2 or height % blocksize or width % blocksize:
        raise ValueError(f"blocks of {blocksize} do not divide the shape {list(x.shape)}")
    return apply("space_to_depth", x=x, blocksize=blocksize)


@public
def grid_sampler(x: TensorLike, grid: Any, name: str | None = None) -> Any:
    """Sample `x` bilinearly at the points of `grid`."""
    return vision.grid_sample(x, grid)


def fsp_matrix(x: TensorLike, y: TensorLike) -> TensorLike:
    """The mean over pixels of the product of each channel of `x` with each of `y`."""
    return apply("fsp", x=x, y=y)


export(globals())
