"""Shapes: reading and changing them, and joining and splitting tensors."""

from __future__ import annotations

from typing import Any

import torch

from paddleshim._core.tensor import TensorBase
from paddleshim._ir.node import Value
from paddleshim._ops.builders import also_gives, as_dtype, builds, few, k, run, size_of, sizes_of
from paddleshim._ops.call import holds_values
from paddleshim._ops.gradient_forms import gradient_of
from paddleshim._ops.lowering import Lowering, decomposes, lowers
from paddleshim._ops.schema import Attribute as A
from paddleshim._ops.schema import define, legacy_only, longs, operand, pir_only
from paddleshim._unsupported import require

_WITH_XSHAPE = "x -> out xshape:XShape~"
_NEW_SHAPE = operand([], tensor="Shape", tensors="ShapeTensor")
_AXES = operand([], "axes", tensor="AxesTensor", tensors="AxesTensorList")

# Reading

define("shape shape64:=shape", "input")
define("numel:size", "x:Input")
define("is_empty", "x")


@builds("shape shape64")
def _shape(name: str, input: TensorBase) -> Any:
    return as_dtype(k.shape(input), torch.int64 if name == "shape64" else torch.int32)


@lowers("shape")
def _write_shape(to: Lowering, x: Value) -> Any:
    return to.tensor(to.emit("shape" if to.legacy else "shape64", input=x), torch.int64)


# The same elements in another shape

define("reshape:reshape2", _WITH_XSHAPE, shape=_NEW_SHAPE)
define("transpose:transpose2", _WITH_XSHAPE, perm=A([], "axis"))
define("flatten:flatten_contiguous_range", _WITH_XSHAPE, start_axis=1, stop_axis=1)
define("squeeze:squeeze2", _WITH_XSHAPE, axis=operand([], "axes"))
define("unsqueeze:unsqueeze2", _WITH_XSHAPE, axis=_AXES)
define("as_complex as_real", "x")
gradient_of("as_complex", by="as_real")
gradient_of("as_real", by="as_complex")
define("transfer_layout", "x", src_layout=-1, dst_layout=-1)
define("legacy_reshape:reshape=reshape", "x", shape=_NEW_SHAPE)
define("legacy_transpose:transpose=transpose", "x", perm=A([], "axis"))
define("legacy_squeeze:squeeze=squeeze legacy_unsqueeze:unsqueeze=unsqueeze", "x", axis=_AXES)
define("legacy_flatten:flatten2 legacy_flatten_v1:flatten=flatten", _WITH_XSHAPE, axis=1)


@also_gives("reshape transpose flatten squeeze unsqueeze legacy_flatten", "xshape")
def x_shape(_: TensorBase, x: TensorBase, **__: Any) -> Any:
    """An empty tensor whose other sizes are those of `x`."""
    return k.full([0, *sizes_of(x)], 0, x._spec.dtype)


def as_matrix(x: TensorBase, axis: int) -> Any:
    """The axes before `axis` become rows, and the others columns."""
    if axis in (0, x.ndim):
        return k.reshape(x, [1, -1] if axis == 0 else [-1, 1])
    x = x if axis == x.ndim - 1 else k.flatten(x, axis, -1)
    return x if axis == 1 else k.flatten(x, 0, axis - 1)


builds("legacy_flatten")(as_matrix)
builds("legacy_flatten_v1")(as_matrix)


@builds("transfer_layout")
def _transfer_layout(x: TensorBase, src_layout: int, dst_layout: int) -> Any:
    """Layout 1 has the channels last, and layout 2 has them first. 0 is the other one."""
    require(
        src_layout in (0, 1, 2) and dst_layout in (1, 2), f"the layout {src_layout} as {dst_layout}"
    )
    order = [0, 2, 3, 1] if dst_layout == 1 else [0, 3, 1, 2]
    return k.assign(x if src_layout == dst_layout else k.transpose(x, order))


@decomposes("unflatten")
def _unflatten(x: TensorBase, axis: int, shape: Any) -> Any:
    require(isinstance(shape, list), "a tensor as the sizes")
    axis %= x.ndim
    after = [size_of(x, later) for later in range(axis + 1, x.ndim)]
    return k.reshape(x, [*[0] * axis, *shape, *after])


# Repeating and moving

_TIMES = operand([], tensor="RepeatTimes", tensors="repeat_times_tensor")
define("expand:expand_v2", "x", shape=operand([], tensor="Shape", tensors="expand_shapes_tensor"))
define("expand_as:expand_as_v2", "x y?", target_shape=A([], pir="i64"))
define("tile", "x", repeat_times=_TIMES)
define("flip reverse=flip", "x", axis=A([], formerly="dims"))
gradient_of("flip", by="flip")
define("legacy_expand_as:expand_as", "x target_tensor:target_tensor")
define(
    "roll",
    "x",
    shifts=operand([], type="longs", tensor="ShiftsTensor"),
    axis=longs([], formerly="dims"),
)
define("tril:tril_triu", "x", diagonal=0, lower=legacy_only(True))
define("triu:tril_triu", "x", diagonal=0, lower=legacy_only(False))
_REPEATS = {"axis": A(0, "dim"), "output_size": pir_only(-1, type="long", hint=True)}
define("repeat_interleave", "x", repeats=A(1, "Repeats", tensor="RepeatsTensor"), **_REPEATS)
define("repeat_interleave_with_tensor_index:=repeat_interleave", "x repeats", **_REPEATS)
define(
    "legacy_expand:expand=tile",
    "x",
    repeat_times=A([], "expand_times", tensor="ExpandTimes", tensors="expand_times_tensor"),
)


