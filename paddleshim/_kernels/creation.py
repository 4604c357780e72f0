"""Operators that make tensors from attributes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch

from paddleshim._core import convert
from paddleshim._core.arguments import DType, Int, Ints, Scalar
from paddleshim._core.dtype import differentiable
from paddleshim._core.kernel import kernel
from paddleshim._core.place import current_device, has_float64
from paddleshim._core.spec import Spec
from paddleshim._kernels.axes import new_spec, sizes

#: The numbers that torch takes as they are for a dtype.
_RANGES = {
    torch.float64: (-(2**63), 2**63 - 1),
    torch.float32: (-(2**63), 2**63 - 1),
    torch.bfloat16: (-(2**63), 2**63 - 1),
    torch.float16: (-65504, 65504),
    torch.int64: (-(2**62), 2**62),
    torch.int32: (-(2**31), 2**31 - 1),
}


def representable(value: Any, dtype: torch.dtype) -> Any:
    """A number as `dtype` holds it. Paddle wraps or overflows where torch would refuse it."""
    low, high = _RANGES.get(dtype, (0, 127))
    if type(value) is not complex and (
        low <= value <= high or (dtype.is_floating_point and not math.isfinite(value))
    ):
        return value
    wide = {complex: torch.complex128, float: torch.float64}.get(type(value), torch.int64)
    if isinstance(value, int) and abs(value) >= 2**63:
        wide = torch.float64
    if isinstance(value, complex) and not dtype.is_complex:
        value, wide = value.real, torch.float64
    return torch.tensor(value, dtype=wide, device="cpu").to(dtype).item()


@kernel(
    infer=lambda shape, value, dtype: new_spec(shape, dtype),
    moves=True,
    primitive="fill_constant_p",
)
def full(shape: Ints, value: Scalar, dtype: DType) -> torch.Tensor:
    """A tensor with every element `value`."""
    value = representable(value, dtype)
    return torch.full(sizes(shape), value, dtype=dtype, device=current_device())


@kernel(infer=new_spec)
def empty(shape: Ints, dtype: DType) -> torch.Tensor:
    """A tensor whose elements are unspecified."""
    return torch.empty(sizes(shape), dtype=dtype, device=current_device())


@kernel(elementwise=True, amp_casts=0, primitive="fill_constant_p")
def full_like(x: torch.Tensor, value: Scalar, dtype: DType | None = None) -> torch.Tensor:
    """A tensor of the shape of `x`, with every element `value`."""
    value = representable(value, dtype or x.dtype)
    return torch.full_like(x, value, dtype=dtype, memory_format=torch.contiguous_format)


@kernel(infer=lambda values, dtype: Spec(values.shape, dtype), moves=True)
def assign_value(values: np.ndarray, dtype: DType) -> torch.Tensor:
    """A constant. The array must not change afterwards."""
    return convert.from_data(values, dtype, current_device())


_COUNTING = (torch.int32, torch.int64, torch.float32, torch.float64)


def _progression(start: Any, end: Any, step: Any, dtype: torch.dtype) -> tuple[Any, Any, int]:
    """The first element, step and length. Paddle rounds the arguments to the dtype first."""
    if not all(map(math.isfinite, (start, end, step))):
        raise ValueError(f"arange needs finite arguments, but received {start}, {end}, {step}")
    if not differentiable(dtype):
        start, end, step = int(start), int(end), int(step)
    if step == 0:
        raise ValueError("(InvalidArgument) the step of arange cannot be 0")
    if not differentiable(dtype):
        return start, step, len(range(start, end, step))
    if dtype is torch.float64:
        return start, step, max(math.ceil((end - start) / step), 0)
    first, last, stride = np.array([start, end, step], np.float32)
    return float(first), float(stride), max(math.ceil((last - first) / stride), 0)


def _arange_spec(start: Any, end: Any, step: Any, dtype: torch.dtype) -> Spec:
    known = None not in (start, end, step)
    return new_spec([_progression(start, end, step, dtype)[2] if known else None], dtype)


@kernel(infer=_arange_spec, moves=True, refuses="bytes")
def arange(start: Scalar, end: Scalar, step: Scalar, dtype: DType) -> torch.Tensor:
    """The numbers from `start` up to but without `end`."""
    counts = type(start) is type(end) is int and step == 1 and dtype in _COUNTING
    if counts and 0 <= start <= end <= 2**24:  # nothing rounds, and compiled code suits any end
        return torch.arange(start, end, dtype=dtype, device=current_device())
    start, step, count = _progression(start, end, step, dtype)
    # An end halfway between two elements leaves no doubt about the length.
    end = start + step * (count - 0.5 if count and differentiable(dtype) else count)
    return torch.arange(start, end, step, dtype=dtype, device=current_device())


def _precise_device() -> torch.device:
    """Where to work in float64: on the current device if it can, and otherwise on the CPU."""
    return current_device() if has_float64(current_device()) else torch.device("cpu")


def _rounded(precise: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    return precise.to(dtype).to(current_device())


def _closed_count(start: Any, end: Any, step: Any) -> int | None:
    if None in (start, end, step):
        return None
    if step == 0 or (end - start) * step < 0:
        raise ValueError(f"(InvalidArgument) a step of {step} does not lead from {start} to {end}")
    return int((end - start) / step) + 1


@kernel(infer=lambda start, end, step, dtype: new_spec([_closed_count(start, end, step)], dtype))
def range_v2(start: Scalar, end: Scalar, step: Scalar, dtype: DType) -> torch.Tensor:
    """The numbers from `start` up to and including `end`."""
    count = _closed_count(start, end, step) or 0
    steps = torch.arange(count, dtype=torch.float64, device=_precise_device())
    return _rounded(start + step * steps, dtype)


def _spaced(start: float, stop: float, num: int, dtype: torch.dtype) -> torch.Tensor:
    if not differentiable(dtype):
        start, stop = int(start), int(stop)
    wide = torch.promote_types(dtype, torch.float64)
    return torch.linspace(start, stop, *sizes(num), dtype=wide, device=_precise_device())


@kernel(infer=lambda start, stop, num, dtype: new_spec([num], dtype), refuses="bytes")
def linspace(start: Scalar, stop: Scalar, num: Int, dtype: DType) -> torch.Tensor:
    """`num` evenly spaced numbers, both ends included."""
    return _rounded(_spaced(start, stop, num, dtype), dtype)


@kernel(infer=lambda start, stop, num, base, dtype: new_spec([num], dtype), refuses="bytes")
def logspace(start: Scalar, stop: Scalar, num: Int, base: Scalar, dtype: DType) -> torch.Tensor:
    """`base` to the power of `num` evenly spaced numbers."""
    base = base if differentiable(dtype) else int(base)
    return _rounded(torch.pow(base, _spaced(start, stop, num, dtype)), dtype)


@kernel(
    infer=lambda num_rows, num_columns, dtype: new_spec([num_rows, num_columns], dtype),
    refuses="bytes",
)
def eye(num_rows: Int, num_columns: Int, dtype: DType) -> torch.Tensor:
    """Ones on the diagonal and zeros elsewhere."""
    return torch.eye(num_rows, num_columns, dtype=dtype, device=current_device())


@kernel
def tril_indices(rows: int, cols: int, offset: int, dtype: DType) -> torch.Tensor:
    """The rows and the columns of a matrix's lower triangle."""
    return torch.tril_indices(rows, cols, offset, dtype=dtype, device=current_device())


@kernel
def triu_indices(row: int, col: int, offset: int, dtype: DType) -> torch.Tensor:
    """The rows and the columns of a matrix's upper triangle."""
    return torch.triu_indices(row, col, offset, dtype=dtype, device=current_device())


@kernel(infer=lambda kind, length, periodic, shape, dtype: new_spec([length], dtype))
def window(
    kind: str, length: Int, periodic: bool, shape: tuple[float, ...], dtype: DType
) -> torch.Tensor:
    """A window function, such as "hann", with the parameters that give its `shape`."""
    make = getattr(torch, f"{kind}_window")
    return make(*sizes(length), periodic, *shape, dtype=dtype, device=current_device())


@kernel(infer=lambda x: x, linear=True, amp_casts=0)
def to_current_device(x: torch.Tensor) -> torch.Tensor:
    """A copy of `x` where new tensors are made."""
    return x.to(current_device(), copy=True)
