"""Kernels in terms of Paddle's operators. Most are the operator of the same name."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from paddleshim._core.dtype import differentiable
from paddleshim._graph.block import Block
from paddleshim._graph.ir import Node, Value
from paddleshim._graph.operators import composites  # noqa: F401  (it adds its lowerings)
from paddleshim._graph.operators.call import holds_values
from paddleshim._graph.operators.lowering import LOWERINGS, Lowering, lowers
from paddleshim._graph.operators.schema import NoSchemaError
from paddleshim._graph.operators.table import SCHEMAS

_END = 2**31 - 1


def lower(block: Block, node: Node) -> Lowering:
    """The operators that a node of `block` shows as, and is saved as."""
    lowering = Lowering(block, node)
    arguments = dict(zip(node.kernel.signature.parameters, node.arguments, strict=True))
    try:
        lowering.finish(LOWERINGS.get(node.kernel.name, _same)(lowering, **arguments))
    except (NoSchemaError, ValueError) as obstacle:  # Paddle's may not take what a kernel does
        lowering.improvise(obstacle)
    return lowering


def _same(to: Lowering, /, **arguments: Any) -> Any:
    """The operator that has the kernel's name. Parameters that it lacks must be left alone."""
    kernel = to.node.kernel
    if kernel.name not in SCHEMAS:
        raise NoSchemaError("it has no schema")
    schema = SCHEMAS[kernel.name]
    for name in arguments.keys() - schema.defaults().keys():
        argument = arguments.pop(name)
        if argument is not None and argument != kernel.signature.parameters[name].default:
            raise NoSchemaError(f"Paddle's operator cannot take {name}={argument!r}")
    for slot in schema.inputs:
        if not (holds_values(given := arguments.get(slot.name)) or given is None):
            raise NoSchemaError(f"Paddle's operator needs a tensor as {slot.name}")
    return to.emit(kernel.name, **arguments)


# Making tensors


@lowers("assign_value")
def _assign_value(to: Lowering, values: np.ndarray, dtype: torch.dtype) -> Any:
    if values.dtype == np.uint16:
        raise NoSchemaError("its elements are the bits of bfloat16")
    if dtype.is_floating_point and dtype.itemsize >= 4:
        values = values.astype(f"f{dtype.itemsize}", copy=False)
    elif dtype in (torch.int32, torch.int64):
        values = values.astype(f"i{dtype.itemsize}", copy=False)
    return to.emit("assign_value", shape=list(values.shape), dtype=dtype, values=values)


@lowers("arange")
def _arange(to: Lowering, dtype: torch.dtype, **bounds: Any) -> Any:
    if not dtype.is_floating_point and any(isinstance(b, float) and b % 1 for b in bounds.values()):
        raise NoSchemaError("its bounds are not of its dtype")
    tensors = {name: to.tensor(bound, dtype, (1,)) for name, bound in bounds.items()}
    return to.emit("arange", dtype=dtype, **tensors)


# Element by element


@lowers("cast")
def _cast(to: Lowering, x: Value, dtype: torch.dtype) -> Any:
    return to.emit("cast", x=x, dtype=dtype, in_dtype=x.spec.dtype)


@lowers("share_data")
def _share_data(to: Lowering, x: Any) -> Any:
    if not isinstance(x, Value) or x.spec.array:
        raise NoSchemaError("it has no schema for tensor arrays")
    return to.emit("assign", x=x)


def _as_scale(name: str, x: Any, y: Any) -> dict[str, Any] | None:
    """Paddle records arithmetic with a number as `scale`, where it can."""
    reflected = isinstance(y, Value)
    number = x if reflected else y
    if not isinstance(number, (int, float)):
        return None
    match name:
        case "add":
            return {"bias": float(number)}
        case "subtract":
            return {"scale": -1.0, "bias": float(number)} if reflected else {"bias": -float(number)}
        case "multiply":
            return {"scale": float(number)}
        case "divide" if number and not reflected:
            return {"scale": 1 / number}
    return None


@lowers(
    *(name for name, schema in SCHEMAS.items() if schema.defaults().keys() == {"x", "y", "axis"})
)
def _binary(to: Lowering, x: Any, y: Any) -> Any:
    name, dtype = to.node.kernel.name, to.node.returns.spec.dtype
    if dtype is torch.bool:  # a comparison
        dtype = (x if isinstance(x, Value) else y).spec.dtype
        if not differentiable(dtype) and any(isinstance(item, float) for item in (x, y)):
            dtype = torch.float64
    elif differentiable(dtype) and (terms := _as_scale(name, x, y)) is not None:
        return to.emit("scale", x=to.tensor(x if isinstance(x, Value) else y, dtype), **terms)
    return to.emit(name, x=to.tensor(x, dtype), y=to.tensor(y, dtype))


