"""Changing shapes and dtypes, joining and splitting."""

from __future__ import annotations

import functools
import inspect
import itertools
from collections.abc import Sequence
from typing import Any

from paddleshim._core import kernel
from paddleshim._core.aliases import DTypeLike, IntLike, IntsLike, TensorLike, TensorOrList
from paddleshim._core.arguments import NotAnIntegerError
from paddleshim._core.call_forms import Arguments, is_size, overloaded, spread
from paddleshim._core.dtype import as_torch
from paddleshim._core.errors import check_choice
from paddleshim._core.integer_gradients import after_cast
from paddleshim._core.namespace import export
from paddleshim._core.public import inplace, method, public
from paddleshim._core.spec import UNKNOWN
from paddleshim._core.tensor import Tensor, TensorBase
from paddleshim._core.versions import release
from paddleshim._kernels import joining
from paddleshim._kernels import shape as shapes
from paddleshim._kernels.array import array_to_tensor
from paddleshim._kernels.axes import AssertedError, positive_axis
from paddleshim.tensor.conversion import to_tensor

# Dtypes and copies


@public(method=True)
def cast(x: TensorLike, dtype: DTypeLike, name: str | None = None) -> TensorLike:
    """A copy of `x` in another dtype. Gradients pass through integers too, truncated."""
    return after_cast(x, kernel.cast(x, dtype))


cast_ = inplace(cast, rebind=True)
clone = public(kernel.assign, name="clone", method=True)


@method
def astype(x: TensorLike, dtype: DTypeLike) -> Any:
    """`x` in this dtype: since Paddle 3, itself if it has that already."""
    same = as_torch(dtype) is x._torch_dtype
    return x if same and release.astype_shares else after_cast(x, kernel.cast(x, dtype))


# Shapes

reshape = spread(1)(public(shapes.reshape, method=True))
reshape_ = inplace(reshape, rebind=True)
_RUN = {"start_dim": "start_axis", "end_dim": "stop_axis"}
flatten = public(shapes.flatten, method=True, aliases=_RUN)
flatten_ = inplace(flatten, rebind=True)
unflatten = public(shapes.unflatten, method=True, aliases={"sizes": "shape"})
unsqueeze = public(shapes.unsqueeze, method=True)
unsqueeze_ = inplace(unsqueeze, rebind=True)


@public(method=True)
def squeeze(x: TensorLike, axis: IntsLike | None = None, name: str | None = None) -> TensorLike:
    """A view without those of the axes, by default all, that have size 1."""
    return shapes.squeeze(x, [] if axis is None else axis)


squeeze_ = inplace(squeeze, rebind=True)


@public(method=True)
def ravel(input: TensorLike) -> TensorLike:
    """The elements along one axis."""
    return shapes.flatten(input)


def _padded(x: Any, new_axes: tuple[list[int], ...]) -> Any:
    """`x` with the new axes that are listed for its rank."""
    x = x if isinstance(x, TensorBase) else to_tensor(x)
    return shapes.unsqueeze(x, new_axes[x.ndim]) if x.ndim < len(new_axes) else x


_TO_1D, _TO_2D, _TO_3D = ([0],), ([0, 1], [0]), ([0, 1, 2], [0, 2], [2])


def _at_least(inputs: Arguments, new_axes: tuple[list[int], ...]) -> Any:
    first = inputs[0] if len(inputs) == 1 else None
    if isinstance(first, (list, tuple)) and first and all(isinstance(x, TensorBase) for x in first):
        inputs = tuple(first)
    results = [_padded(x, new_axes) for x in inputs]
    return results[0] if len(results) == 1 else results


@public(method=True)
def atleast_1d(*inputs: Any, name: str | None = None) -> TensorOrList:
    """Each input with one axis or more."""
    return _at_least(inputs, _TO_1D)


@public(method=True)
def atleast_2d(*inputs: Any, name: str | None = None) -> TensorOrList:
    """Each input with two axes or more."""
    return _at_least(inputs, _TO_2D)


@public(method=True)
def atleast_3d(*inputs: Any, name: str | None = None) -> TensorOrList:
    """Each input with three axes or more."""
    return _at_least(inputs, _TO_3D)


# The order of axes and elements


def _swap(ndim: int, first: int, second: int) -> list[int]:
    perm = list(range(ndim))
    perm[first], perm[second] = perm[second], perm[first]
    return perm


def _two_axes(args: Arguments, kwargs: dict[str, Any]) -> Arguments:
    """`transpose(x, dim0, dim1)` exchanges two axes."""
    named = [kwargs.pop(key) for key in ("dim0", "axis0", "dim1", "axis1") if key in kwargs]
    axes = [*filter(is_size, args[1:]), *named]
    if len(axes) != 2:
        return args
    x = args[0] if args else kwargs.pop("x" if "x" in kwargs else "input")
    return x, _swap(x.ndim, *axes)


