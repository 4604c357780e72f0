"""Reshaping, joining, indexing and sorting."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._core import nest
from paddleshim._core.aliases import DTypeLike, IntsLike, ShapeLike, TensorLike
from paddleshim._core.dtype import as_torch
from paddleshim._core.errors import WrongDtypeError
from paddleshim._core.kernel import cast
from paddleshim._core.namespace import export
from paddleshim._core.public import public, without_zero_dim
from paddleshim._core.tensor import TensorBase
from paddleshim._core.versions import release
from paddleshim._kernels import backward_only, pixels
from paddleshim._kernels import shape as shapes
from paddleshim._ops.builders import apply
from paddleshim.static.nn.building import activate
from paddleshim.tensor import array as arrays
from paddleshim.tensor import attribute, conversion, gathering, indexing, manipulation, search


def _number(result: TensorBase, is_scalar: bool) -> TensorLike:
    """A result that has lost its only axis, if `is_scalar`, in the shape that the release gives."""
    if is_scalar and not release.pads_indices:
        return shapes.reshape(result, [])
    return without_zero_dim(result)


def assign(input: TensorLike, output: Any = None) -> TensorLike:
    """A copy of a tensor or an array, left in `output` if that is given."""
    return conversion.assign(input, output)


def shape(input: TensorLike) -> TensorLike:
    """The sizes, as an int32 tensor."""
    return cast(attribute.shape(input), "int32")


def size(input: TensorLike) -> Any:
    """The number of elements."""
    return without_zero_dim(attribute.numel(input))


def rank(input: TensorLike) -> Any:
    """The number of axes."""
    return _number(attribute.rank(input), True)


def array_length(array: Any) -> Any:
    """The number of tensors in an array."""
    return without_zero_dim(arrays.array_length(array))


@public
def reshape(
    x: TensorLike,
    shape: ShapeLike,
    actual_shape: Any = None,
    act: str | None = None,
    inplace: bool = False,
    name: str | None = None,
) -> TensorLike:
    """`x` in another shape, where 0 keeps a size. `actual_shape` wins; `inplace` is a hint."""
    if not isinstance(actual_shape, (TensorBase, type(None))):
        raise TypeError(f"actual_shape must be a Tensor, but received {actual_shape!r}")
    return activate(manipulation.reshape(x, shape if actual_shape is None else actual_shape), act)


@public
def flatten(x: TensorLike, axis: int = 1, name: str | None = None) -> Any:
    """A matrix, whose rows are the axes before `axis`."""
    if not isinstance(x, TensorBase) or not isinstance(axis, int) or not 0 <= axis <= x.ndim:
        raise ValueError(f"flatten() needs a Tensor and an axis from 0 to its rank, not {axis!r}")
    if axis in (0, x.ndim):
        return shapes.reshape(x, [-1, 1] if axis else [1, -1])
    columns = shapes.flatten(x, axis, -1)
    return columns if axis == 1 else shapes.flatten(columns, 0, axis - 1)


@public
def squeeze(input: TensorLike, axes: IntsLike, name: str | None = None) -> Any:
    """Drop these axes of size 1, or all such axes for an empty list."""
    every = isinstance(axes, (list, tuple)) and not axes
    return without_zero_dim(manipulation.squeeze(input, None if every else axes))


@public
def unsqueeze(input: TensorLike, axes: IntsLike, name: str | None = None) -> TensorLike:
    """Insert axes of size 1."""
    return manipulation.unsqueeze(input, axes)


@public
def concat(input: Any, axis: Any = 0, name: str | None = None) -> Any:
    """Join a list or an array of tensors along `axis`."""
    if isinstance(input, TensorBase) and input._spec.array:
        return arrays.tensor_array_to_tensor(input, axis)[0]
    return manipulation.concat(nest.listed(input), axis)


def unstack(x: TensorLike, axis: int = 0, num: int | None = None) -> list[TensorLike]:
    """The slices along `axis`, without that axis."""
    return [_number(piece, x.ndim == 1) for piece in manipulation.unstack(x, axis, num)]


def tensor_array_to_tensor(
    input: TensorLike, axis: int = 1, name: str | None = None, use_stack: bool = False
) -> Any:
    """An array's tensors concatenated or stacked, and how much of `axis` each takes."""
    return arrays.tensor_array_to_tensor(input, axis, use_stack)


@public
def split(input: TensorLike, num_or_sections: Any, dim: Any = -1, name: str | None = None) -> Any:
    """Cut along `dim`, by default the last axis."""
    return manipulation.split(input, num_or_sections, dim)


@public
def expand(x: TensorLike, expand_times: Any, name: str | None = None) -> TensorLike:
    """Repeat `x` so many times along each axis."""
    if isinstance(expand_times, (list, tuple)) and len(expand_times) != x.ndim:
        raise ValueError(f"expand_times must have an item for each of the {x.ndim} axes")
    return manipulation.tile(x, expand_times)


