"""What the conversion of functions reports, to the logger named "Dynamic-to-Static"."""

from __future__ import annotations

import ast
import logging
import os
from dataclasses import dataclass

from paddleshim._core.namespace import export

_logger = logging.getLogger("Dynamic-to-Static")
_logger.setLevel(logging.INFO)


@dataclass
class _Channel:
    variable: str
    level: int | None = None
    to_stdout: bool = False

    def get(self) -> int:
        return int(os.environ.get(self.variable, -1)) if self.level is None else self.level

    def set(self, level: int | None, to_stdout: bool) -> None:
        if not isinstance(level, (int, type(None))):
            raise TypeError(f"the level must be an integer, but received {level!r}")
        self.level, self.to_stdout = level, to_stdout

    def write(self, message: str) -> None:
        _logger.log(logging.INFO if _logger.hasHandlers() else logging.WARNING, message)
        if self.to_stdout:
            print(message)


_messages, _code = _Channel("TRANSLATOR_VERBOSITY"), _Channel("TRANSLATOR_CODE_LEVEL")
get_verbosity, get_code_level = _messages.get, _code.get


def set_verbosity(level: int = 0, also_to_stdout: bool = False) -> None:
    """From level 1, log each function that is converted."""
    _messages.set(level, also_to_stdout)


def set_code_level(level: int = 100, also_to_stdout: bool = False) -> None:
    """From level 1, log the rewritten code of each function that is converted."""
    _code.set(level, also_to_stdout)


def log(level: int, message: str) -> None:
    """Log a message if the verbosity is at least `level`."""
    if _messages.get() >= level:
        _messages.write(message)


def log_code(definition: ast.AST) -> None:
    """Log rewritten code if that was asked for."""
    if _code.get() > 0:
        _code.write(ast.unparse(definition))


export(globals())
