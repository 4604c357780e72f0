"""Reading the signatures of functions."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from paddleshim._core.namespace import export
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


export(globals())
