"""Convolution, pooling, padding and resizing."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from paddleshim._core.spec import UNKNOWN
from paddleshim._core.tensor import TensorBase
from paddleshim._ir.node import Value
from paddleshim._ops.builders import apply, builds, k, layout, run, size_of, sizes_of
from paddleshim._ops.call import holds_values
from paddleshim._ops.gradient_forms import shown_as_in_paddle
from paddleshim._ops.lowering import Lowering, lowers
from paddleshim._ops.schema import PLACE, define, hint, legacy_only, operand, pir_only
from paddleshim._ops.schema import Attribute as A
from paddleshim._unsupported import require

# Convolution


def _window(count: int) -> dict[str, Any]:
    return {"strides": [1] * count, "paddings": [0] * count}


def _groups(count: int, data_format: str) -> dict[str, Any]:
    dilated = {"dilations": [1] * count, "data_format": data_format}
    return {"padding_algorithm": "EXPLICIT", "groups": 1, **dilated}


_CONV, _TRANSPOSED = "input filter -> out:Output", "x:Input filter -> out:Output"
_EARLY = {"padding_algorithm": "EXPLICIT", "dilations": [1, 1]}
_BIASED = "input filter bias? -> out"
define("conv2d", _CONV, **_window(2), **_EARLY, groups=1, data_format="NCHW")
define(
    "depthwise_conv2d=conv2d",
    _CONV,
    **_window(2),
    **_groups(2, "NCHW"),
    fuse_relu_before_depthwise_conv=legacy_only(False, parameter="rectified"),
)
define("depthwise_conv2d_bias:=conv2d", _BIASED, **_window(2), **_groups(2, "NCHW"))
define("depthwise_conv3d_bias:=conv3d", _BIASED, **_window(3), **_groups(3, "NCDHW"))
define("conv3d", _CONV, **_window(3), **_groups(3, "NCDHW"))
for _names, _slots in (
    ("conv2d_transpose depthwise_conv2d_transpose=conv2d_transpose", _TRANSPOSED),
    ("conv2d_transpose_bias=conv2d_transpose", "x:Input filter bias -> out:Output"),
):
    _sizes = {"output_padding": [], "output_size": operand([])}
    define(_names, _slots, **_window(2), **_sizes, **_groups(2, "NCHW"))
_OUTPUT: dict[str, Any] = {"output_padding": [], "output_size": []}
define("conv3d_transpose", _TRANSPOSED, **_window(3), **_OUTPUT, **_groups(3, "NCHW"))


def _layout(data_format: str, ndim: int) -> str:
    """Operators on volumes spell the layout in several ways."""
    spatial = "DHW"[5 - ndim :]
    return f"NC{spatial}" if layout(data_format)[1] == "C" else f"N{spatial}C"


@builds(
    "conv2d depthwise_conv2d conv3d conv2d_transpose depthwise_conv2d_transpose conv3d_transpose "
    "depthwise_conv2d_bias depthwise_conv3d_bias conv2d_transpose_bias"
)
def _convolution(name: str, data_format: str, rectified: bool = False, **arguments: Any) -> Any:
    if rectified:
        arguments["input"] = k.relu(arguments["input"])
    order = _layout(data_format, arguments["filter"].ndim)
    kernel = name.removeprefix("depthwise_").removesuffix("_bias")
    return run(kernel, data_format=order, **{"bias": None} | arguments)


@lowers("conv2d", "conv3d", "conv2d_transpose", "conv3d_transpose")
def _write_convolution(to: Lowering, bias: Value | None, data_format: str, **arguments: Any) -> Any:
    arguments = {name: [] if value is None else value for name, value in arguments.items()}
    order = _layout(data_format, 4 if to.name == "conv3d_transpose" else to.spec.ndim)
    y = to.same(data_format=order, **arguments)
    if bias is None:
        return y
    bias, axis = to.tensor(bias, y.spec.dtype), 1 if order[1] == "C" else y.spec.ndim - 1
    if to.is_first_generation:
        return to.emit("add", x=y, y=bias, axis=axis)
    shape = [-1 if at == axis else 1 for at in range(y.spec.ndim)]
    return to.emit("add", x=y, y=to.emit("reshape", x=bias, shape=shape))


shown_as_in_paddle("conv2d conv3d")

# Pooling

_POOL = {
    "strides": A([1, 1], pir="i64"),
    "paddings": A([0, 0], pir="i64"),
    "ceil_mode": False,
    "exclusive": True,
    "data_format": "NCHW",
    "pooling_type": "max",
    "global_pooling": False,
    "adaptive": False,
    "padding_algorithm": "EXPLICIT",
}
define("pool2d", "x", kernel_size=operand([], "ksize"), **_POOL)
_VOLUME = {name: A(sizes, pir="i64") for name, sizes in _window(3).items()}
define("pool3d", "x", kernel_size=A([], "ksize", pir="i64"), **_POOL | _VOLUME)
_LP = {**_POOL, "exclusive": hint(True), "pooling_type": hint("lp", pir_default="")}
_LP["norm_type"] = A(2.0, pir_default=0.0)
define("lp_pool2d:", "x", kernel_size=A([], pir="intarray"), **_LP)
for _count in (2, 3):
    define(
        f"max_pool{_count}d_with_index",
        "x -> out mask",
        kernel_size=A([], "ksize"),
        **_window(_count),
        global_pooling=False,
        adaptive=False,
        ceil_mode=pir_only(False),
    )
    define(
        f"fractional_max_pool{_count}d:",
        "x -> out mask",
        output_size=[],
        kernel_size=A([], pir_default=[0] * _count),
        random_u=0.0,
        return_mask=hint(True),
    )
define(
    "max_pool2d_v2:",
    "x -> out saved_idx~",
    kernel_size=[],
    **_window(2),
    data_format="NCHW",
    global_pooling=False,
    adaptive=False,
)
_UNPOOL = {"ksize": [], "unpooling_type": legacy_only("max")}
define(
    "unpool",
    "x indices",
    **_UNPOOL,
    strides=[1, 1],
    padding=A([0, 0], "paddings", parameter="paddings"),
    output_size=operand([]),
    data_format="NCHW",
)
define("unpool3d", "x indices", **_UNPOOL, **_window(3), output_size=[0] * 3, data_format="NCDHW")


@builds("pool2d pool3d")
def _pool(name: str, x: TensorBase, data_format: str, **arguments: Any) -> Any:
    return run(name, x, data_format=_layout(data_format, x.ndim), **arguments)


@builds("lp_pool2d")
def _lp_pool(x: TensorBase, global_pooling: bool, adaptive: bool, **options: Any) -> Any:
    require(not adaptive, "adaptive lp_pool2d")
    if global_pooling:
        first = 2 if options["data_format"][1] == "C" else 1
        options |= {"kernel_size": sizes_of(x)[first:][:2], "paddings": [0, 0]}
        options["padding_algorithm"] = "EXPLICIT"
    return k.lp_pool2d(x, **options)


@builds("max_pool2d_v2")
def _max_pool(x: TensorBase, **options: Any) -> Any:
    return apply("pool2d", x=x, **options)


@builds("max_pool2d_with_index max_pool3d_with_index")
def _pool_with_index(name: str, x: TensorBase, **options: Any) -> Any:
    if options["global_pooling"] and options["adaptive"]:  # the window is read as the result's size
        options |= {"kernel_size": [-1] * (x.ndim - 2), "global_pooling": False}
    return run(name, x, **options)


@lowers("pool2d", "pool3d", "max_pool2d_with_index", "max_pool3d_with_index")
def _write_pool(to: Lowering, x: Value, kernel_size: Any, **options: Any) -> Any:
    if options["adaptive"] and isinstance(kernel_size, list) and -1 in kernel_size:
        first = 2 if options.get("data_format", "NC")[1] == "C" else 1
        sizes = zip(kernel_size, x.spec.shape[first:], strict=False)
        kernel_size = [own if size == -1 else size for size, own in sizes]
        require(UNKNOWN not in kernel_size, "an output size that follows an unknown one")
    if options["adaptive"] and options.get("pooling_type") == "max" and to.is_saved:
        # Paddle's own functions do this too: its plain operator is wrong for uneven windows.
        require(options["data_format"][1] == "C", "adaptive max pooling with the channels last")
        window = {name: options[name] for name in ("strides", "paddings", "adaptive")}
        return to.emit(f"max_{to.name}_with_index", x=x, kernel_size=kernel_size, **window)[0]
    return to.same(x=x, kernel_size=kernel_size, **options)


@builds("unpool unpool3d")
def _read_unpool(name: str, output_size: Any, data_format: str, **arguments: Any) -> Any:
    """Zeros as the output's size leave it open."""
    require(data_format[1] == "C", "unpooling with the channels last")
    require(arguments.pop("unpooling_type") == "max", "unpooling of another kind than max")
    is_open = isinstance(output_size, list) and all(
        isinstance(n, int) and not n for n in output_size
    )
    return run(name, output_size=None if is_open else output_size, **arguments)