@lowers("neg")
def _neg(to: Lowering, x: Value) -> Any:
    return to.emit("scale", x=x, scale=-1.0)


@lowers("clip")
def _clip(to: Lowering, x: Value, min: Any, max: Any) -> Any:
    if not x.spec.dtype.is_floating_point and not all(b is not None for b in (min, max)):
        raise NoSchemaError("integers need both bounds")
    largest = torch.finfo(torch.float32).max
    return to.emit(
        "clip", x=x, min=-largest if min is None else min, max=largest if max is None else max
    )


@lowers("gelu")
def _gelu(to: Lowering, x: Value, approximate: bool | str) -> Any:
    return to.emit("gelu", x=x, approximate=approximate in (True, "tanh"))


@lowers("hardtanh")
def _hardtanh(to: Lowering, x: Value, min: float, max: float) -> Any:
    return to.emit("hardtanh", x=x, t_min=min, t_max=max)


@lowers("prelu")
def _prelu(to: Lowering, x: Value, weight: Value, data_format: str) -> Any:
    mode = "all" if weight.spec.shape in ((), (1,)) else "channel"
    layout = "NCHW" if data_format[1] == "C" else "NHWC"
    return to.emit("prelu", x=x, alpha=weight, data_format=layout, mode=mode)


# Reductions


@lowers("mean", "max", "min", "sum")
def _reduce(to: Lowering, x: Value, axis: Any, keepdim: bool, dtype: Any = None) -> Any:
    x, whole = to.tensor(x, to.node.returns.spec.dtype), axis is None or axis == []
    axis = [] if whole else axis
    return to.emit(to.node.kernel.name, x=x, axis=axis, keepdim=keepdim, reduce_all=whole)


@lowers("prod", "all", "any")
def _reduce_by_list(to: Lowering, x: Value, axis: Any, keepdim: bool, dtype: Any = None) -> Any:
    if holds_values(axis):
        raise NoSchemaError("its axes are tensors")
    return _reduce(to, x, axis, keepdim)


@lowers("cumsum")
def _cumsum(to: Lowering, x: Value, axis: Any, dtype: Any, **options: Any) -> Any:
    where = {"flatten": True} if axis is None else {"axis": axis}
    return to.emit("cumsum", x=to.tensor(x, to.node.returns.spec.dtype), **where, **options)


@lowers("argmax", "argmin")
def _arg(to: Lowering, x: Value, axis: Any, keepdim: bool, dtype: torch.dtype) -> Any:
    where = {"flatten": True} if axis is None else {"axis": axis}
    return to.emit(to.node.kernel.name, x=x, keepdims=keepdim, dtype=dtype, **where)


# Shapes


@lowers("shape")
def _shape(to: Lowering, x: Value) -> Any:
    operator = "shape" if to.block.program.legacy else "shape64"
    return to.tensor(to.emit(operator, input=x), torch.int64)


@lowers("split")
def _split(to: Lowering, x: Value, num_or_sections: Any, axis: Any) -> Any:
    axis = axis if isinstance(axis, Value) else axis % x.spec.ndim
    how = "num" if isinstance(num_or_sections, int) else "sections"
    return to.emit("split", x=x, axis=axis, **{how: num_or_sections})


@lowers("unbind", "unstack")
def _unstack(to: Lowering, axis: int, **operands: Any) -> Any:
    x = operands.get("x") or operands["input"]
    return to.emit("unstack", x=x, axis=axis % x.spec.ndim, num=len(to.node.returns))


@lowers("roll")
def _roll(to: Lowering, x: Value, shifts: Any, axis: Any) -> Any:
    return to.emit("roll", x=x, shifts=shifts, axis=[] if axis is None else axis)


def _ranges(to: Lowering, operator: str, axes: Any, **arguments: Any) -> Any:
    """Paddle needs to be told whether it can work out the sizes beforehand."""
    if not isinstance(axes, list) or holds_values(axes):
        raise NoSchemaError("its axes are not a list of numbers")
    sliced = arguments["input" if operator == "slice" else "x"]
    axes = [axis % sliced.spec.ndim for axis in axes]  # Paddle 2 skips a negative axis
    flag = -1 if holds_values([arguments["starts"], arguments["ends"]]) else 1
    return to.emit(operator, axes=axes, infer_flags=[flag] * len(axes), **arguments)


