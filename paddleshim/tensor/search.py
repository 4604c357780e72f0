"""Finding, selecting and ordering elements."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from paddleshim._core.aliases import DTypeLike, IntLike, TensorLike, TensorOrList
from paddleshim._core.errors import check_choice
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._core.tensor import TensorBase
from paddleshim._core.versions import release
from paddleshim._kernels import search as kernels
from paddleshim._kernels import shape as shapes
from paddleshim.tensor._synonyms import NO_TORCH_KEYWORDS

argmax = public(kernels.argmax, method=True)
argmin = public(kernels.argmin, method=True)
mode = public(kernels.mode, method=True)
multiplex = public(kernels.multiplex, method=True)
masked_select = public(kernels.masked_select, method=True, out=True)


@public(method=True, out=True, aliases={"input": "x", "other": "y"})
def where(condition: TensorBase, x: Any = None, y: Any = None, name: str | None = None) -> Any:
    """`x` where `condition` holds and `y` elsewhere; with neither, as `nonzero` with `as_tuple`."""
    if x is None and y is None:
        return nonzero(condition, as_tuple=True)
    if x is None or y is None:
        raise ValueError("give both x and y, or neither")
    return kernels.where(condition, x, y)


@public(method=True)
def where_(condition: TensorBase, x: Any = None, y: Any = None, name: str | None = None) -> Any:
    """`where`, with the result left in `x`."""
    if not (isinstance(x, TensorBase) and isinstance(y, TensorBase)):
        raise ValueError("where_ needs tensors for both x and y")
    x._update(lambda current: kernels.where(condition, current, y))
    return x


@public(method=True, out=True)
def nonzero(x: TensorBase, as_tuple: bool = False) -> TensorOrList:
    """The coordinates of the nonzero elements: a row for each, or a tensor for each axis."""
    if not as_tuple:
        return kernels.nonzero(x)
    by_axis = kernels.nonzero_by_axis(x)
    if release.flat_coordinates:
        return by_axis
    return tuple(shapes.reshape(coordinates, [-1, 1]) for coordinates in by_axis)


def _restrict_nonzero(condition: TensorBase, total_true_num: int) -> Any:
    """`nonzero`, for a caller that knows the count."""
    return shapes.reshape(kernels.nonzero(condition), [total_true_num, condition.ndim])


@public(method=True)
def argwhere(input: TensorBase) -> TensorLike:
    """The coordinates of the nonzero elements, a row for each."""
    return kernels.nonzero(input)


@public(method=True, aliases=NO_TORCH_KEYWORDS)
def sort(
    x: TensorBase,
    axis: int = -1,
    descending: bool = False,
    stable: bool = False,
    name: str | None = None,
) -> TensorLike:
    """The values in order along `axis`."""
    return kernels.argsort(x, axis, descending, stable)[0]


@public(method=True)
def argsort(
    x: TensorBase,
    axis: int = -1,
    descending: bool = False,
    stable: bool = False,
    name: str | None = None,
) -> TensorLike:
    """The indices that put `x` in order along `axis`. With `stable`, ties keep their order."""
    return kernels.argsort(x, axis, descending, stable)[1]


@public(method=True, out=True)
def msort(input: TensorBase) -> TensorLike:
    """The values in order along the first axis."""
    return kernels.argsort(input, 0)[0]


class _TopK(NamedTuple):
    values: Any
    indices: Any


@public(method=True, out=True)
def topk(
    x: TensorBase,
    k: IntLike,
    axis: int | None = None,
    largest: bool = True,
    sorted: bool = True,
    name: str | None = None,
) -> Any:
    """The `k` largest or smallest `values` along `axis`, or the last, and their `indices`."""
    return _TopK(*kernels.topk(x, k, -1 if axis is None else axis, largest, sorted))


@public(method=True)
def kthvalue(
    x: TensorBase, k: int, axis: int | None = None, keepdim: bool = False, name: str | None = None
) -> Sequence[TensorLike]:
    """The `k`th smallest value along `axis`, or the last, counting from 1, and its index."""
    return kernels.kthvalue(x, k, -1 if axis is None else axis, keepdim)


@public(out=True, aliases={"input": "values"})
def searchsorted(
    sorted_sequence: TensorBase,
    values: TensorBase,
    out_int32: bool = False,
    right: bool = False,
    name: str | None = None,
    *,
    side: str | None = None,
    sorter: TensorBase | None = None,
) -> TensorLike:
    """Where each of `values` would go in the last axis of a sequence, which `sorter` may order."""
    check_choice("side", side, (None, "left", "right"))
    return kernels.searchsorted(
        sorted_sequence, values, out_int32, right or side == "right", sorter
    )


@public(method=True, out=True, aliases={"boundaries": "sorted_sequence"})
def bucketize(
    x: TensorBase,
    sorted_sequence: TensorBase,
    out_int32: bool = False,
    right: bool = False,
    name: str | None = None,
) -> TensorLike:
    """Where each element of `x` would go in a sorted vector."""
    if sorted_sequence.ndim != 1:
        raise ValueError(f"sorted_sequence must have one axis, but it has {sorted_sequence.ndim}")
    return kernels.searchsorted(sorted_sequence, x, out_int32, right)


def _one_or_all(results: tuple[Any, ...]) -> Any:
    return results[0] if len(results) == 1 else results


@public(method=True)
def unique(
    x: TensorBase,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    dtype: DTypeLike = "int64",
    sorted: bool = True,
    name: str | None = None,
) -> TensorOrList:
    """The distinct elements, or slices along `axis`, always in order.

    If asked, also their first indices, the indices that rebuild `x`, and their counts, in `dtype`.
    """
    return _one_or_all(kernels.unique(x, return_index, return_inverse, return_counts, axis, dtype))


@public(method=True)
def unique_consecutive(
    x: TensorBase,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    dtype: DTypeLike = "int64",
    name: str | None = None,
) -> Sequence[TensorLike]:
    """As `unique`, but only equal neighbours are merged."""
    return _one_or_all(kernels.unique_consecutive(x, return_inverse, return_counts, axis, dtype))


export(globals())
