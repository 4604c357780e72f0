"""The functions of `_C_ops` that declare or store a program's variables, and compute nothing."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from paddleshim._core.aliases import DTypeLike
from paddleshim._core.dtype import as_torch
from paddleshim._core.spec import Spec
from paddleshim._ir.program import default_main_program
from paddleshim._ir.variable import Variable
from paddleshim._ops.append import store


def data(name: str, shape: Sequence[int], dtype: DTypeLike, place: object = None) -> Variable:
    """A variable to feed. It is placed where the program runs."""
    block = default_main_program().global_block()
    variable = block.add_input(name, Spec(tuple(shape), as_torch(dtype)))
    variable.is_data = variable.stop_gradient = True
    return variable


def parameter(name: str) -> Variable:
    """The main program's parameter of that name."""
    return default_main_program().global_block().var(name)


def _keep(value: Variable, name: str, is_parameter: bool) -> None:
    block = default_main_program().global_block()
    if not block.has_var(name):
        block.add_input(name, value._spec.bare(), persistable=True, parameter=is_parameter)
    elif not block.var(name).persistable:
        raise ValueError(f"{name} is the name of a variable that is not persistable")
    store(block.var(name), value)


def set_parameter(value: Variable, name: str) -> None:
    """Have each run leave `value` in the scope, as the parameter of that name."""
    _keep(value, name, is_parameter=True)


def set_persistable_value(value: Variable, name: str) -> None:
    """Have each run leave `value` in the scope, under that name."""
    _keep(value, name, is_parameter=False)


def builtin_combine(values: Sequence[Variable]) -> list[Variable]:
    """Several values as one operand, which here is a plain list."""
    return list(values)


FUNCTIONS: dict[str, Callable[..., object]] = {
    "builtin_combine": builtin_combine,
    "builtin_split": builtin_combine,
    "data": data,
    "parameter": parameter,
    "set_parameter": set_parameter,
    "set_persistable_value": set_persistable_value,
    "update_parameter": set_parameter,
}