@lowers("slice")
def _slice(to: Lowering, **arguments: Any) -> Any:
    return _ranges(to, "slice", **arguments)


@lowers("strided_slice")
def _strided_slice(to: Lowering, strides: Any, **arguments: Any) -> Any:
    if holds_values(strides) or np.min(strides) < 0:
        raise NoSchemaError("Paddle's releases differ on strides that may be negative")
    return _ranges(to, "strided_slice", strides=strides, **arguments)


def _spelled_out(index: tuple[Any, ...], ndim: int) -> list[Any]:
    """An index with slices in place of `...`."""
    items, given = list(index), sum(item is not None and item is not ... for item in index)
    if ... in items:
        at = items.index(...)
        items[at : at + 1] = [slice(None)] * (ndim - given)
    return items


def _bounds(items: list[Any]) -> tuple[dict[str, Any], list[Any]]:
    """The axes, starts and ends that integers and slices select, and the strides."""
    ranges = {
        axis: slice(item, item + 1 or None) if isinstance(item, int) else item
        for axis, item in enumerate(items)
        if item != slice(None)
    }
    bounds = {
        "axes": list(ranges),
        "starts": [item.start or 0 for item in ranges.values()],
        "ends": [_END if item.stop is None else item.stop for item in ranges.values()],
    }
    return bounds, [item.step or 1 for item in ranges.values()]


@lowers("setitem")
def _setitem(to: Lowering, x: Value, index: tuple[Any, ...], value: Any) -> Any:
    if not all(type(item) in (int, slice, type(...)) for item in index):
        raise NoSchemaError("only integers, slices and ... have a schema as indices to assign to")
    if not isinstance(value, (Value, int, float)):
        raise NoSchemaError("the value is neither a tensor nor a number")
    items, dtype = _spelled_out(index, x.spec.ndim), x.spec.dtype
    bounds, steps = _bounds(items)
    if not steps:
        bounds, steps = _bounds([slice(0, None)])
    dropped = [axis for axis, item in enumerate(items) if isinstance(item, int)]
    given = {"values": to.tensor(value, dtype), "steps": steps, "decrease_axes": dropped}
    return to.emit("set_value_with_tensor", x=x, dtype=dtype, **bounds, **given)


def _gathered(to: Lowering, x: Value, index: tuple[Any, ...]) -> Any:
    """Indexing of one axis by a tensor of integers."""
    axis, *others = [axis for axis, item in enumerate(index) if item != slice(None)]
    at = index[axis]
    if others or not isinstance(at, Value) or at.spec.dtype not in (torch.int32, torch.int64):
        raise NoSchemaError("a tensor or a list must be the only index, and hold integers")
    if at.spec.ndim > 1 and axis:
        raise NoSchemaError("an index of several axes must be for the first")
    at = to.tensor(at, torch.int64)
    negative = to.tensor(to.emit("less_than", x=at, y=to.tensor(0, torch.int64)), torch.int64)
    size = _getitem(to, _shape(to, x), (axis,))
    at = to.emit("add", x=at, y=to.emit("multiply", x=negative, y=size))
    if at.spec.ndim > 1:
        return to.emit("gather_nd", x=x, index=to.emit("unsqueeze", x=at, axis=[-1]))
    return to.emit("gather", x=x, index=at, axis=axis)


@lowers("getitem")
def _getitem(to: Lowering, x: Value, index: tuple[Any, ...]) -> Any:
    if not all(item is None or type(item) in (int, slice, type(...)) for item in index):
        return _gathered(to, x, index)
    items = _spelled_out(index, x.spec.ndim)
    taken = [item for item in items if item is not None]
    if flipped := [axis for axis, item in enumerate(taken) if item == slice(None, None, -1)]:
        x = to.emit("flip", x=x, axis=flipped)
    dropped = [axis for axis, item in enumerate(taken) if isinstance(item, int)]
    bounds, strides = _bounds([slice(None) if n in flipped else i for n, i in enumerate(taken)])
    if any(stride != 1 for stride in strides):
        x = _strided_slice(to, strides, x=x, **bounds)
        x = to.emit("squeeze", x=x, axis=dropped) if dropped else x
    elif strides:
        x = _slice(to, input=x, decrease_axis=dropped, **bounds)
    kept = [item for item in items if not isinstance(item, int)]
    if added := [axis for axis, item in enumerate(kept) if item is None]:
        return to.emit("unsqueeze", x=x, axis=added)
    return x if strides or flipped else to.emit("assign", x=x)


