"""Functions of one sparse tensor."""

from __future__ import annotations

import builtins
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from paddleshim import tensor
from paddleshim._core import kernel
from paddleshim._core.aliases import DTypeLike, TensorLike
from paddleshim._core.kernel import Function
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._core.spec import UNKNOWN
from paddleshim._core.tensor import TensorBase, describe
from paddleshim._kernels import creation, elementwise, indexing, joining, reduction
from paddleshim._kernels import shape as shapes
from paddleshim._kernels import sparse as kernels
from paddleshim._kernels.axes import positive_axis
from paddleshim.sparse._tensor import SparseTensor, assembled, fully_sparse, sizes_of, sparse


def _of_values(function: Function) -> Function:
    def call(x: TensorBase, name: str | None = None) -> Any:
        return sparse(x)._with(function(x._values))

    call.__doc__ = f"`{function.__name__}` of each entry."
    return public(call, name=function.__name__)


sin = _of_values(tensor.sin)
tan = _of_values(tensor.tan)
asin = _of_values(tensor.asin)
atan = _of_values(tensor.atan)
sinh = _of_values(tensor.sinh)
tanh = _of_values(tensor.tanh)
asinh = _of_values(tensor.asinh)
atanh = _of_values(tensor.atanh)
sqrt = _of_values(tensor.sqrt)
square = _of_values(tensor.square)
log1p = _of_values(tensor.log1p)
expm1 = _of_values(tensor.expm1)
abs = _of_values(tensor.abs)
neg = _of_values(tensor.neg)
deg2rad = _of_values(tensor.deg2rad)
rad2deg = _of_values(tensor.rad2deg)
isnan = _of_values(tensor.isnan)


@public
def pow(x: TensorBase, factor: float, name: str | None = None) -> TensorLike:
    """Each entry to a power."""
    return sparse(x)._with(elementwise.pow(x._values, float(factor)))


@public
def cast(
    x: TensorBase, index_dtype: DTypeLike = None, value_dtype: Any = None, name: str | None = None
) -> TensorLike:
    """A copy with its indices, its values or both in another dtype."""
    pattern = sparse(x)._pattern
    if index_dtype is not None:
        pattern = replace(pattern, indices=kernel.cast(pattern.indices, index_dtype))
    dtype = x.dtype if value_dtype is None else value_dtype
    return SparseTensor(pattern, kernel.cast(x._values, dtype))


@public
def coalesce(x: TensorBase, name: str | None = None) -> TensorLike:
    """The entries in order, with those at one position added up."""
    pattern = sparse(x)._layout("coalesce", csr=False)
    return assembled(pattern.indices, x._values, pattern.sizes, False, coalesce=True)


@public
def transpose(x: TensorBase, perm: Sequence[int], name: str | None = None) -> TensorLike:
    """The axes in the order `perm`."""
    x = sparse(x)
    perm, count = [positive_axis(axis, x.ndim) for axis in perm], len(x._pattern.sizes)
    if sorted(perm) != list(range(x.ndim)):
        raise ValueError(f"perm must order the axes of {describe(x)}, but received {perm}")
    if max(perm[:count]) >= count:
        x, count = fully_sparse(x), x.ndim
    pattern = x._pattern
    indices = joining.stack([pattern.indices[axis] for axis in perm[:count]])
    values = shapes.transpose(x._values, [0, *(axis - count + 1 for axis in perm[count:])])
    return assembled(indices, values, [pattern.sizes[axis] for axis in perm[:count]], pattern.csr)


@public
def reshape(x: TensorBase, shape: Any, name: str | None = None) -> TensorLike:
    """The same elements in another shape, in which 0 keeps a size and -1 takes what is left."""
    x, old = sparse(x), sizes_of(x)
    new = [old[axis] if size == 0 else size for axis, size in enumerate(map(int, shape))]
    free = [axis for axis, size in enumerate(new) if isinstance(size, int) and size == UNKNOWN]
    if len(free) == 1:
        new[free[0]] = math.prod(old) // -math.prod(new)
    if len(free) > 1 or (UNKNOWN not in x.shape and math.prod(new) != math.prod(old)):
        raise ValueError(f"(InvalidArgument) cannot reshape {describe(x)} to {list(shape)}")
    dense = x.dense_dim()
    tail = [size if isinstance(size, int) else None for size in new[len(new) - dense :]]
    if len(new) <= dense or tail != x.shape[x.ndim - dense :]:
        x, dense = fully_sparse(x), 0
    pattern, sizes = x._pattern, new[: len(new) - dense]
    indices = kernels.sparse_reshape(pattern.indices, pattern.sizes, sizes)
    return assembled(indices, x.values(), sizes, pattern.csr)


@public
def slice(x: TensorBase, axes: Any, starts: Any, ends: Any, name: str | None = None) -> TensorLike:
    """The part from `starts` up to `ends` along `axes`."""
    pattern = sparse(x)._pattern
    if not len(axes) == len(starts) == len(ends):
        raise ValueError(f"each of the axes {axes} needs a start and an end: {starts}, {ends}")
    indices, values, sizes = pattern.indices, x.values(), list(pattern.sizes)
    for axis, start, end in zip(*(map(int, items) for items in (axes, starts, ends)), strict=True):
        axis = positive_axis(axis, x.ndim)
        if axis >= len(sizes):
            values = indexing.slice_(values, [axis - len(sizes) + 1], [start], [end])
            continue
        if x.shape[axis] == UNKNOWN:
            raise ValueError(f"cannot slice axis {axis} of {describe(x)}, whose size is not known")
        start, end, _ = builtins.slice(start, end).indices(sizes[axis])
        indices, values = kernels.sparse_slice(indices, values, axis, start, end)
        sizes[axis] = max(end - start, 0)
    return SparseTensor(replace(pattern, indices=indices, sizes=sizes), values)


@public
def sum(
    x: TensorBase,
    axis: Any = None,
    dtype: Any = None,
    keepdim: bool = False,
    name: str | None = None,
) -> TensorLike:
    """The sum, as a sparse tensor. It keeps at least one sparse axis, or two if it is CSR."""
    pattern, count = sparse(x)._pattern, len(x._pattern.sizes)
    listed = [axis] if isinstance(axis, int) else axis or range(x.ndim)
    axes = {positive_axis(item, x.ndim) for item in listed}
    dense_axes = [item - count + 1 for item in axes if item >= count]
    values = reduction.sum(shapes.unsqueeze(x._values, -1), -1, dtype)  # in the dtype of a sum
    if dense_axes:
        values = reduction.sum(values, dense_axes, values.dtype, keepdim)

    dropped = [] if keepdim else sorted(item for item in axes if item < count)
    dropped = dropped[: count - (2 if pattern.csr else 1)]
    kept = [item for item in range(count) if item not in dropped]
    zeros = creation.full_like(pattern.indices[0], 0)
    indices = joining.stack([zeros if item in axes else pattern.indices[item] for item in kept])
    sizes = [1 if item in axes else pattern.sizes[item] for item in kept]
    return assembled(indices, values, sizes, pattern.csr, coalesce=True)


export(globals())
