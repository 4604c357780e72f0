"""`paddle.distributed.io`. With no parameter server, every process has its state at hand."""

from __future__ import annotations

from typing import Any

from paddleshim._core.namespace import export
from paddleshim._ir.program import Program
from paddleshim.static import io as _io


def is_persistable(var: Any) -> bool:
    """Whether a variable is state."""
    return var.persistable


def save_persistables(
    executor: Any, dirname: str, main_program: Program | None = None, filename: str | None = None
) -> Any:
    """Write a program's state, a file for each variable or all in `filename`."""
    return _io.save_vars(executor, dirname, main_program, None, _io.is_persistable, filename)


def load_persistables(
    executor: Any, dirname: str, main_program: Program | None = None, filename: str | None = None
) -> None:
    """Read what `save_persistables` wrote."""
    _io.load_vars(executor, dirname, main_program, None, _io.is_persistable, filename)


export(globals())
