"""Reading the signatures and the source of functions, and hints for recording them."""

from __future__ import annotations

import inspect
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

from paddleshim._core.namespace import export
from paddleshim._core.tensor import describe
from paddleshim._ir.variable import Variable
from paddleshim.jit.dy2static._values import Dygraph2StaticException as Dygraph2StaticException


def parse_arg_and_kwargs(function: Callable[..., Any]) -> tuple[list[str], dict[str, Any]]:
    """The names of the positional parameters, without `self`, and the defaults that they have."""
    positional = [
        parameter
        for parameter in inspect.signature(function).parameters.values()
        if parameter.kind < parameter.VAR_POSITIONAL and parameter.name != "self"
    ]
    defaults = {p.name: p.default for p in positional if p.default is not p.empty}
    return [parameter.name for parameter in positional], defaults


def func_to_source_code(function: Callable[..., Any], dedent: bool = True) -> str:
    """The source of a function."""
    source = inspect.getsource(function)
    return textwrap.dedent(source) if dedent else source


def set_dynamic_shape(variable: Any, shape_list: Sequence[int | None]) -> None:
    """Declare a recorded variable's shape, with -1 for each size that a loop will change."""
    if isinstance(variable, Variable):
        spec = variable._spec.with_shape(shape_list)
        if not variable._spec.admits(spec.shape):
            raise ValueError(f"{describe(variable)} cannot have the shape {list(shape_list)}")
        variable.value.spec = spec


export(globals())
