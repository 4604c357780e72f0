"""Operators that read or change a tensor's shape."""

from __future__ import annotations

import math
from typing import Any

import torch

from paddleshim._core.arguments import DType, Int, Ints
from paddleshim._core.kernel import kernel
from paddleshim._core.mode import mode
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._kernels.axes import listed, positive_axis, sizes, unknown, viewable


def _shape_spec(x: Spec) -> Spec:
    return Spec((x.ndim,), torch.int64, tuple(None if n == UNKNOWN else n for n in x.shape))


@kernel(infer=_shape_spec, measures=True)
def shape(x: torch.Tensor) -> torch.Tensor:
    """The sizes of `x`, as a tensor. As in Paddle, it is on the CPU."""
    return torch.tensor(x.shape, dtype=torch.int64, device="cpu")


def _numel_spec(x: Spec) -> Spec:
    return Spec((), torch.int64, (None if UNKNOWN in x.shape else math.prod(x.shape),))


@kernel(infer=_numel_spec, measures=True)
def numel(x: torch.Tensor) -> torch.Tensor:
    """The number of elements, as a tensor."""
    return torch.tensor(x.numel(), dtype=torch.int64, device=mode.device or x.device)


def _copy_zeros(shape: list[int], old: tuple[int, ...]) -> list[int]:
    """A 0 copies the size of that axis, except that an empty tensor takes it literally."""
    if 0 in old:
        if -1 not in shape or shape.count(0) != old.count(0) or None in shape or UNKNOWN in old:
            return shape
        # The zeros cancel, and the other sizes decide.
        rest, odd = divmod(math.prod(filter(None, old)), -math.prod(filter(None, shape)))
        if odd:
            raise ValueError(f"(InvalidArgument) cannot reshape {list(old)} to {shape}")
        return [rest if size == -1 else size for size in shape]
    if 0 in shape[len(old) :]:
        raise ValueError(f"(InvalidArgument) a 0 in {shape} has no axis of {list(old)} to copy")
    return [old[axis] if size == 0 else size for axis, size in enumerate(shape)]


def _reshape_spec(x: Spec, shape: list[int]) -> Spec:
    shape = listed(shape)
    if shape.count(-1) > 1 or any(size is not None and size < -1 for size in shape):
        raise ValueError(f"(InvalidArgument) only one size of {shape} may be -1, and none less")
    target = x.with_shape(_copy_zeros(shape, x.shape))
    # Axes that are copied cancel, known or not.
    copied = {axis for axis, size in enumerate(shape) if size == 0 and 0 not in x.shape}
    have = [size for axis, size in enumerate(x.shape) if axis not in copied]
    want = [size for axis, size in enumerate(shape) if axis not in copied]
    if UNKNOWN in have or None in want or (0 in have and 0 in want):
        return target
    try:
        found = iter(torch.empty(math.prod(have), device="meta").view(want).shape)
    except RuntimeError:
        raise ValueError(f"(InvalidArgument) cannot reshape {list(x.shape)} to {shape}") from None
    return x.with_shape(
        [n if axis in copied else next(found) for axis, n in enumerate(target.shape)]
    )


@kernel(infer=_reshape_spec, moves=True, view=True, shards="reshape", primitive="reshape_p")
def reshape(x: torch.Tensor, shape: Ints) -> torch.Tensor:
    """The same elements in another shape, sharing memory where possible. 0 copies a size."""
    if type(shape) is int:
        shape = [shape]
    if 0 in shape:
        shape = _copy_zeros(shape, x.shape)
    return torch.reshape(viewable(x) if x.requires_grad else x, shape)


def _flatten_spec(x: Spec, start_axis: int, stop_axis: int) -> Spec:
    shape = x.shape or (1,)
    start, stop = positive_axis(start_axis, len(shape)), positive_axis(stop_axis, len(shape)) + 1
    if start >= stop:
        raise ValueError(f"start_axis {start_axis} cannot come after stop_axis {stop_axis}")
    merged = UNKNOWN if UNKNOWN in shape[start:stop] else math.prod(shape[start:stop])
    return x.with_shape([*shape[:start], merged, *shape[stop:]])


