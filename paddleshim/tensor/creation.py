"""Making tensors."""

from __future__ import annotations

from typing import Any

import numpy as np

from paddleshim._core.aliases import DTypeLike, PlaceLike, ShapeLike, TensorLike
from paddleshim._core.call_forms import placed, spread
from paddleshim._core.dtype import as_torch, default_dtype, differentiable
from paddleshim._core.mode import mode as _mode
from paddleshim._core.namespace import export
from paddleshim._core.public import method, public
from paddleshim._core.tensor import TensorBase, describe
from paddleshim._core.versions import release
from paddleshim._kernels import creation
from paddleshim.tensor.conversion import assign, to_tensor  # noqa: F401 (Paddle has them here)

_SIZE = {"size": "shape"}


def _or_default(dtype: Any) -> Any:
    return default_dtype() if dtype is None else dtype


def _number(value: Any) -> Any:
    """Fill values may be spelled out, as in "inf"."""
    if not isinstance(value, str):
        return value
    return int(value) if value.lstrip("-").isdigit() else float(value)


@public(out=True, aliases=_SIZE)
@placed
def full(shape: Any, fill_value: Any, dtype: Any = None, name: str | None = None) -> TensorLike:
    """A tensor with every element `fill_value`. Even an integer gives the default float dtype."""
    if dtype is None and release.scalars_choose_dtype and isinstance(fill_value, (bool, complex)):
        dtype = "bool" if isinstance(fill_value, bool) else "complex128"
    return creation.full(shape, _number(fill_value), _or_default(dtype))


def fill_constant(
    shape: ShapeLike,
    dtype: DTypeLike,
    value: Any,
    force_cpu: bool = False,
    out: TensorLike = None,
    place: PlaceLike = None,
    name: str | None = None,
) -> TensorLike:
    """`full`, with the arguments in their older order."""
    if out is not None and out._spec.dtype is not as_torch(dtype):
        raise TypeError(f"out is {describe(out)}, but the dtype asked for is {dtype}")
    return full(shape, value, dtype, name=name, out=out, device="cpu" if force_cpu else place)


@method
def create_tensor(dtype: Any, name: str | None = None, persistable: bool = False) -> TensorLike:
    """An empty tensor, to be the `output` of `assign`."""
    tensor = empty([0], dtype)
    tensor.name, tensor.persistable = name or tensor.name, persistable
    return tensor


@spread(0)
@public(out=True, aliases=_SIZE)
@placed
def zeros(shape: ShapeLike, dtype: DTypeLike = None, name: str | None = None) -> TensorLike:
    """A tensor of zeros."""
    return creation.full(shape, 0, _or_default(dtype))


@spread(0)
@public(out=True, aliases=_SIZE)
@placed
def ones(shape: ShapeLike, dtype: DTypeLike = None, name: str | None = None) -> TensorLike:
    """A tensor of ones."""
    return creation.full(shape, 1, _or_default(dtype))


@spread(0)
@public(out=True, aliases=_SIZE)
@placed
def empty(shape: ShapeLike, dtype: DTypeLike = None, name: str | None = None) -> TensorLike:
    """A tensor whose elements are unspecified."""
    return creation.empty(shape, _or_default(dtype))


@public
@placed
def full_like(x: Any, fill_value: Any, dtype: Any = None, name: str | None = None) -> TensorLike:
    """A tensor of the shape of `x`, with every element `fill_value`."""
    return creation.full_like(x, _number(fill_value), dtype)


@public
@placed
def zeros_like(x: TensorLike, dtype: DTypeLike = None, name: str | None = None) -> TensorLike:
    """Zeros in the shape of `x`."""
    return creation.full_like(x, 0, dtype)


@public
@placed
def ones_like(x: TensorLike, dtype: DTypeLike = None, name: str | None = None) -> TensorLike:
    """Ones in the shape of `x`."""
    return creation.full_like(x, 1, dtype)


@public
@placed
def empty_like(x: TensorLike, dtype: DTypeLike = None, name: str | None = None) -> TensorLike:
    """A tensor of the shape of `x`, whose elements are unspecified. Eagerly, an array will do."""
    if isinstance(x, np.ndarray) and _mode.recorder is None:
        return creation.empty(x.shape, x.dtype if dtype is None else dtype)
    return creation.full_like(x, 0, dtype)


def _is_integer(value: Any) -> bool:
    if isinstance(value, TensorBase):
        return not differentiable(value._spec.dtype)
    return isinstance(value, (int, np.integer))


@public(out=True)
@placed
def arange(
    start: Any = 0, end: Any = None, step: Any = 1, dtype: Any = None, *, name: str | None = None
) -> TensorLike:
    """The numbers from `start` up to but without `end`: int64 if all arguments are integers."""
    if end is None:
        start, end = 0, start
    if dtype is None and all(map(_is_integer, (start, end, step))):
        dtype = "int64"
    return creation.arange(start, end, step, _or_default(dtype))


@public(out=True)
@placed
def range(
    start: Any = 0, end: Any = None, step: Any = 1, dtype: Any = None, *, name: str | None = None
) -> Any:
    """The numbers from `start` up to and including `end`."""
    if end is None:
        start, end = 0, start
    return creation.range_v2(start, end, step, _or_default(dtype))


@public(out=True, aliases={"end": "stop", "steps": "num"})
@placed
def linspace(start: Any, stop: Any, num: Any, dtype: Any = None, name: str | None = None) -> Any:
    """`num` evenly spaced numbers, both ends included."""
    return creation.linspace(start, stop, num, _or_default(dtype))


@public
def logspace(
    start: Any, stop: Any, num: Any, base: Any = 10.0, dtype: Any = None, name: str | None = None
) -> TensorLike:
    """`base` to the power of `num` evenly spaced numbers."""
    return creation.logspace(start, stop, num, base, _or_default(dtype))


def _check_counts(*counts: Any) -> None:
    for count in counts:
        if not _is_integer(count) or (not isinstance(count, TensorBase) and count < 0):
            raise TypeError(f"rows and columns are counted by integers from 0, not {count!r}")


@public(out=True, aliases={"n": "num_rows", "m": "num_columns"})
@placed
def eye(num_rows: Any, num_columns: Any = None, dtype: Any = None, name: str | None = None) -> Any:
    """Ones on the diagonal and zeros elsewhere."""
    num_columns = num_rows if num_columns is None else num_columns
    _check_counts(num_rows, num_columns)
    return creation.eye(num_rows, num_columns, _or_default(dtype))


def tril_indices(row: int, col: int | None, offset: int = 0, dtype: Any = "int64") -> TensorLike:
    """The rows and the columns of a matrix's lower triangle, in the shape [2, N]."""
    col = row if col is None else col
    _check_counts(row, col, abs(offset))
    return creation.tril_indices(row, col, offset, dtype)


def triu_indices(row: int, col: int | None = None, offset: int = 0, dtype: Any = "int64") -> Any:
    """The rows and the columns of a matrix's upper triangle, in the shape [2, N]."""
    col = row if col is None else col
    _check_counts(row, col, abs(offset))
    return creation.triu_indices(row, col, offset, dtype)


export(globals())
