"""`paddle.framework.io_utils`: the state of static variables, as functions."""

from __future__ import annotations

from typing import Any

from paddleshim._core.parameter import ParameterBase
from paddleshim._ir.variable import Variable

__all__ = ["get_value", "is_parameter", "is_persistable", "is_pir_fetch_var", "set_value"]

get_value, set_value = Variable.get_value, Variable.set_value


def is_parameter(var: Any) -> bool:
    """Whether a variable is a parameter."""
    return isinstance(var, ParameterBase)


def is_persistable(var: Any) -> bool:
    """Whether a variable keeps its value between runs."""
    return bool(var.persistable)


def is_pir_fetch_var(value: Any) -> bool:
    """Whether a fetch operator made this variable. None does: fetching adds no operator."""
    return False