transpose = overloaded(_two_axes)(public(shapes.transpose, method=True))
transpose_ = inplace(transpose, rebind=True)
swapaxes = overloaded(_two_axes)(public(shapes.transpose, name="swapaxes", method=True))
swapdims = overloaded(_two_axes)(public(shapes.transpose, name="swapdims", method=True))


@spread(1)
@public(method=True)
def permute(input: TensorLike, dims: IntsLike) -> TensorLike:
    """A view with the axes in the order `dims`."""
    return shapes.transpose(input, dims)


@public(method=True)
def moveaxis(x: TensorLike, source: Any, destination: Any, name: str | None = None) -> TensorLike:
    """A view with the `source` axes at `destination`, and the others in their old order."""
    sources, places = (
        list(axes) if not is_size(axes) else [axes] for axes in (source, destination)
    )
    if not all(is_size(axis) and -x.ndim <= axis < x.ndim for axis in sources + places):
        raise AssertedError(f"{source} and {destination} must be axes in [{-x.ndim}, {x.ndim})")
    sources, places = ([positive_axis(axis, x.ndim) for axis in axes] for axes in (sources, places))
    if not len(set(sources)) == len(set(places)) == len(sources) == len(places):
        raise AssertedError(f"{source} and {destination} must list equally many distinct axes")
    perm = [axis for axis in range(x.ndim) if axis not in sources]
    for place, axis in sorted(zip(places, sources, strict=True)):
        perm.insert(place, axis)
    return shapes.transpose(x, perm)


flip = public(shapes.flip, method=True, aliases={"dims": "axis"})
reverse = public(shapes.flip, name="reverse", method=True)
roll = public(shapes.roll, method=True, aliases={"dims": "axis"})


@public(method=True, aliases={"dims": "axes"})
def rot90(x: TensorLike, k: int = 1, axes: Any = [0, 1], name: str | None = None) -> Any:  # noqa: B006
    """`x` turned by `k` right angles, from the first of two axes towards the second."""
    plane = [positive_axis(axis, x.ndim) for axis in axes]
    if len(plane) != 2 or plane[0] == plane[1]:
        raise ValueError(f"rot90 needs two different axes, but received {axes}")
    if k % 4 == 0:
        return kernel.share_data(x)
    flipped = shapes.flip(x, (plane[1], plane, plane[0])[k % 4 - 1])
    return shapes.transpose(flipped, _swap(x.ndim, *plane)) if k % 2 else flipped


# Repeating


def _truncated(size: Any) -> Any:
    is_float = isinstance(size, TensorBase) and size._spec.dtype.is_floating_point
    return kernel.cast(size, "int64") if is_float else size


def _taking_float_sizes(repeat: kernel.Function) -> kernel.Function:
    """A kernel whose list of sizes may hold tensors of floats, such as `h / 2`, as in Paddle."""

    @functools.wraps(repeat)
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return repeat(*args, **kwargs)
        except NotAnIntegerError:
            given = inspect.signature(repeat).bind(*args, **kwargs).args
            if not isinstance(given[1], (list, tuple)):
                raise
        return repeat(given[0], list(map(_truncated, given[1])))

    return call


_expand, _tile = _taking_float_sizes(shapes.expand), _taking_float_sizes(shapes.tile)
expand = spread(1)(public(_expand, method=True, aliases={"size": "shape"}))
broadcast_to = public(_expand, name="broadcast_to", method=True, aliases={"size": "shape"})
expand_as = public(shapes.expand_as, method=True)
broadcast_tensors = public(joining.broadcast_tensors, method=True)
tile = spread(1)(public(_tile, method=True, aliases={"dims": "repeat_times"}))


@spread(1)
@public(method=True)
def repeat(input: TensorLike, repeats: IntsLike) -> TensorLike:
    """Copies of `input` side by side, so many along each axis."""
    return shapes.tile(input, repeats)


def meshgrid(*args: Any, name: str | None = None, indexing: str | None = None) -> Any:
    """The coordinates of each point of the grid over vectors, given singly or as a list."""
    check_choice("indexing", indexing, (None, "ij", "xy"))
    vectors = args[0] if len(args) == 1 and isinstance(args[0], (list, tuple)) else args
    return joining.meshgrid(vectors, indexing or "ij")


# Joining

_PARTS = {"tensors": "x"}


def _is_array(x: Any) -> bool:
    return isinstance(x, TensorBase) and x._spec.array


@public(method=True, out=True, aliases=_PARTS)
def concat(x: Sequence[TensorLike], axis: IntLike = 0, name: str | None = None) -> TensorLike:
    """Join a list of tensors, or a tensor array, along an axis that they have."""
    if isinstance(x, TensorBase) and not isinstance(x, Tensor):
        return array_to_tensor(x, axis, False)[0] if _is_array(x) else joining.concat([x], axis)
    return joining.concat(x, axis)


cat = concatenate = concat


@public(method=True, out=True, aliases=_PARTS)
def stack(x: Sequence[TensorLike], axis: int = 0, name: str | None = None) -> TensorLike:
    """Join a list of tensors, or a tensor array, along a new axis."""
    return array_to_tensor(x, axis, True)[0] if _is_array(x) else joining.stack(x, axis)


