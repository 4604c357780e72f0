"""`x[index]` and `x[index] = value`, and the functions that take slices."""

from __future__ import annotations

import builtins
import contextlib
import operator
from collections.abc import Sequence
from types import EllipsisType
from typing import Any

import numpy as np
import torch

from paddleshim._core.aliases import IntLike, IntsLike, TensorLike
from paddleshim._core.arguments import NORMALISERS, NUMBERS, Kind, read_ints, unwrap_tree
from paddleshim._core.errors import ShapeMismatchError
from paddleshim._core.kernel import KERNELS, assign
from paddleshim._core.mode import mode as _mode
from paddleshim._core.namespace import export
from paddleshim._core.public import method, public, without_zero_dim
from paddleshim._core.reversed_views import ReversedView, as_view, part_of
from paddleshim._core.spec import Spec
from paddleshim._core.tensor import Tensor, TensorBase, wrap
from paddleshim._core.versions import ZERO_DIM_HINT, release
from paddleshim._kernels import indexing
from paddleshim._kernels.axes import positive_axis, viewable
from paddleshim._kernels.higher_order import just_runs
from paddleshim.tensor.conversion import _from_any

_BASIC = frozenset({int, builtins.slice, type(None), EllipsisType})


def _bound(bound: Any) -> Any:
    return bound if bound is None or isinstance(bound, TensorBase) else operator.index(bound)


def _item(item: Any) -> Any:
    if item is None or item is ... or isinstance(item, (int, TensorBase)):
        return item
    if isinstance(item, builtins.slice):
        return builtins.slice(_bound(item.start), _bound(item.stop), _bound(item.step))
    if isinstance(item, (np.generic, np.ndarray)) and item.ndim == 0 and item.dtype.kind in "biu":
        return item.item()
    if isinstance(item, np.ndarray):
        return _from_any(item, torch.int64 if item.dtype.kind in "iu" else None)
    if isinstance(item, (list, tuple, range)):
        return _from_any(item, None if item else torch.int64)
    raise ValueError(
        "(InvalidArgument) an index is made of integers, slices, None, Ellipsis, lists, arrays "
        f"and tensors, but received {item!r}"
    )


def _canonical(index: Any) -> tuple[Any, ...]:
    return tuple(map(_item, index)) if isinstance(index, tuple) else (_item(index),)


def _value(value: Any, x: TensorBase) -> Any:
    if type(value) in NUMBERS or isinstance(value, TensorBase):
        return value
    return _from_any(value, x._spec.dtype)


def _as_integer(item: Any) -> Any:
    scalar = isinstance(item, torch.Tensor) and item.ndim == 0 and item.dtype is not torch.bool
    return int(item) if scalar else item


def _shared(result: Any, x: Any, index: Sequence[Any]) -> Any:
    """`result`, which is `x[index]`: a view of `x` even if the index has negative steps."""
    steps = (item.step for item in index if type(item) is builtins.slice and item.step is not None)
    if type(result) is not Tensor or not release.slices_share or all(step > 0 for step in steps):
        return result
    copy, index = result._t, [_as_integer(item) for item in unwrap_tree(index)]
    if not (_BASIC.issuperset(map(type, index)) and just_runs(copy)) or copy.is_inference():
        return result
    if copy.storage_offset() or not copy.is_contiguous():
        result = wrap(copy.clone(memory_format=torch.contiguous_format))
    return as_view(result, x, *indexing.reversed_part(x._t, index))


@method
def __getitem__(x: TensorBase, index: Any) -> Any:
    if not isinstance(x, Tensor) and x._spec.array:
        return KERNELS["array_read"].dispatch((x, index))
    if type(index) is int and x.ndim == 0:
        raise IndexError(f"a 0-D tensor cannot be indexed by an integer. {ZERO_DIM_HINT}")
    index = _canonical(index)
    result = _shared(indexing.getitem(x, index), x, index)
    if not release.slices_share and isinstance(result, Tensor):
        result = assign(result)
    return result if release.zero_dim else without_zero_dim(result, x)


def setitem(x: TensorLike, index: Any, value: TensorLike) -> TensorLike:
    """A copy of `x` after `x[index] = value`."""
    return indexing.setitem(x, _canonical(index), _value(value, x))


@method
def __setitem__(x: TensorBase, index: Any, value: Any) -> None:
    if not isinstance(x, Tensor) and x._spec.array:
        x._receive(KERNELS["array_write"].dispatch((x, value, index)))
    else:
        x._update(lambda current: setitem(current, index, value))


def _is_basic(index: Any) -> bool:
    """Whether it has no arrays or tensors, and torch reads it as Paddle does or else refuses it.

    Only types are looked at: comparing a slice would tie compiled code to its bounds.
    """
    if type(index) is not tuple:
        return type(index) in _BASIC
    kinds = [*map(type, index)]
    return _BASIC.issuperset(kinds) and kinds.count(EllipsisType) < 2


