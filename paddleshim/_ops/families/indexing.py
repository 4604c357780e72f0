"""Reading and writing parts of a tensor."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from paddleshim._core.tensor import TensorBase
from paddleshim._ir.node import Value
from paddleshim._ops.builders import as_dtype, as_scalar, builds, k, size_of, sizes_of
from paddleshim._ops.call import holds_values
from paddleshim._ops.gradient_forms import recorded_otherwise
from paddleshim._ops.lowering import Lowering, decomposes, lowers
from paddleshim._ops.schema import Attribute as A
from paddleshim._ops.schema import define, hint, legacy_only, longs, operand
from paddleshim._unsupported import require

_END = 2**31 - 1
_WHOLE = slice(None)

# Ranges

_BOUNDS = {
    name: operand([], tensor=f"{name.title()}Tensor", tensors=f"{name.title()}TensorList")
    for name in ("starts", "ends", "strides")
}
_REGION = {
    **{
        name: operand([], type="longs", tensors=f"{name.title()}TensorList")
        for name in ("starts", "ends", "steps")
    },
    **dict.fromkeys(["axes", "decrease_axes", "none_axes"], longs([])),
}
_CONSTANT = {"shape": longs([]), "values": A([], type="scalars")}
_ANY_DTYPE = legacy_only(None, type="dtype", hint=True)

define(
    "slice",
    "input",
    axes=A([], pir="i64"),
    starts=_BOUNDS["starts"],
    ends=_BOUNDS["ends"],
    infer_flags=hint([], pir="i64"),
    decrease_axis=A([], pir="i64"),
)
# The first of each group reads the legacy form, whose negative ends mean something else.
_ORDER = " ".join(["Input", *(f"{bound.tensor} {bound.tensors}" for bound in _BOUNDS.values())])
define(
    "legacy_strided_slice:strided_slice", "x:Input", _ORDER, axes=[], **_BOUNDS, decrease_axis=[]
)
define("strided_slice", "x:Input", axes=[], **_BOUNDS, infer_flags=legacy_only([], hint=True))
define(
    "legacy_set_value:set_value",
    "x:Input tensor:ValueTensor?",
    **_REGION,
    **_CONSTANT,
    dtype=_ANY_DTYPE,
)
define("set_value:", "x", **_REGION, **_CONSTANT)
define(
    "set_value_with_tensor:set_value",
    "x:Input values:ValueTensor=tensor",
    **_REGION,
    dtype=_ANY_DTYPE,
)
recorded_otherwise("set_value_with_tensor")
define(
    "crop:crop_tensor",
    "x",
    shape=operand([], tensor="Shape", tensors="ShapeTensor"),
    offsets=operand([], tensor="Offsets", tensors="OffsetsTensor"),
)
define("legacy_crop:crop", "x y?", shape=[], offsets=A([], tensor="Offsets"))


def _each(bounds: Any, count: int) -> list[Any]:
    """A number or a tensor without axes for each axis."""
    if isinstance(bounds, TensorBase) and bounds.ndim:
        return [k.getitem(bounds, (at,)) for at in range(count)]
    return list(map(as_scalar, bounds if isinstance(bounds, list) else [bounds]))


def _subscript(
    ndim: int, axes: list[int], dropped: list[int], *bounds: Any, legacy: bool = False
) -> list[Any]:
    """The index for a start, an end and a step along each of `axes`."""
    index: list[Any] = [_WHOLE] * ndim
    for axis, start, end, step in zip(axes, *(_each(b, len(axes)) for b in bounds), strict=True):
        if legacy and not (isinstance(step, int) and step > 0):
            end = _through_zero(end, step)
        index[axis] = slice(start, end, step)
    for axis in dropped:
        index[axis] = 0 if index[axis] is _WHOLE else index[axis].start
    return index


def _through_zero(end: Any, step: Any) -> Any:
    """Going backwards, an end of -1 used to mean "through index 0"."""
    if isinstance(end, int) and (end != -1 or isinstance(step, int)):
        return -_END if end == -1 else end
    end, step = (k.full([], n, torch.int64) if isinstance(n, int) else n for n in (end, step))
    return k.where(k.logical_and(k.equal(end, -1), k.less_than(step, 0)), -_END, end)


@builds("slice")
def _slice(input: TensorBase, axes: Any, starts: Any, ends: Any, decrease_axis: Any) -> Any:
    if input._spec.array:
        (start,), (end,) = _each(starts, 1), _each(ends, 1)
        return k.array_read(input, start) if decrease_axis else k.array_range(input, start, end)
    if not decrease_axis:
        return k.slice(input, axes, starts, ends)
    index = _subscript(input.ndim, axes, decrease_axis, starts, ends, [1] * len(axes))
    return k.getitem(input, tuple(index))


@builds("legacy_strided_slice")
def _legacy_strided_slice(x: TensorBase, axes: Any, decrease_axis: Any, **bounds: Any) -> Any:
    ordered = (bounds[name] for name in _BOUNDS)
    return k.getitem(x, tuple(_subscript(x.ndim, axes, decrease_axis, *ordered, legacy=True)))


@builds("legacy_set_value set_value set_value_with_tensor")
def _set_value(name: str, x: TensorBase, tensor: Any = None, **given: Any) -> Any:
    if tensor is None:
        values = np.reshape(given["values"], given["shape"] or np.shape(given["values"]))
        tensor = k.assign_value(values.reshape(()) if values.size == 1 else values, x._spec.dtype)
    ranges = (given[key] for key in ("axes", "decrease_axes", "starts", "ends", "steps"))
    index = _subscript(x.ndim, *ranges, legacy=name == "legacy_set_value")
    for axis in sorted(given["none_axes"], reverse=True):
        index.insert(axis, None)
    return k.setitem(x, tuple(index), tensor)


@builds("crop")
def _crop(x: TensorBase, shape: Any, offsets: Any) -> Any:
    return k.crop(x, shape, offsets if isinstance(offsets, TensorBase) or offsets else [0] * x.ndim)


@builds("legacy_crop")
def _crop_like(x: TensorBase, y: TensorBase | None, shape: list[int], offsets: Any) -> Any:
    return _crop(x, shape if y is None else sizes_of(y), offsets)


def _write_ranges(to: Lowering, operator: str, axes: Any, **arguments: Any) -> Any:
    """Paddle needs to be told whether it can work out the sizes beforehand."""
    require(isinstance(axes, list) and not holds_values(axes), "a tensor as the axes")
    sliced = arguments["input" if operator == "slice" else "x"]
    axes = [axis % sliced.spec.ndim for axis in axes]  # Paddle 2 skips a negative axis
    flag = -1 if holds_values([arguments["starts"], arguments["ends"]]) else 1
    return to.emit(operator, axes=axes, infer_flags=[flag] * len(axes), **arguments)


@lowers("slice")
def _write_slice(to: Lowering, **arguments: Any) -> Any:
    return _write_ranges(to, "slice", **arguments)


@decomposes("strided_slice")
def _strided_slice(x: TensorBase, axes: Any, starts: Any, ends: Any, strides: Any) -> Any:
    return k.getitem(x, tuple(_subscript(x.ndim, axes, [], starts, ends, strides)))


@decomposes("slice_scatter")
def _slice_scatter(x: TensorBase, value: TensorBase, axes: Any, **bounds: Any) -> Any:
    return k.setitem(x, tuple(_subscript(x.ndim, axes, [], *bounds.values())), value)


@decomposes("narrow")
def _narrow(x: TensorBase, dim: int, start: Any, length: Any) -> Any:
    return k.slice(k.slice(x, [dim], [start], [_END]), [dim], [0], [length])


# Subscripts


def _spelled_out(index: Sequence[Any], ndim: int) -> list[Any]:
    """An index with whole slices for `...` and for the last axes, and tensors for masks."""
    items: list[Any] = []
    for item in index:
        require(not isinstance(item, bool), "True or False as an index")
        is_mask = isinstance(item, TensorBase) and item._spec.dtype is torch.bool
        require(not is_mask or item.ndim, "a mask without axes")
        items += k.nonzero_by_axis(item) if is_mask else [item]
    at = next((at for at, item in enumerate(items) if item is ...), len(items))
    given = sum(item is not None and item is not ... for item in items)
    items[at : at + 1] = [_WHOLE] * (ndim - given)
    return items


def _is_array(item: Any) -> bool:
    return isinstance(item, TensorBase) and item.ndim > 0


def _is_whole(item: Any) -> bool:
    return isinstance(item, slice) and all(b is None for b in (item.start, item.stop, item.step))


def _from_front(index: TensorBase, x: TensorBase, axis: int) -> Any:
    """Paddle 2's operators take no negative indices."""
    index = as_dtype(index, torch.int64)
    return k.add(index, k.multiply(k.cast(k.less_than(index, 0), torch.int64), size_of(x, axis)))


