"""The functions whose names Paddle and torch share, in torch's meaning."""

from __future__ import annotations

import builtins
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from paddleshim._core.aliases import TensorLike, TensorOrList
from paddleshim._core.kernel import Function, cast
from paddleshim._core.namespace import export
from paddleshim._core.spec import UNKNOWN
from paddleshim._core.tensor import TensorBase
from paddleshim._kernels import (
    creation,
    elementwise,
    gather,
    joining,
    linalg,
    logic,
    reduction,
    search,
    shape,
    statistics,
)
from paddleshim._kernels.axes import positive_axis
from paddleshim.tensor import generator
from paddleshim.tensor import search as searches


class ValuesAndIndices(NamedTuple):
    """Elements that were picked along an axis, and where they were."""

    values: Any
    indices: Any


class SlogdetResult(NamedTuple):
    """A determinant, as its sign and the logarithm of its magnitude."""

    sign: Any
    logabsdet: Any


def _delivered(result: Any, out: Any) -> Any:
    """`result`, which is one tensor or a named pair, left in `out` if that is given."""
    if out is None:
        return result
    single = isinstance(result, TensorBase)
    targets = [out] if single else out
    if not (
        isinstance(targets, (list, tuple))
        and len(targets) == (1 if single else 2)
        and all(isinstance(target, TensorBase) for target in targets)
    ):
        wanted = "a Tensor" if single else "a pair of Tensors"
        raise TypeError(f"out must be {wanted}, but received {type(out).__name__}")
    for target, tensor in zip(targets, [result] if single else result, strict=True):
        target._receive(tensor)
    return out if single else type(result)(*out)


def equal(input: TensorLike, other: TensorLike) -> bool:
    """Whether two tensors have one shape and equal elements, whatever their dtypes."""
    dtype = torch.promote_types(input._spec.dtype, other._spec.dtype)
    return bool(logic.equal_all(cast(input, dtype), cast(other, dtype)))


def _extreme(reduce: Function, locate: Function, pairwise: Function) -> Function:
    def extreme(input: Any, dim: Any = ..., keepdim: Any = ..., *, other: Any = ...) -> Any:
        if not isinstance(input, TensorBase):
            raise TypeError(f"input must be a Tensor, but received {type(input).__name__}")
        if isinstance(dim, TensorBase) and other is ...:
            dim, other = ..., dim
        if dim is ... and keepdim is ... and other is ...:
            return reduce(input)
        if dim is ... and keepdim is ... and isinstance(other, TensorBase):
            return pairwise(input, other)
        if type(dim) is not int or other is not ...:
            raise TypeError("expected (input), (input, other) or (input, dim: int, keepdim=False)")
        if input.ndim == 0:
            positive_axis(dim, 1)
            return ValuesAndIndices(reduce(input), creation.full_like(input, 0, "int64"))
        indices = locate(input, dim, True)
        found = gather.take_along_axis(input, indices, dim), indices
        kept = keepdim is not ... and keepdim
        return ValuesAndIndices(*(x if kept else shape.squeeze(x, dim) for x in found))

    return extreme


_max = _extreme(reduction.max, search.argmax, elementwise.maximum)
_min = _extreme(reduction.min, search.argmin, elementwise.minimum)


def max(input: TensorLike, *args: Any, out: Any = None, **kwargs: Any) -> Any:
    """The largest element; the larger of it and `other`; or along `dim`, values and indices."""
    return _delivered(_max(input, *args, **kwargs), out)


def min(input: TensorLike, *args: Any, out: Any = None, **kwargs: Any) -> Any:
    """The smallest element; the smaller of it and `other`; or along `dim`, values and indices."""
    return _delivered(_min(input, *args, **kwargs), out)


def _median(input: Any, dim: int | None, keepdim: bool, out: Any, skip_nan: bool) -> Any:
    found = ValuesAndIndices(*statistics.median(input, dim, keepdim, "min", skip_nan))
    return _delivered(found.values if dim is None else found, out)


def median(input: Any, dim: int | None = None, keepdim: bool = False, *, out: Any = None) -> Any:
    """The lower middle element; along `dim`, values and indices."""
    return _median(input, dim, keepdim, out, skip_nan=False)


def nanmedian(input: Any, dim: int | None = None, keepdim: bool = False, *, out: Any = None) -> Any:
    """`median` of the elements that are not NaN."""
    return _median(input, dim, keepdim, out, skip_nan=True)


def sort(
    input: Any, dim: int = -1, descending: bool = False, stable: bool = False, out: Any = None
) -> Any:
    """The values in order along `dim`, and their indices."""
    return _delivered(ValuesAndIndices(*search.argsort(input, dim, descending, stable)), out)


def slogdet(x: TensorLike, out: Any = None) -> Any:
    """The sign of the determinant, and the logarithm of its magnitude, which is real."""
    return _delivered(SlogdetResult(*linalg.slogdet_v2(x)), out)


def unique(
    input: TensorLike,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> TensorOrList:
    """The distinct elements, or slices along `dim`, always in order."""
    return searches.unique(input, False, return_inverse, return_counts, dim)


def split(tensor: Any, split_size_or_sections: int | Sequence[Any], dim: Any = 0) -> Any:
    """A tuple of parts of this size, of which the last may be smaller, or of these sizes."""
    sections = split_size_or_sections
    axis = positive_axis(int(dim), tensor.ndim)
    if isinstance(sections, (list, tuple)):
        if any(not isinstance(size, TensorBase) and size < 0 for size in sections):
            raise ValueError(f"no size of a part may be negative, but received {sections}")
        return tuple(joining.split(tensor, sections, axis))
    if not isinstance(sections, int):
        raise TypeError(f"expected a size or a list of sizes, not {type(sections).__name__}")
    length = tensor._spec.shape[axis]
    if sections < 1:
        raise AssertionError(f"the size of a part must be positive, but received {sections}")
    if length == UNKNOWN:
        raise ValueError("parts of one size cannot be counted along an axis of unknown size")
    sizes = [builtins.min(sections, length - start) for start in range(0, length, sections)]
    return tuple(joining.split(tensor, sizes, axis)) if sizes else ()


def seed() -> int:
    """Seed all generators unpredictably, and return the seed."""
    chosen = generator.Generator("cpu").seed()
    generator.seed(chosen)
    return chosen


export(globals())
