"""`vmap`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddleshim import func
from paddleshim.mindspore.nn import Cell, FunctionCell


def vmap(fn: Callable[..., Any], in_axes: Any = 0, out_axes: Any = 0) -> Cell:
    """`fn` for a whole batch at once."""
    return FunctionCell(func.vmap(fn, in_axes, out_axes))