@builds("expand_as")
def _expand_as(x: TensorBase, y: TensorBase | None, target_shape: list[int]) -> Any:
    return k.expand(x, target_shape) if y is None else k.expand_as(x, y)


@builds("legacy_expand_as")
def _tile_as(x: TensorBase, target_tensor: TensorBase) -> Any:
    """It repeats each axis a whole number of times."""
    pairs = zip(sizes_of(target_tensor), sizes_of(x), strict=True)
    return k.tile(x, [wanted // own for wanted, own in pairs])


@builds("roll")
def _roll(x: TensorBase, shifts: Any, axis: list[int]) -> Any:
    return k.roll(x, shifts, axis or None)


@builds("tril triu")
def _triangle(_: str, x: TensorBase, diagonal: int, lower: bool) -> Any:
    return run("tril" if lower else "triu", x, diagonal)


@lowers("expand_as")
def _write_expand_as(to: Lowering, x: Value, y: Value) -> Any:
    return to.emit("expand", x=x, shape=to.emit("shape", input=y))


@lowers("roll")
def _write_roll(to: Lowering, x: Value, shifts: Any, axis: Any) -> Any:
    if isinstance(shifts, list) and holds_values(shifts):
        shifts = to.emit("stack", x=[to.tensor(shift, torch.int64) for shift in shifts])
    return to.same(x=x, shifts=shifts, axis=[] if axis is None else axis)


@lowers("repeat_interleave")
def _repeat_interleave(to: Lowering, x: Value, repeats: Any, axis: int, output_size: Any) -> Any:
    by_tensor = "_with_tensor_index" if isinstance(repeats, Value) and not to.legacy else ""
    return to.emit(f"repeat_interleave{by_tensor}", x=x, repeats=repeats, axis=axis % x.spec.ndim)


@decomposes("fft_shift")
def _fft_shift(x: TensorBase, axes: list[int], inverse: bool) -> Any:
    halves = [k.floor_divide(size_of(x, axis), 2) for axis in axes]
    return (
        k.roll(x, [k.neg(half) if inverse else half for half in halves], list(axes)) if axes else x
    )


# Joining and splitting

define("concat", "x*", "X Out", axis=operand(0, tensor="AxisTensor"))
define("stack", "x* -> out:Y", axis=0)
define(
    "split",
    "x -> out*",
    "X Out",
    sections=operand([], tensors="SectionsTensorList"),
    axis=operand(0, tensor="AxisTensor"),
    num=legacy_only(0),
)
define("legacy_split_byref:split_byref=split", "x -> out*", sections=[], num=0)
define("split_with_num:=split", "x -> out*", num=0, axis=operand(0))
gradient_of("split split_with_num", by="concat")
define("unstack", "x -> out:Y*", axis=0, num=0)
define("unbind", "input:X -> out*", axis=0)
gradient_of("unbind", by="stack")
define("broadcast_tensors", "input:X* -> out*")
define("meshgrid", "inputs:X* -> out*")


@builds("split split_with_num legacy_split_byref")
def _split(_: str, x: TensorBase, num: int, axis: Any = 0, sections: Any = None) -> Any:
    return list(k.split(x, few(num) or sections, axis))


@builds("unstack")
def _unstack(x: TensorBase, axis: int, num: int) -> Any:
    return list(k.unstack(x, axis, few(num or x._spec.shape[axis])))


@builds("unbind")
def _unbind(input: TensorBase, axis: int) -> Any:
    return _unstack(input, axis, 0)


@lowers("split")
def _write_split(to: Lowering, x: Value, num_or_sections: Any, axis: Any) -> Any:
    axis = axis if isinstance(axis, Value) else axis % x.spec.ndim
    how = "num" if isinstance(num_or_sections, int) else "sections"
    return to.emit("split", x=x, axis=axis, **{how: num_or_sections})


@lowers("unbind", "unstack")
def _write_unstack(to: Lowering, axis: int, **operands: Any) -> Any:
    x = operands.get("x") or operands["input"]
    return to.emit("unstack", x=x, axis=axis % x.spec.ndim, num=len(to.step.returns))


@lowers("meshgrid")
def _meshgrid(to: Lowering, inputs: list[Value], indexing: str) -> Any:
    def swapped(items: list[Value]) -> list[Value]:
        return [*items[1::-1], *items[2:]] if indexing == "xy" else items

    return swapped(to.same(inputs=swapped(inputs)))


@decomposes("tensor_split")
def _tensor_split(x: TensorBase, num_or_indices: Any, axis: int) -> Any:
    cuts = num_or_indices
    if isinstance(count := num_or_indices, int):
        size = size_of(x, axis)
        each, spare = k.floor_divide(size, count), k.remainder(size, count)
        cuts = [k.add(k.multiply(each, n), k.minimum(spare, n)) for n in range(1, count)]
    ranges = zip([0, *cuts], [*cuts, 2**31 - 1], strict=True)
    return [k.slice(x, [axis], [start], [end]) for start, end in ranges]