@lowers("unpool", "unpool3d")
def _unpool(to: Lowering, output_size: Any, **arguments: Any) -> Any:
    output_size = output_size or list(to.spec.shape[2:])
    require(holds_values(output_size) or UNKNOWN not in output_size, "unpooling unknown sizes")
    return to.same(output_size=output_size, **arguments)


# Moving pixels

_PATCHES: dict[str, Any] = {"kernel_sizes": [], "strides": [], "paddings": [], "dilations": []}
define("pixel_shuffle", "x", upscale_factor=1, data_format="NCHW")
define("pixel_unshuffle", "x", downscale_factor=1, data_format="NCHW")
define("channel_shuffle", "x", groups=1, data_format="NCHW")
define("shuffle_channel=channel_shuffle", "x", group=1)
define("temporal_shift", "x", seg_num=1, shift_ratio=0.25, data_format="NCHW")
define("unfold", "x -> out:Y", **_PATCHES)
define("fold", "x -> out:Y", output_sizes=[], **_PATCHES)
define("pad", "x", paddings=[], pad_value=operand(0.0))
define(
    "pad3d",
    "x",
    paddings=operand([], tensor="Paddings"),
    mode="constant",
    pad_value=A(0.0, "value", pir="f64"),
    data_format="NCDHW",
)
define(
    "legacy_pad2d:pad2d=pad3d",
    "x",
    paddings=A([], tensor="Paddings"),
    mode="constant",
    pad_value=0.0,
    data_format="NCHW",
)