def _is_one_tensor(index: Any) -> bool:
    return type(index) is Tensor and index._t.dtype is not torch.uint8


def _read_at_once(x: Tensor, index: Any) -> Any:
    """`Tensor.__getitem__`: most subscripts need nothing but torch."""
    if release.zero_dim and not _mode.intercepted:
        try:
            if _is_basic(index):
                return wrap(viewable(x._t)[index])
            if _is_one_tensor(index):
                return wrap(viewable(x._t)[index._t])
        except (IndexError, RuntimeError, TypeError, ValueError):
            pass  # a negative step, or an error that the kernel explains
    return __getitem__(x, index)


def _write_at_once(x: Tensor, index: Any, value: Any) -> None:
    """`Tensor.__setitem__`: the elements that stay are not copied."""
    if _mode.recorder is None:
        source = _value(value, x)
        try:
            source = source._quick if isinstance(source, TensorBase) else source
            if getattr(source, "requires_grad", False) and torch.is_grad_enabled():
                x._join_graph()
            if _is_basic(index):
                x._t[index] = indexing.assignable(x._t, source)
            elif _is_one_tensor(index) and not getattr(source, "requires_grad", False):
                x._t[index._t] = indexing.assignable(x._t, source)
            else:
                indexing.write(x._t, unwrap_tree(_canonical(index)), source)
            return
        except (AttributeError, IndexError, RuntimeError, TypeError, ValueError):
            pass  # a negative step, a tensor that autograd protects, or an error to explain
    __setitem__(x, index, value)


def _read_reversed(x: ReversedView, index: Any) -> Any:
    """`ReversedView.__getitem__`: taking a row does not refresh the other rows."""
    if _is_basic(index) and not _mode.intercepted:
        with contextlib.suppress(IndexError, TypeError, ValueError):  # as in `_read_at_once`
            return part_of(x, viewable(x._copy)[index])
    return __getitem__(x, index)


def _write_reversed(x: ReversedView, index: Any, value: Any) -> None:
    """`ReversedView.__setitem__`: unless gradients pass, only the part is written back."""
    constant = x.stop_gradient and getattr(value, "stop_gradient", True)
    if constant and _is_basic(index) and _mode.recorder is None:
        x, index = x[index], ...
    __setitem__(x, index, value)


ReversedView.__getitem__ = _read_reversed  # type: ignore[method-assign, assignment]
ReversedView.__setitem__ = _write_reversed  # type: ignore[method-assign, assignment]
Tensor.__getitem__ = _read_at_once  # type: ignore[method-assign, assignment]
Tensor.__setitem__ = _write_at_once  # type: ignore[method-assign, assignment]

slice = public(indexing.slice_, method=True)
slice_scatter = public(indexing.slice_scatter, method=True)


@public(method=True)
def strided_slice(
    x: TensorLike, axes: IntsLike, starts: Any, ends: Any, strides: Any, name: str | None = None
) -> TensorLike:
    """A view of the elements from each start to each end along the axes, in steps."""
    result = indexing.strided_slice(x, axes, starts, ends, strides)
    if not isinstance(result, Tensor):
        return result
    given = map(NORMALISERS[Kind.INTS], (axes, starts, ends, strides))
    bounds = [read_ints(unwrap_tree(each)) for each in given]
    return _shared(result, x, tuple(indexing.ranges(x.ndim, *bounds)))


@public(method=True)
def narrow(input: TensorLike, dim: int, start: IntLike, length: int) -> TensorLike:
    """A view of `length` elements along `dim`, from `start`."""
    return indexing.narrow(input, dim, start, length)


def _fits(a: Spec, b: Spec) -> bool:
    return a.admits(b.shape) or (not release.zero_dim and not a.ndim and b.shape == (1,))


@public(method=True)
def select_scatter(x: Any, values: Any, axis: int, index: int, name: str | None = None) -> Any:
    """A copy of `x` with `values` at one index along `axis`."""
    axis = positive_axis(axis, x.ndim)
    part = x._spec.with_shape([n for at, n in enumerate(x._spec.shape) if at != axis])
    if isinstance(values, TensorBase) and not _fits(part, values._spec):
        raise ShapeMismatchError(
            f"(InvalidArgument) select_scatter: values must be {list(part.shape)}, the shape of "
            f"the slice, but received {list(values._spec.shape)}"
        )
    return setitem(x, (*[builtins.slice(None)] * axis, index), values)


@public
def crop(x: Any, shape: Any = None, offsets: Any = None, name: str | None = None) -> TensorLike:
    """A copy of the box of this shape at these offsets. A size of -1 reaches to the end."""
    shape = [-1] * x.ndim if shape is None else shape
    return indexing.crop(x, shape, [0] * x.ndim if offsets is None else offsets)


export(globals())