# Layers


@lowers("linear")
def _linear(to: Lowering, x: Value, weight: Value, bias: Value | None) -> Any:
    product = to.emit("matmul", x=x, y=weight)
    return product if bias is None else to.emit("add", x=product, y=bias)


@lowers("bmm")
def _bmm(to: Lowering, x: Value, y: Value) -> Any:
    return to.emit("matmul", x=x, y=y)


@lowers("one_hot")
def _one_hot(to: Lowering, x: Value, num_classes: Any, dtype: torch.dtype) -> Any:
    return to.tensor(to.emit("one_hot", x=x, num_classes=num_classes), dtype)


@lowers("conv2d", "conv2d_transpose")
def _convolution(to: Lowering, bias: Value | None, **arguments: Any) -> Any:
    arguments = {name: [] if value is None else value for name, value in arguments.items()}
    y = to.emit(to.node.kernel.name, **arguments)
    if bias is None:
        return y
    shape = [1, -1, 1, 1] if arguments["data_format"] == "NCHW" else [1, 1, 1, -1]
    return to.emit("add", x=y, y=to.emit("reshape", x=to.tensor(bias, y.spec.dtype), shape=shape))


@lowers("pool2d")
def _pool2d(to: Lowering, x: Value, kernel_size: Any, **options: Any) -> Any:
    if options["adaptive"] and isinstance(kernel_size, list) and -1 in kernel_size:
        raise NoSchemaError("an output size is left to follow the input's")
    return to.emit("pool2d", x=x, kernel_size=kernel_size, **options)


@lowers("batch_norm")
def _batch_norm(to: Lowering, mean: Value, scale: Any, bias: Any, **arguments: Any) -> Any:
    """Paddle 2 needs both the scale and the bias."""
    scale, bias = (
        given or to.tensor(neutral, mean.spec.dtype, mean.spec.shape)
        for given, neutral in ((scale, 1.0), (bias, 0.0))
    )
    return _with_layout(to, mean=mean, scale=scale, bias=bias, **arguments)


@lowers("group_norm")
def _with_layout(to: Lowering, data_format: str, **arguments: Any) -> Any:
    layout = "NCHW" if data_format[1] == "C" else "NHWC"
    return to.emit(to.node.kernel.name, data_format=layout, **arguments)


@lowers("nearest_interp", "bilinear_interp", "bicubic_interp")
def _interpolate(to: Lowering, x: Value, size: Any, scale: Any, **options: Any) -> Any:
    if x.spec.ndim != 4 or holds_values(scale):
        raise NoSchemaError("only images, and scales that are numbers, have a schema")
    if isinstance(size, list) and holds_values(size):
        parts = [to.emit("reshape", x=to.tensor(item, torch.int32), shape=[1]) for item in size]
        size = to.emit("concat", x=parts)
    if isinstance(size, Value):
        return _same(to, x=x, out_size=to.tensor(size, torch.int32), **options)
    if size:
        return _same(to, x=x, out_h=size[0], out_w=size[1], **options)
    return _same(to, x=x, scale=np.broadcast_to(scale, 2).astype(float).tolist(), **options)


@lowers("pad3d")
def _pad3d(to: Lowering, x: Value, paddings: Any, data_format: str, **options: Any) -> Any:
    if not isinstance(paddings, list):
        raise NoSchemaError("the paddings are a tensor")
    first, missing = data_format[1] == "C", 5 - x.spec.ndim
    axes = [axis + (2 if first else 1) for axis in range(missing)]
    x = to.emit("unsqueeze", x=x, axis=axes) if axes else x
    layout = "NCDHW" if first else "NDHWC"
    x = to.emit("pad3d", x=x, paddings=paddings + [0, 0] * missing, data_format=layout, **options)
    return to.emit("squeeze", x=x, axis=axes) if axes else x


@lowers("dropout")
def _dropout(to: Lowering, mode: str, **arguments: Any) -> Any:
    if arguments["is_test"] and to.block.program.fetch_names:  # a saved model draws no mask
        arguments.update(rng_name=None, axes=None)
    mode = mode if mode == "upscale_in_train" else "downgrade_in_infer"
    return _same(to, mode=mode, fix_seed=bool(arguments["seed"]), **arguments)
