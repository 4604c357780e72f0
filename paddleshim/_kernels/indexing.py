"""Reading and writing parts of a tensor by subscript.

An index is a tuple of integers, bools, slices, None, Ellipsis and tensors. As in torch, and unlike
numpy, integers are applied before the index tensors decide where their axes go.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from paddleshim._core.arguments import Int, Ints, Operand, Tree, read_number
from paddleshim._core.dtype import dtype_name
from paddleshim._core.kernel import kernel
from paddleshim._core.spec import UNKNOWN, Spec, broadcast
from paddleshim._core.versions import release
from paddleshim._kernels.axes import listed, positive_axis, viewable
from paddleshim._kernels.creation import representable

_WHOLE = slice(None)
_INDEX_DTYPES = (torch.int64, torch.int32, torch.bool)
_UNKNOWN_BOUND = Spec((), torch.int64)


def _axes_used(item: Any) -> int:
    if isinstance(item, (torch.Tensor, Spec)):
        if item.dtype not in _INDEX_DTYPES:
            raise ValueError(
                "(InvalidArgument) an index tensor must hold int32, int64 or bool, "
                f"not {dtype_name(item.dtype)}"
            )
        return item.ndim if item.dtype is torch.bool else 1
    return 0 if item is None or item is ... or isinstance(item, bool) else 1


def _by_axis(index: Sequence[Any], ndim: int) -> list[tuple[int, Any]]:
    """Each item with the first axis that it applies to, and whole slices for the other axes."""
    counts = [_axes_used(item) for item in index]
    spare = ndim - sum(counts)
    if spare < 0:
        raise IndexError(f"too many indices for a tensor of {ndim} axes")
    if sum(item is ... for item in index) > 1:
        raise ValueError("(InvalidArgument) an index can have only one ellipsis")
    items, axis = [], 0
    for item, count in zip((*index, ...), (*counts, 0), strict=True):
        if item is ...:
            items += [(axis + offset, _WHOLE) for offset in range(spare)]
            count, spare = spare, 0
        else:
            items.append((axis, item))
        axis += count
    return items


def _forwards(x: torch.Tensor, index: Sequence[Any]) -> tuple[torch.Tensor, Any, list[int]]:
    """Torch has no negative steps: a view of `x`, the index into it, and the axes to flip first."""
    items, backwards = [], []
    for axis, item in _by_axis(index, x.ndim):
        if type(item) is slice and item is not _WHOLE:
            item = slice(*map(read_number, (item.start, item.stop, item.step)))
            if item.step is not None and item.step < 0:
                chosen = range(x.shape[axis])[item][::-1]
                ascending = slice(chosen.start, chosen.stop, chosen.step) if chosen else slice(0)
                x = x[(*[_WHOLE] * axis, ascending)]
                backwards.append(axis)
                item = _WHOLE
        items.append(item)
    return x, tuple(items), backwards


def reversed_part(x: torch.Tensor, index: Sequence[Any]) -> tuple[torch.Tensor, list[int]]:
    """For an index without arrays: the view whose flip is `x[index]`, and the axes to flip."""
    x, forwards, backwards = _forwards(x.detach(), index)
    kept = [
        None if item is None else axis
        for axis, item in _by_axis(forwards, x.ndim)
        if item is None or type(item) is slice
    ]
    return x[forwards], [kept.index(axis) for axis in backwards]


def read(x: torch.Tensor, index: Sequence[Any]) -> torch.Tensor:
    """`x[index]`: a view, unless the index has arrays or negative steps."""
    x, index, backwards = _forwards(viewable(x), index)
    return (x.flip(backwards) if backwards else x)[index]


def assignable(x: torch.Tensor, value: Any) -> Any:
    """A tensor or number in the dtype of `x`. A tensor is copied, since it may overlap `x`."""
    if isinstance(value, torch.Tensor):
        return value.to(x.device, x.dtype, copy=True)
    return representable(value, x.dtype)


def _may_repeat(index: Sequence[Any]) -> bool:
    arrays = (item for item in index if isinstance(item, torch.Tensor))
    return any(array.dtype is not torch.bool and array.numel() > 1 for array in arrays)


def _firsts(x: torch.Tensor, index: Sequence[Any]) -> torch.Tensor:
    """For each element of `x[index]`, whether it is the first to come from its place in `x`."""
    everywhere = torch.arange(x.numel(), device=x.device)
    places = everywhere.view(x.shape)[index]
    order = torch.arange(places.numel(), device=x.device)
    first = everywhere.scatter_reduce(0, places.flatten(), order, "amin", include_self=False)
    return first[places] == order.view(places.shape)


def write(x: torch.Tensor, index: Sequence[Any], value: Any) -> torch.Tensor:
    """`x[index] = value`, in place. Returns `x`.

    Of the values for one place, Paddle 3 gives a gradient to the first alone.
    """
    value = assignable(x, value)
    target, index, backwards = _forwards(x, index)
    if release.writes_once and getattr(value, "requires_grad", False) and _may_repeat(index):
        value = torch.where(_firsts(target, index), value, value.detach())
    if backwards:
        flipped = target.flip(backwards)
        flipped[index] = value
        target.copy_(flipped.flip(backwards))
    else:
        target[index] = value
    return x


def untouched(x: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    """A copy of `x`, where there is nothing to write, with a gradient of zeros for `values`."""
    return x + values.reshape(-1)[:0].sum(dtype=x.dtype)


def _slice_size(item: slice, size: int) -> int:
    bounds = [item.start, item.stop, item.step]
    for position, bound in enumerate(bounds):
        if isinstance(bound, Spec):
            if bound.values is None or bound.values[0] is None:
                return UNKNOWN
            bounds[position] = bound.values[0]
    return size if size == UNKNOWN else len(range(size)[slice(*bounds)])


def _getitem_spec(x: Spec, index: Sequence[Any]) -> Spec:
    shape: list[int] = []
    arrays: list[tuple[int, ...]] = []
    places = set()  # how many axes of the result come before each array
    for axis, item in _by_axis(index, x.ndim):
        if item is None:
            shape.append(1)
        elif isinstance(item, slice):
            shape.append(_slice_size(item, x.shape[axis]))
        elif isinstance(item, bool):
            arrays.append((int(item),))
            places.add(len(shape))
        elif isinstance(item, int):
            size = x.shape[axis]
            if size != UNKNOWN and not -size <= item < size:
                raise IndexError(f"index {item} is out of bounds for axis {axis} of size {size}")
        elif item.dtype is torch.bool:
            if not item.admits(x.shape[axis : axis + item.ndim]):
                raise IndexError(f"a mask of shape {list(item.shape)} does not fit at axis {axis}")
            arrays.append((UNKNOWN,))
            places.add(len(shape))
        elif item.ndim:
            arrays.append(item.shape)
            places.add(len(shape))
    place = places.pop() if len(places) == 1 else 0
    return x.with_shape([*shape[:place], *broadcast(*arrays), *shape[place:]])


@kernel(
    infer=_getitem_spec,
    moves=True,
    stands_for="slice strided_slice",
    shards="getitem",
    primitive="slice_select_p",
)
def getitem(x: torch.Tensor, index: Tree) -> torch.Tensor:
    """`x[index]`."""
    return read(x, index)


def _setitem_spec(x: Spec, index: Sequence[Any], value: Any) -> Spec:
    target = _getitem_spec(x, index)
    if isinstance(value, Spec):
        broadcast(target.shape, value.shape)
    return x.bare()


@kernel(
    infer=_setitem_spec, moves=True, amp_casts=0, stands_for="set_value", primitive="slice_assign_p"
)
def setitem(x: torch.Tensor, index: Tree, value: Operand) -> torch.Tensor:
    """A copy of `x` after `x[index] = value`."""
    return write(x.clone(memory_format=torch.contiguous_format), index, value)


def ranges(ndim: int, axes: Any, starts: Any, ends: Any, strides: Any = None) -> list[slice]:
    """The index for ranges along some axes."""
    axes, starts, ends = listed(axes), listed(starts), listed(ends)
    strides = [1] * len(axes) if strides is None else listed(strides)
    if not len(axes) == len(starts) == len(ends) == len(strides):
        raise ValueError("(InvalidArgument) each axis needs one start, one end and one stride")
    index = [_WHOLE] * ndim
    for axis, *bounds in zip(axes, starts, ends, strides, strict=True):
        known = [_UNKNOWN_BOUND if bound is None else bound for bound in bounds]
        index[positive_axis(axis, ndim)] = slice(*known)
    return index


def _ranges_spec(x: Spec, *bounds: Any) -> Spec:
    return _getitem_spec(x, ranges(x.ndim, *bounds))


@kernel(name="slice", infer=_ranges_spec, moves=True, view=True, primitive="slice_select_p")
def slice_(input: torch.Tensor, axes: Ints, starts: Ints, ends: Ints) -> torch.Tensor:
    """A view of the range from each start to each end along the axes."""
    return viewable(input)[tuple(ranges(input.ndim, axes, starts, ends))]


@kernel(infer=_ranges_spec, moves=True)
def strided_slice(
    x: torch.Tensor, axes: Ints, starts: Ints, ends: Ints, strides: Ints
) -> torch.Tensor:
    """The elements from each start to each end along the axes, in steps."""
    return read(x, ranges(x.ndim, axes, starts, ends, strides))


@kernel(infer=lambda x, *_: x.bare())
def slice_scatter(
    x: torch.Tensor, value: torch.Tensor, axes: Ints, starts: Ints, ends: Ints, strides: Ints
) -> torch.Tensor:
    """A copy of `x` with `value` in place of a strided slice."""
    if not x.numel():
        return untouched(x, value)
    index = ranges(x.ndim, axes, starts, ends, strides)
    return write(x.clone(memory_format=torch.contiguous_format), index, value)


def _crop_sizes(x: Any, shape: Any, offsets: Any) -> list[Any]:
    if not len(shape) == len(offsets) == x.ndim:
        raise ValueError(f"(InvalidArgument) shape and offsets need {x.ndim} elements each")
    result = []
    for whole, size, offset in zip(x.shape, shape, offsets, strict=True):
        room = None if whole == UNKNOWN or offset is None else whole - offset
        if (offset or 0) < 0 or (size or 0) < -1 or (room is not None and (size or 0) > room):
            raise ValueError(f"(InvalidArgument) {shape} at {offsets} is outside {list(x.shape)}")
        result.append(room if size == -1 else size)
    return result


@kernel(infer=lambda x, shape, offsets: x.with_shape(_crop_sizes(x, shape, offsets)))
def crop(x: torch.Tensor, shape: Ints, offsets: Ints) -> torch.Tensor:
    """A copy of the box of this shape at these offsets. A size of -1 reaches to the end."""
    for axis, size in enumerate(_crop_sizes(x, shape, offsets)):
        x = x.narrow(axis, offsets[axis], size)
    return x.clone(memory_format=torch.contiguous_format)


def _narrow_spec(x: Spec, dim: int, start: int | None, length: int | None) -> Spec:
    dim = positive_axis(dim, x.ndim)
    return x.with_shape([*x.shape[:dim], length, *x.shape[dim + 1 :]])


@kernel(infer=_narrow_spec, moves=True, view=True)
def narrow(x: torch.Tensor, dim: int, start: Int, length: Int) -> torch.Tensor:
    """A view of `length` elements along `dim`, from `start`."""
    return viewable(x).narrow(dim, start, length)