def _separated(index: Sequence[Any], ndim: int) -> tuple[tuple[Any, ...], dict[int, TensorBase]]:
    """An index without its arrays, and those by the axis that they then apply to."""
    items = _spelled_out(index, ndim)
    kept = [i for i in items if i is None or isinstance(i, slice) or _is_array(i)]
    arrays = {axis: item for axis, item in enumerate(kept) if _is_array(item)}
    return tuple(_WHOLE if _is_array(item) else item for item in items), arrays


def _moved(x: TensorBase, order: list[int]) -> Any:
    return x if order == sorted(order) else k.transpose(x, order)


def _indexed_first(
    x: TensorBase, arrays: dict[int, TensorBase]
) -> tuple[list[int], Any, list[int]]:
    """The order of axes that puts the indexed ones first, the indices, and the result's order."""
    indices = [_from_front(index, x, axis) for axis, index in arrays.items()]
    zeros = functools.reduce(k.add, [k.full_like(index, 0) for index in indices])
    indices = [k.add(index, zeros) for index in indices] if len(indices) > 1 else indices
    axes, others = list(arrays), [axis for axis in range(x.ndim) if axis not in arrays]
    result = list(range(zeros.ndim + len(others)))
    if axes[-1] - axes[0] == len(axes) - 1:  # adjacent arrays keep their place
        result = [
            *result[zeros.ndim :][: axes[0]],
            *result[: zeros.ndim],
            *result[zeros.ndim + axes[0] :],
        ]
    return axes + others, indices, result


