"""`paddle.pir.core`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._core import unique_name
from paddleshim._core.aliases import DTypeLike
from paddleshim._core.dtype import DataType, VarType, as_paddle, as_torch
from paddleshim._core.parameter import persistent
from paddleshim._ir.block import set_options
from paddleshim._ir.program import (
    Program,
    default_main_program,
    default_startup_program,
    program_guard,
)

__all__ = [
    "DataType",
    "Program",
    "clone_program",
    "convert_np_dtype_to_dtype_",
    "create_parameter",
    "create_persistable_value",
    "datatype_to_vartype",
    "default_main_program",
    "default_startup_program",
    "program_guard",
    "set_state_dict",
    "vartype_to_datatype",
]

set_state_dict = Program.set_state_dict
vartype_to_datatype = {old: new for old in VarType for new in DataType if old == new}
datatype_to_vartype = {new: old for old, new in vartype_to_datatype.items()}


def convert_np_dtype_to_dtype_(np_dtype: Any) -> DataType:
    """The `DataType` for any spelling of a dtype."""
    return as_paddle(as_torch(np_dtype))


def clone_program(program: Program) -> tuple[Program, tuple[list[Any], list[Any]]]:
    """A copy of a program, with the variables of the original and their counterparts."""
    copy, originals = program.clone(), list(program.list_vars())
    return copy, (originals, [copy.resolve(variable) for variable in originals])


def _state(name: str, shape: Sequence[int], dtype: Any, initializer: Any, parameter: bool) -> Any:
    if initializer is None:
        raise ValueError(f"{name} needs an initializer")

    def initialize(state: Any) -> None:
        initializer(state, default_main_program().current_block())

    return persistent(name, shape, dtype, initialize, parameter)


def create_parameter(
    dtype: Any, shape: Sequence[int], name: str | None = None, **kwargs: Any
) -> Any:
    """A parameter of the main program. The startup program fills it, with `initializer=`."""
    name = name or unique_name.generate("parameter")
    parameter = _state(name, shape, dtype, kwargs.pop("initializer", None), parameter=True)
    set_options(parameter, kwargs)
    return parameter


def create_persistable_value(
    dtype: DTypeLike, shape: Sequence[int], name: str | None = None, *, initializer: Any = None
) -> Any:
    """State of the main program that is not trained. The startup program fills it."""
    name = name or unique_name.generate("persistable_value")
    return _state(name, shape, dtype, initializer, parameter=False)
