"""`paddle._C_ops`: every operator that has a record, with its arguments in Paddle's order."""

from typing import Any as _Any

from paddleshim import _sparse_operators
from paddleshim._cpp import operators as _custom
from paddleshim._ops import by_name as _by_name
from paddleshim._ops import program_parts as _program_parts
from paddleshim._ops import schema as _schema

_OTHERS = _sparse_operators.OPERATORS | _program_parts.FUNCTIONS
_run_custom_op = _custom.run_custom_op


def __getattr__(name: str) -> _Any:
    return _OTHERS.get(name) or _by_name.operator(name)


def __dir__() -> list[str]:
    return [*filter(str.isidentifier, _schema.SCHEMAS), *_OTHERS]  # not users' `custom_op.NAME`