def _gathered(x: TensorBase, index: Sequence[Any]) -> Any:
    plain, arrays = _separated(index, x.ndim)
    x = x if all(map(_is_whole, plain)) else k.getitem(x, plain)
    (axis, first), *others = arrays.items()
    if first.ndim == 1 and not others:
        return k.gather(x, _from_front(first, x, axis), axis)
    order, indices, result = _indexed_first(x, arrays)
    return _moved(k.gather_nd(_moved(x, order), k.stack(indices, -1)), result)


def _scattered(x: TensorBase, index: Sequence[Any], value: Any) -> Any:
    dtype = x._spec.dtype
    value = as_dtype(value, dtype) if isinstance(value, TensorBase) else k.full([], value, dtype)
    if len(index) == 1 and index[0]._spec.dtype is torch.bool and not value.ndim:
        return k.where_rows(index[0], k.expand_as(value, x), x)
    plain, arrays = _separated(index, x.ndim)
    is_part = not all(map(_is_whole, plain))
    part = k.getitem(x, plain) if is_part else x
    order, indices, result = _indexed_first(part, arrays)
    part = _moved(part, order)
    like = _moved(k.gather_nd(part, k.stack(indices, -1)), result)
    value = _moved(k.expand_as(value, like), np.argsort(result).tolist())
    part = _moved(k.index_put(part, indices, value), np.argsort(order).tolist())
    return k.setitem(x, plain, part) if is_part else part


def _has_arrays(index: Sequence[Any]) -> bool:
    tensors = (item.spec for item in index if isinstance(item, Value))
    return any(spec.ndim or spec.dtype is torch.bool for spec in tensors)