builds("shuffle_channel")(lambda x, group: k.channel_shuffle(x, group, "NCHW"))


@builds("legacy_pad2d")
def _pad2d(x: TensorBase, paddings: Any, mode: str, **options: Any) -> Any:
    paddings = k.unstack(paddings, 0, 4) if isinstance(paddings, TensorBase) else paddings
    return k.pad3d(
        x, paddings[2:] + paddings[:2], "replicate" if mode == "edge" else mode, **options
    )


@lowers("pad3d")
def _pad3d(to: Lowering, x: Value, paddings: Any, data_format: str, **options: Any) -> Any:
    first, missing = data_format[1] == "C", 5 - x.spec.ndim
    if missing < 0:
        require(first and isinstance(paddings, list) and options["mode"] == "constant", "this form")
        pairs = [size for at in range(len(paddings), 0, -2) for size in paddings[at - 2 : at]]
        return to.emit("pad", x=x, paddings=[0] * 4 + pairs, pad_value=options["pad_value"])
    if isinstance(paddings, Value):
        paddings = to.emit("unstack", x=paddings, num=2 * (x.spec.ndim - 2))
    paddings = [*paddings, *[0, 0] * missing]
    if holds_values(paddings):
        parts = [to.emit("reshape", x=to.tensor(n, torch.int32), shape=[1]) for n in paddings]
        paddings = to.emit("concat", x=parts)
    axes = [axis + (2 if first else 1) for axis in range(missing)]
    x = to.emit("unsqueeze", x=x, axis=axes) if axes else x
    x = to.same(x=x, paddings=paddings, data_format=_layout(data_format, 5), **options)
    return to.emit("squeeze", x=x, axis=axes) if axes else x


# Image files

define("read_file", "", filename="", dtype=pir_only(torch.uint8, type="dtype"), place=PLACE)
define("decode_jpeg", "x", mode="unchanged", place=PLACE)

