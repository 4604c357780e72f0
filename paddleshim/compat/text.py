"""What `paddle.compat` was until Paddle 2.4: helpers for code that also ran on Python 2."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

int_type = long_type = int
floor_division = operator.floordiv


def _converted(convert: Callable[[Any], Any], obj: Any, inplace: bool) -> Any:
    if not isinstance(obj, (list, set, dict)):
        return convert(obj)
    if isinstance(obj, dict):
        items: Any = {convert(key): convert(value) for key, value in obj.items()}
    else:
        items = (list if isinstance(obj, list) else set)(map(convert, obj))
    if not inplace:
        return items
    obj.clear()
    obj.extend(items) if isinstance(obj, list) else obj.update(items)
    return obj


def to_text(obj: Any, encoding: str = "utf-8", inplace: bool = False) -> Any:
    """Decode bytes, or each item of a list, set or dict that is bytes."""
    return _converted(lambda x: x.decode(encoding) if isinstance(x, bytes) else x, obj, inplace)


def to_bytes(obj: Any, encoding: str = "utf-8", inplace: bool = False) -> Any:
    """Encode a string, or each item of a list, set or dict that is one."""
    return _converted(lambda x: x.encode(encoding) if isinstance(x, str) else x, obj, inplace)


def round(x: float, d: int = 0) -> float:
    """`x` to `d` decimals. Halves go away from zero, as they did in Python 2."""
    return math.copysign(math.floor(abs(x) * 10**d + 0.5) / 10**d, x)


def get_exception_message(exc: BaseException) -> str:
    """`str(exc)`."""
    if exc is None:
        raise AssertionError("there is no exception")
    return str(exc)