@public
def expand_as(x: TensorLike, target_tensor: Any, name: str | None = None) -> TensorLike:
    """Repeat `x` to fill the shape of `target_tensor`."""
    pairs = list(zip(target_tensor.shape, x.shape, strict=True))
    if any(-1 in pair for pair in pairs):
        return manipulation.tile(x, shapes.shape(target_tensor) // shapes.shape(x))
    if any(wanted % have for wanted, have in pairs):
        raise ValueError(f"copies of {list(x.shape)} do not fill {list(target_tensor.shape)}")
    return manipulation.tile(x, [wanted // have for wanted, have in pairs])


def strided_slice(input: TensorLike, axes: Any, starts: Any, ends: Any, strides: Any) -> TensorLike:
    """`input[start:end:stride]` along each of `axes`. Backwards, -1 ends after index 0."""
    if isinstance(ends, (list, tuple)) and isinstance(strides, (list, tuple)):
        ends = [
            -(2**31) if type(end) is type(step) is int and end == -1 and step < 0 else end
            for end, step in zip(ends, strides, strict=True)
        ]
    return indexing.strided_slice(input, axes, starts, ends, strides)


@public
def pad(x: Any, paddings: Sequence[int], pad_value: Any = 0.0, name: str | None = None) -> Any:
    """Add `paddings[2 * axis]` elements before each axis, and `paddings[2 * axis + 1]` after."""
    return pixels.pad(x, paddings, pad_value)


@public
def pad_constant_like(x: Any, y: Any, pad_value: float = 0.0, name: str | None = None) -> Any:
    """`y`, padded at the end of each axis to the shape of `x`."""
    sizes = [shapes.shape(t) if -1 in t.shape else t.shape for t in (x, y)]
    gaps = [gap for axis in range(x.ndim) for gap in (0, sizes[0][axis] - sizes[1][axis])]
    return pad(y, gaps, pad_value)


@public
def crop(x: TensorLike, shape: Any = None, offsets: Any = None, name: str | None = None) -> Any:
    """The part of `x` from `offsets` on, in `shape` or in that of a tensor."""
    return indexing.crop(
        x, shapes.shape(shape) if isinstance(shape, TensorBase) else shape, offsets
    )


def gather(input: TensorLike, index: TensorLike, overwrite: bool = True) -> Any:
    """The rows at `index`.

    The gradients of a repeated row add up. As Paddle 1.8, with `overwrite` only the last counts.
    """
    rows = gathering.gather(input, index)
    if release.true_row_gradients or not overwrite or rows.stop_gradient:
        return rows
    return backward_only.last_gradient_wins(rows, index)


@public
def gather_nd(input: TensorLike, index: TensorLike, name: str | None = None) -> TensorLike:
    """What lies at each of the coordinates in the last axis of `index`."""
    return gathering.gather_nd(input, index)


@public
def scatter(
    input: TensorLike, index: Any, updates: Any, name: str | None = None, overwrite: bool = True
) -> Any:
    """`input`, with `updates` in the rows at `index`."""
    if release.true_row_gradients or input.stop_gradient:
        return gathering.scatter(input, index, updates, overwrite)
    written = gathering.scatter(input.detach(), index, updates, overwrite)
    return backward_only.sharing_gradient(written, input)


@public
def scatter_nd_add(ref: Any, index: Any, updates: Any, name: str | None = None) -> TensorLike:
    """`ref`, with `updates` added at the coordinates `index`."""
    if ref.dtype != updates.dtype:
        raise WrongDtypeError(f"ref is {ref.dtype}, but updates is {updates.dtype}")
    return gathering.scatter_nd_add(ref, index, updates)


def where(condition: Any) -> Any:
    """The coordinates of the true elements, one a row."""
    return search.nonzero(condition)


def unique_with_counts(x: TensorLike, dtype: DTypeLike = "int32") -> Any:
    """The distinct elements as they first occur, the indices that rebuild `x`, and the counts."""
    if x.ndim != 1:
        raise ValueError(f"expected a vector, but received the shape {list(x.shape)}")
    return apply("unique_with_counts", x=x, dtype=as_torch(dtype))


def unique(x: TensorLike, dtype: DTypeLike = "int32") -> Any:
    """The distinct elements as they first occur, and the indices that rebuild `x`."""
    return unique_with_counts(x, dtype)[:2]


def argmax(x: TensorLike, axis: int = 0) -> Any:
    """The position of the largest element along `axis`."""
    return _number(search.argmax(x, axis), x.ndim == 1)


def argmin(x: TensorLike, axis: int = 0) -> Any:
    """The position of the smallest element along `axis`."""
    return _number(search.argmin(x, axis), x.ndim == 1)


def argsort(input: Any, axis: int = -1, descending: bool = False, name: str | None = None) -> Any:
    """The sorted elements, and where each came from."""
    order = search.argsort(input, axis, descending)
    return gathering.take_along_axis(input, order, axis, broadcast=False), order


@public
def topk(input: TensorLike, k: Any, name: str | None = None) -> Any:
    """The `k` largest elements along the last axis, and their positions."""
    return search.topk(input, k)


export(globals())