# Resizing

_METHODS = ("nearest", "linear", "bilinear", "bicubic", "trilinear")
_SIZES = ("out_d", "out_h", "out_w")
_RESIZE_SLOTS = "x out_size? size_tensor*? scale_tensor:Scale?"
_TARGET = {"data_format": A("NCHW", "data_layout"), **dict.fromkeys(_SIZES, A(-1, pir_default=0))}
_METHOD = {"interp_method": "bilinear", "align_corners": True, "align_mode": 1}
for _names, _scale in (
    ("{0}_interp:{0}_interp_v2", A([], type="floats", pir="f64")),
    ("legacy_{0}_interp:{0}_interp", A(0.0)),
):
    define(
        " ".join(map(_names.format, _METHODS)), _RESIZE_SLOTS, **_TARGET, scale=_scale, **_METHOD
    )
define(
    "interp_antialias:",
    "x out_size? size_tensor*? scale_tensor? -> output",
    **_TARGET,
    scale=A([], type="floats", pir="f64"),
    **_METHOD,
)
define(
    "grid_sample:grid_sampler",
    "x grid -> out:Output",
    mode="bilinear",
    padding_mode="zeros",
    align_corners=True,
)
define(
    "affine_grid",
    "input:Theta -> output",
    output_shape=operand([], tensor="OutputShape"),
    align_corners=True,
)


@builds(" ".join(f"{m}_interp legacy_{m}_interp" for m in _METHODS) + " interp_antialias")
def _interpolate(name: str, x: TensorBase, scale: Any, data_format: str, **options: Any) -> Any:
    """Of the ways to give the size, the tensors come first, then `scale`, then the numbers."""
    fixed = [options.pop(key) for key in _SIZES][5 - x.ndim :]
    out_size, size_tensor, scale_tensor = map(
        options.pop, ("out_size", "size_tensor", "scale_tensor")
    )
    size = size_tensor or out_size
    if size_tensor:
        scale = None
    elif scale_tensor is not None:
        scale = scale_tensor
    elif not np.size(scale) or np.min(scale) <= 0:
        scale, size = None, fixed if size is None else size
    flags = {"recompute_scale": name.startswith("legacy_"), "antialias": name == "interp_antialias"}
    order = _layout(data_format, x.ndim)
    return run(f"{options['interp_method']}_interp", x, size, scale, order, **flags, **options)


def _scaled_sizes(x: TensorBase, scale: list[float], first: int) -> list[Any]:
    sizes = [k.cast(size_of(x, first + at), torch.float64) for at in range(x.ndim - 2)]
    return [
        k.cast(k.multiply(n, factor), torch.int32) for n, factor in zip(sizes, scale, strict=True)
    ]


@lowers(*(f"{method}_interp" for method in _METHODS))
def _write_interpolate(
    to: Lowering,
    x: Value,
    size: Any,
    scale: Any,
    recompute_scale: bool,
    antialias: bool,
    **options: Any,
) -> Any:
    count, order = x.spec.ndim - 2, _layout(options.pop("data_format"), 4)
    given: dict[str, Any] = {}
    scale = None if recompute_scale and size is not None else scale
    if isinstance(scale, Value):
        given["scale_tensor"] = to.tensor(to.emit("reshape", x=scale, shape=[-1]), torch.float32)
    elif scale is not None:
        require(not holds_values(scale), "a list of tensors as the scale")
        given["scale"] = np.broadcast_to(scale, count).astype(float).tolist()
        if recompute_scale:
            size = to.inline(
                _scaled_sizes, x=x, scale=given.pop("scale"), first=1 + (order == "NCHW")
            )
    if isinstance(size, list) and (given or holds_values(size)):
        parts = [to.emit("reshape", x=to.tensor(item, torch.int32), shape=[1]) for item in size]
        size = to.emit("concat", x=parts)
    if isinstance(size, Value):
        given["out_size"] = to.tensor(size, torch.int32)
    elif size:
        given = dict(zip(_SIZES[-count:], size, strict=True))
    return to.emit(
        "interp_antialias" if antialias else to.name, x=x, data_format=order, **given, **options
    )