@kernel(infer=_flatten_spec, moves=True, view=True, shards="reshape")
def flatten(x: torch.Tensor, start_axis: int = 0, stop_axis: int = -1) -> torch.Tensor:
    """Merge a run of axes into one, sharing memory where possible."""
    x = viewable(x)
    flat = torch.flatten(x, start_axis, stop_axis)
    return x.view_as(x) if flat is x else flat


def _unflatten_spec(x: Spec, axis: int, shape: Any) -> Spec:
    axis = positive_axis(axis, x.ndim)
    inner = _reshape_spec(x.with_shape([x.shape[axis]]), shape)
    return x.with_shape([*x.shape[:axis], *inner.shape, *x.shape[axis + 1 :]])


@kernel(infer=_unflatten_spec, moves=True, view=True)
def unflatten(x: torch.Tensor, axis: int, shape: Ints) -> torch.Tensor:
    """A view with one axis divided into several."""
    return viewable(x).unflatten(axis, listed(shape))


def _squeeze_spec(x: Spec, axis: Any) -> Spec:
    if not axis:
        return x.with_shape([size for size in x.shape if size != 1])
    if None in axis:
        return unknown(x.ndim - len(axis), x.dtype)
    # An unknown size that is asked for by name is taken to be 1.
    axes = {positive_axis(item, x.ndim or 1) for item in axis}
    return x.with_shape([n for i, n in enumerate(x.shape) if i not in axes or abs(n) != 1])


@kernel(
    infer=lambda x, axis: _squeeze_spec(x, listed(axis)), moves=True, view=True, shards="reshape"
)
def squeeze(x: torch.Tensor, axis: Ints) -> torch.Tensor:
    """A view without those of the axes that have size 1. An empty list names them all."""
    x = viewable(x)
    if type(axis) is int:
        return x.squeeze(axis)
    if not axis:
        return x.squeeze()
    if min(axis) < 0:
        axis = [positive_axis(item, x.ndim or 1) for item in axis]
    return x.squeeze(*set(axis))


def _unsqueeze_spec(x: Spec, axis: Any) -> Spec:
    axes, shape = listed(axis), list(x.shape)
    if None in axes:
        return unknown(x.ndim + len(axes), x.dtype)
    for item in axes:
        shape.insert(positive_axis(item, len(shape) + 1), 1)
    return x.with_shape(shape)


@kernel(infer=_unsqueeze_spec, moves=True, view=True, shards="reshape")
def unsqueeze(x: torch.Tensor, axis: Ints) -> torch.Tensor:
    """A view with axes of size 1 inserted, one after the other."""
    x = viewable(x)
    if type(axis) is int:
        return x.unsqueeze(axis)
    for item in axis:
        x = x.unsqueeze(item)
    return x if axis else x.view_as(x)


def _transpose_spec(x: Spec, perm: Any) -> Spec:
    axes = [positive_axis(axis, x.ndim) for axis in listed(perm)]
    if sorted(axes) != list(range(x.ndim)):
        raise ValueError(f"(InvalidArgument) {perm} is not a permutation of {x.ndim} axes")
    return x.with_shape([x.shape[axis] for axis in axes])


@kernel(
    infer=_transpose_spec,
    moves=True,
    view=True,
    shards="transpose",
    primitive="transpose_p",
    lod="none",
)
def transpose(x: torch.Tensor, perm: Ints) -> torch.Tensor:
    """A view with the axes in the order `perm`. In eager mode it may name only the leading ones."""
    if len(perm) < x.ndim:
        perm = [*perm, *range(len(perm), x.ndim)]
    return torch.permute(viewable(x), perm)


def _expand_spec(x: Spec, shape: Any) -> Spec:
    shape = listed(shape)
    added = len(shape) - x.ndim
    problem = ValueError(f"(InvalidArgument) cannot expand {list(x.shape)} to {shape}")
    if added < 0 or -1 in shape[:added]:
        raise problem
    result = shape[:added]
    for old, new in zip(x.shape, shape[added:], strict=True):
        if new not in (-1, None, old) and old not in (1, UNKNOWN):
            raise problem
        result.append(old if new == -1 or old not in (1, UNKNOWN) else new)
    return x.with_shape(result)


