"""Making tensors: constants and ranges."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from paddleshim._core.tensor import TensorBase
from paddleshim._ir.node import Value
from paddleshim._kernels.regrouping import may_count_sequences
from paddleshim._ops.builders import builds, k, run, size_of
from paddleshim._ops.gradient_forms import gradient_of
from paddleshim._ops.lowering import Lowering, decomposes, lowers
from paddleshim._ops.schema import PLACE, define, dtype_of, legacy_only, longs, operand, pir_only
from paddleshim._ops.schema import Attribute as A
from paddleshim._unsupported import require

_FLOAT32, _INT64 = dtype_of(torch.float32), dtype_of(torch.int64)
SHAPE = operand([], type="longs", tensor="ShapeTensor", tensors="ShapeTensorList")
_FILLING = {"str_value": legacy_only(""), "place": PLACE}
_MADE = {"dtype": _FLOAT32, "place": PLACE}
_INDICES = {"offset": 0, "dtype": _INT64, "place": PLACE}

# Constants

define(
    "full:fill_constant",
    "",
    "Out",
    shape=replace(SHAPE, operand=False, pir="intarray"),
    value=A(0.0, tensor="ValueTensor", pir="f64"),
    dtype=_FLOAT32,
    **_FILLING,
)
define("full_int_array:", "", value=longs([]), **_MADE)
define("full_with_tensor:=full", "value", shape=SHAPE, dtype=_FLOAT32)
define("full_like:fill_any_like", "x", value=operand(0.0), dtype=dtype_of(None), place=PLACE)
gradient_of("full_like full_batch_size_like", gives="")
define("fill:fill_any=full_like", "x", value=operand(0.0))
define(
    "full_batch_size_like:fill_constant_batch_size_like",
    "input",
    shape=[],
    dtype=_FLOAT32,
    value=A(0.0, pir="f64"),
    input_dim_idx=0,
    output_dim_idx=0,
    **_FILLING,
)
_VALUES = A([], type="scalars")
define("assign_value", "", "Out", shape=[], dtype=_FLOAT32, values=_VALUES, place=PLACE)
_TARGET = "output -> out@output"
define("full_:", _TARGET, shape=[], value=A(0.0, pir="f64"), **_MADE)
define("assign_value_:", _TARGET, shape=[], dtype=_FLOAT32, values=_VALUES, place=PLACE)
define("assign_out_:", f"x {_TARGET}")
define(
    "legacy_fill:fill", "", value=A([], type="floats", parameter="values"), shape=[], dtype=_FLOAT32
)
define("empty ones: zeros:", "", shape=SHAPE, **_MADE)
define(
    "empty_like: ones_like: zeros_like: legacy_zeros_like:fill_zeros_like "
    "legacy_zeros_like2:fill_zeros_like2",
    "x",
    dtype=dtype_of(None),
    place=PLACE,
)
_SIDE = operand(-1, type="long")
define("eye", "", num_rows=replace(_SIDE, default=0), num_columns=_SIDE, **_MADE)
define("tril_indices", "-> out:out", rows=0, cols=0, **_INDICES)
define("triu_indices", "-> out:out", row=0, col=0, **_INDICES)


@builds("full")
def _full(shape: Any, value: Any, dtype: torch.dtype, str_value: str) -> Any:
    return k.full(shape, _exact(value, str_value), dtype)


def _exact(value: Any, text: str) -> Any:
    if text and not isinstance(value, TensorBase):
        return int(text) if text.lstrip("-").isdigit() else float(text)
    return value


def shape_for_batch(like: TensorBase, shape: list[Any], source: int, target: int) -> list[Any]:
    """`shape`, with the size of the axis `source` of `like` at `target`."""
    sizes = list(shape)
    sizes[target] = size_of(like, source)
    return sizes


@builds("full_batch_size_like")
def _full_batch_size_like(
    input: TensorBase, shape: list[Any], input_dim_idx: int, output_dim_idx: int, **filling: Any
) -> Any:
    if may_count_sequences(input, input_dim_idx, shape, filling["value"]):
        value = _exact(filling["value"], filling["str_value"])
        return k.full_batch_size_like(input, shape, filling["dtype"], value, output_dim_idx)
    return _full(shape_for_batch(input, shape, input_dim_idx, output_dim_idx), **filling)


@builds("full_int_array")
def _full_int_array(value: list[int], dtype: torch.dtype) -> Any:
    return _assign_value([len(value)], dtype, value)


@builds("assign_value")
def _assign_value(shape: list[int], dtype: torch.dtype, values: Any) -> Any:
    return k.assign_value(np.reshape(values, shape), dtype)


builds("full_")(lambda output, **filling: k.full(**filling))
builds("assign_value_")(lambda output, **given: _assign_value(**given))


builds("legacy_fill")(_assign_value)
builds("assign_out_")(lambda x, output: k.assign(x))
builds("ones zeros")(lambda name, shape, dtype: k.full(shape, int(name == "ones"), dtype))


@builds("empty_like ones_like zeros_like legacy_zeros_like legacy_zeros_like2")
def _filled_like(name: str, x: TensorBase, dtype: Any) -> Any:
    """`fill_zeros_like2` has a dtype only to choose its kernel."""
    return k.full_like(x, int(name == "ones_like"), None if name.endswith("2") else dtype)


@builds("eye")
def _eye(num_rows: Any, num_columns: Any, dtype: torch.dtype) -> Any:
    is_square = isinstance(num_columns, int) and num_columns == -1
    return k.eye(num_rows, num_rows if is_square else num_columns, dtype)


@lowers("assign_value")
def _write_values(to: Lowering, values: np.ndarray, dtype: torch.dtype) -> Any:
    require(values.dtype != np.uint16, "an array of the bits of bfloat16")
    if dtype.is_complex:
        parts = (_write_values(to, part, dtype.to_real()) for part in (values.real, values.imag))
        return to.emit("complex", **dict(zip(("real", "imag"), parts, strict=True)))
    kind = "f" if dtype.is_floating_point else "i"
    held = dtype if dtype.itemsize >= 4 or dtype is torch.bool else torch.float32
    values = values.astype(bool if held is torch.bool else f"{kind}{held.itemsize}", copy=False)
    return to.tensor(
        to.emit("assign_value", shape=list(values.shape), dtype=held, values=values), dtype
    )


@lowers("full", "empty")
def _write_full(to: Lowering, shape: Any, **filling: Any) -> Any:
    return to.same(shape=[shape] if isinstance(shape, int) else shape, **filling)


@lowers("full_like")
def _write_full_like(to: Lowering, x: Value, value: Any, dtype: Any) -> Any:
    if isinstance(value, Value):
        return to.emit("full", shape=to.emit("shape", input=x), value=value, dtype=to.spec.dtype)
    return to.same(x=x, value=value, dtype=dtype)


@decomposes("full_for_batch")
def _full_for_batch(like: TensorBase, shape: list[int], batch_axis: int, **filling: Any) -> Any:
    return k.full([size_of(like, batch_axis), *shape[1:]], **filling)


@decomposes("rectangular_window")
def _ones(like: TensorBase, size: int) -> Any:
    return k.full([size], 1, like._spec.dtype.to_real())


# Ranges

define(
    "arange:range range_v2:",
    "start:Start end:End step:Step -> out:Out",
    dtype=pir_only(None, type="dtype"),
    place=PLACE,
)
define("linspace", "start stop number:Num=num", **_MADE)
define("logspace", "start stop num base", **_MADE)


@builds("arange range_v2")
def _arange(name: str, start: TensorBase, end: TensorBase, step: TensorBase, dtype: Any) -> Any:
    return run(name, start, end, step, dtype or start.dtype)


@lowers("arange", "range_v2")
def _write_arange(to: Lowering, dtype: torch.dtype, **bounds: Any) -> Any:
    whole = not any(isinstance(bound, float) and bound % 1 for bound in bounds.values())
    require(whole or dtype.is_floating_point, "a range of integers with fractional bounds")
    return to.same(dtype=dtype, **{name: to.tensor(b, dtype, (1,)) for name, b in bounds.items()})


@lowers("linspace", "logspace")
def _write_spaced(to: Lowering, num: Any, dtype: torch.dtype, **bounds: Any) -> Any:
    tensors = {name: to.tensor(bound, torch.float64, (1,)) for name, bound in bounds.items()}
    return to.same(num=to.tensor(num, torch.int32, (1,)), dtype=dtype, **tensors)