block_diag = public(joining.block_diag, method=True)


@public(aliases=_PARTS)
def hstack(x: Sequence[TensorLike], name: str | None = None) -> TensorLike:
    """Join vectors end to end, and other tensors along axis 1."""
    parts = [_padded(part, _TO_1D) for part in x]
    return joining.concat(parts, 0 if parts and parts[0].ndim == 1 else 1)


@public(aliases=_PARTS)
def vstack(x: Sequence[TensorLike], name: str | None = None) -> TensorLike:
    """Join along axis 0, with vectors as rows."""
    return joining.concat([_padded(part, _TO_2D) for part in x], 0)


row_stack = vstack


@public(aliases=_PARTS)
def dstack(x: Sequence[TensorLike], name: str | None = None) -> TensorLike:
    """Join along axis 2."""
    return joining.concat([_padded(part, _TO_3D) for part in x], 2)


@public(aliases=_PARTS)
def column_stack(x: Sequence[TensorLike], name: str | None = None) -> TensorLike:
    """Join along axis 1, with vectors as columns."""
    return joining.concat([_padded(part, ([0, 1], [1])) for part in x], 1)


# Splitting


@method
def split(x: Any, num_or_sections: Any, axis: Any = 0, name: str | None = None) -> Any:
    """Copies of so many equal parts, or of parts with these sizes, one of which may be -1.

    It takes none of torch's keywords: there a number is the size of each part, not their count.
    """
    return joining.split(x, num_or_sections, axis)


unbind = public(joining.unbind, method=True)
unstack = public(joining.unstack, method=True)
tensor_split = public(
    joining.tensor_split,
    method=True,
    aliases=dict.fromkeys(("indices_or_sections", "indices", "sections"), "num_or_indices"),
)


@public(method=True)
def chunk(x: Any, chunks: int, axis: Any = 0, name: str | None = None) -> Sequence[TensorLike]:
    """Copies of so many equal parts."""
    return joining.split(x, chunks, axis)


@method
def split_with_sizes(x: TensorLike, split_sizes: Sequence[int], dim: int = 0) -> list[Any]:
    """Views of parts with these sizes."""
    size = x.shape[positive_axis(dim, x.ndim)]
    if min(split_sizes) < 0 or size not in (UNKNOWN, sum(split_sizes)):
        raise ValueError(f"the sizes {split_sizes} must add up to {size}, and none be negative")
    return joining.tensor_split(x, list(itertools.accumulate(split_sizes))[:-1], dim)


def _split_along(x: Any, num_or_indices: Any, axis: int, least: int) -> Any:
    if x.ndim < least:
        raise ValueError(f"the tensor needs at least {least} axes, but has {x.ndim}")
    return joining.tensor_split(x, num_or_indices, axis)


@public(method=True)
def hsplit(x: TensorLike, num_or_indices: Any, name: str | None = None) -> Sequence[TensorLike]:
    """`tensor_split` along axis 1, or along a vector."""
    return _split_along(x, num_or_indices, 1 if x.ndim > 1 else 0, least=1)


@public(method=True)
def vsplit(x: TensorLike, num_or_indices: Any, name: str | None = None) -> Sequence[TensorLike]:
    """`tensor_split` along axis 0."""
    return _split_along(x, num_or_indices, 0, least=2)


@public(method=True)
def dsplit(x: TensorLike, num_or_indices: Any, name: str | None = None) -> Sequence[TensorLike]:
    """`tensor_split` along axis 2."""
    return _split_along(x, num_or_indices, 2, least=3)


# Other views of the same memory

as_complex = public(shapes.as_complex, method=True)
as_real = public(shapes.as_real, method=True)
as_strided = public(shapes.as_strided, method=True)
unfold = public(shapes.tensor_unfold, name="unfold", method=True, aliases={"dimension": "axis"})


@public(method=True)
def view_as_complex(input: TensorLike) -> TensorLike:
    """Complex numbers from pairs along the last axis."""
    return shapes.as_complex(input)


@public(method=True)
def view_as_real(input: TensorLike) -> TensorLike:
    """A view of complex numbers as pairs along a new last axis."""
    return shapes.as_real(input)


@spread(1)
@public(method=True, aliases=dict.fromkeys(("size", "dtype"), "shape_or_dtype"))
def view(x: TensorLike, shape_or_dtype: Any, name: str | None = None) -> TensorLike:
    """The same memory in another shape, or as another dtype."""
    if isinstance(shape_or_dtype, (list, tuple, TensorBase)):
        return shapes.view_shape(x, shape_or_dtype)
    return shapes.view_dtype(x, shape_or_dtype)


@public(method=True)
def view_as(x: TensorLike, other: TensorLike, name: str | None = None) -> TensorLike:
    """The same memory in the shape of `other`."""
    return shapes.view_shape(x, shapes.shape(other))


export(globals())