def _after(to: Lowering, position: Any) -> Any:
    if isinstance(position, Value):  # Paddle knows what the range from -1 to 0 means
        return to.emit("scale", x=position, bias=1.0)
    return position + 1 or _END


def _ranges(to: Lowering, items: dict[int, Any]) -> dict[str, list[Any]]:
    """The axes, starts and ends that integers and forward slices select."""
    slices = [i if isinstance(i, slice) else slice(i, _after(to, i)) for i in items.values()]
    return {
        "axes": list(items),
        "starts": [item.start or 0 for item in slices],
        "ends": [_END if item.stop is None else item.stop for item in slices],
    }


def _step(item: Any) -> int:
    step = item.step if isinstance(item, slice) and item.step is not None else 1
    require(isinstance(step, int), "a tensor as a step")
    return step


def _forwards(to: Lowering, x: Value, items: list[Any]) -> tuple[Value, dict[int, Any], list[int]]:
    """Releases differ on negative steps: `x` with those axes flipped, its index, and the axes."""

    def mirrored(bound: Any) -> Any:
        if isinstance(bound, Value):
            return to.emit("scale", x=bound, scale=-1.0, bias=-1.0)
        return None if bound is None else -1 - bound

    taken = [item for item in items if item is not None]
    flipped = [axis for axis, item in enumerate(taken) if _step(item) < 0]
    for axis in flipped:
        item = taken[axis]
        taken[axis] = slice(
            mirrored(item.start), mirrored(item.stop), None if item.step == -1 else -item.step
        )
    selecting = {axis: item for axis, item in enumerate(taken) if not _is_whole(item)}
    return to.emit("flip", x=x, axis=flipped) if flipped else x, selecting, flipped


@lowers("getitem")
def _getitem(to: Lowering, x: Value, index: tuple[Any, ...]) -> Any:
    if _has_arrays(index):
        return to.inline(_gathered, x=x, index=index)
    items = _spelled_out(index, x.spec.ndim)
    x, selecting, _ = _forwards(to, x, items)
    if stepped := {axis: item for axis, item in selecting.items() if _step(item) > 1}:
        strides = list(map(_step, stepped.values()))
        x = _write_ranges(to, "strided_slice", x=x, strides=strides, **_ranges(to, stepped))
    if others := {axis: item for axis, item in selecting.items() if axis not in stepped}:
        dropped = [axis for axis, item in others.items() if not isinstance(item, slice)]
        x = _write_slice(to, input=x, decrease_axis=dropped, **_ranges(to, others))
    kept = [item for item in items if item is None or isinstance(item, slice)]
    added = [axis for axis, item in enumerate(kept) if item is None]
    return to.emit("unsqueeze", x=x, axis=added) if added else x


@lowers("setitem")
def _setitem(to: Lowering, x: Value, index: tuple[Any, ...], value: Any) -> Any:
    if _has_arrays(index):
        return to.inline(_scattered, x=x, index=index, value=value)
    items, dtype = _spelled_out(index, x.spec.ndim), x.spec.dtype
    require(not (isinstance(value, Value) and None in items), "None in an index to assign to")
    x, selecting, flipped = _forwards(to, x, items)
    for axis, item in selecting.items():
        if isinstance(item, Value):
            selecting[axis] = to.inline(_from_front, index=item, x=x, axis=axis)
    selecting = selecting or {0: _WHOLE}
    x = to.emit(
        "set_value_with_tensor",
        x=x,
        values=to.tensor(value, dtype),
        steps=list(map(_step, selecting.values())),
        decrease_axes=[axis for axis, item in selecting.items() if not isinstance(item, slice)],
        dtype=dtype,
        **_ranges(to, selecting),
    )
    return to.emit("flip", x=x, axis=flipped) if flipped else x


@decomposes("index_fill")
def _index_fill(x: TensorBase, index: TensorBase, axis: int, value: Any) -> Any:
    return k.setitem(x, (*[_WHOLE] * (axis % x.ndim), index), as_scalar(value))
