"""`paddle.base.data_feeder`: the argument checks that other libraries borrow from Paddle."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from paddleshim._core.aliases import DTypeLike
from paddleshim._core.dtype import as_paddle, as_torch, as_var_type, dtype_name
from paddleshim._core.namespace import export
from paddleshim._core.tensor import TensorBase
from paddleshim._ir.recorder import in_dynamic_mode

_NAMES = "bool int8 uint8 int16 int32 int64 uint16 float16 float32 float64 complex64 complex128"
_PADDLE_DTYPE_2_NUMPY_DTYPE = {
    spelling: name
    for name in _NAMES.split()
    for spelling in (as_var_type(name), as_paddle(as_torch(name)))
}


def convert_dtype(dtype: DTypeLike) -> str:
    """The name of the numpy dtype that carries a dtype: "uint16" for bfloat16."""
    name = dtype_name(dtype)
    return "uint16" if name == "bfloat16" else name


def check_type(
    input: Any, input_name: str, expected_type: Any, op_name: str, extra_message: str = ""
) -> None:
    """In static mode, refuse an argument of another type."""
    if not in_dynamic_mode() and not isinstance(input, expected_type):
        raise TypeError(
            f"{op_name}: {input_name} must be {expected_type}, not {type(input)}. {extra_message}"
        )


def check_dtype(
    input_dtype: Any,
    input_name: str,
    expected_dtype: Collection[str],
    op_name: str,
    extra_message: str = "",
) -> None:
    """In static mode, refuse a dtype that is not listed."""
    if not in_dynamic_mode() and (name := convert_dtype(input_dtype)) not in expected_dtype:
        raise TypeError(
            f"{op_name}: the dtype of {input_name} must be in {expected_dtype}, "
            f"but is {name}. {extra_message}"
        )


def check_variable_and_dtype(
    input: Any,
    input_name: str,
    expected_dtype: Collection[str],
    op_name: str,
    extra_message: str = "",
) -> None:
    """In static mode, refuse all but a tensor of a listed dtype."""
    check_type(input, input_name, TensorBase, op_name, extra_message)
    check_dtype(input.dtype, input_name, expected_dtype, op_name, extra_message)


export(globals())