@kernel(infer=_expand_spec, moves=True, primitive="broadcast_p")
def expand(x: torch.Tensor, shape: Ints) -> torch.Tensor:
    """A copy broadcast to `shape`. -1 keeps a size."""
    return x.expand(shape).clone(memory_format=torch.contiguous_format)


@kernel(
    infer=lambda x, y: _expand_spec(x, [None if n == UNKNOWN else n for n in y.shape]),
    integer_gradient=True,
)
def expand_as(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """A copy broadcast to the shape of `y`."""
    return x.expand(y.shape).clone(memory_format=torch.contiguous_format)


def _tile_spec(x: Spec, repeat_times: Any) -> Spec:
    repeats = sizes(repeat_times)
    shape = [1] * (len(repeats) - x.ndim) + list(x.shape)
    repeats = [1] * (x.ndim - len(repeats)) + repeats
    pairs = zip(shape, repeats, strict=True)
    return x.with_shape([None if n == UNKNOWN or k is None else n * k for n, k in pairs])


@kernel(infer=_tile_spec, moves=True)
def tile(x: torch.Tensor, repeat_times: Ints) -> torch.Tensor:
    """Copies of `x` side by side, so many along each of the last axes."""
    times, shape = sizes(repeat_times), []
    if not len(times) == x.ndim > 0:
        return x.tile(times)
    for count, size in zip(times, x.shape, strict=True):
        if count != 1 and size != 1:
            return x.tile(times)
        shape.append(count * size)
    # Only axes of size 1 repeat, as in grouped attention. Torch's `tile` is slow to start.
    return x.expand(*shape).clone(memory_format=torch.contiguous_format)


@kernel(moves=True)
def flip(x: torch.Tensor, axis: Ints) -> torch.Tensor:
    """A copy with the elements reversed along the axes."""
    return x.flip(listed(axis))


@kernel(infer=lambda x, *_: x.bare(), moves=True)
def roll(x: torch.Tensor, shifts: Ints, axis: Ints = None) -> torch.Tensor:
    """A copy shifted cyclically along the axes, or along the flattened elements."""
    return x.roll(listed(shifts), [] if axis is None else listed(axis))


# Other views of the same memory


@kernel(view=True)
def as_complex(x: torch.Tensor) -> torch.Tensor:
    """Complex numbers from pairs along the last axis, sharing memory where possible."""
    if x.storage_offset() % 2 or x.stride()[-1:] != (1,) or any(n % 2 for n in x.stride()[:-1]):
        x = x.clone(memory_format=torch.contiguous_format)
    return torch.view_as_complex(viewable(x))


@kernel(view=True)
def as_real(x: torch.Tensor) -> torch.Tensor:
    """A view of complex numbers as pairs along a new last axis."""
    return torch.view_as_real(viewable(x).resolve_conj())


@kernel(infer=_reshape_spec, view=True)
def view_shape(x: torch.Tensor, dims: Ints) -> torch.Tensor:
    """A view in another shape. It is refused where that would need a copy."""
    return viewable(x).view(_copy_zeros(listed(dims), x.shape))


@kernel(view=True)
def view_dtype(x: torch.Tensor, dtype: DType) -> torch.Tensor:
    """A view of the same bits as another dtype."""
    return viewable(x).view_as(x) if dtype is x.dtype else x.view(dtype)


@kernel(view=True, integer_gradient=True)
def as_strided(x: torch.Tensor, shape: Ints, stride: Ints, offset: Int = 0) -> torch.Tensor:
    """A view with these strides, in elements, from `offset` bytes into the memory of `x`."""
    if offset % x.itemsize:
        raise ValueError(f"the offset is in bytes, and must be a multiple of {x.itemsize}")
    stride = [*stride, *[0] * (len(shape) - len(stride))]  # Paddle repeats along the other axes
    return viewable(x).as_strided(shape, stride, offset // x.itemsize)


@kernel(view=True, integer_gradient=True)
def tensor_unfold(x: torch.Tensor, axis: int, size: int, step: int) -> torch.Tensor:
    """A view of the windows along `axis`, with their elements along a new last axis."""
    return viewable(x).unfold(axis, size, step)
