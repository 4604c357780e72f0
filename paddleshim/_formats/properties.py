"""The constants that `jit.save` keeps beside a model, in its `.meta` file."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partialmethod
from typing import Any

from paddleshim._formats import messages

Constant = float | str | Sequence[float] | Sequence[str]

#: The file's code for each kind of value, by the name of the field that holds it.
_KINDS = {"float": 1, "int": 2, "string": 3, "floats": 6, "ints": 7, "strings": 8}


class Property:
    """A list of numbers, strings and lists of them, each of which may have a name."""

    def __init__(self) -> None:
        self._message = messages.parse("Properties", b"")

    def _set(self, kind: str, *name_and_value: Constant) -> None:
        *name, value = name_and_value
        named = {"name": name[0]} if name else {}
        self._message.entries.add(type=_KINDS[kind], **named, **{kind: value})

    set_float, set_floats = partialmethod(_set, "float"), partialmethod(_set, "floats")
    set_int, set_ints = partialmethod(_set, "int"), partialmethod(_set, "ints")
    set_string, set_strings = partialmethod(_set, "string"), partialmethod(_set, "strings")

    def add(self, name: str, value: Constant) -> None:
        """Add a value of whichever kind it is."""
        items, plural = (value, "s") if isinstance(value, (list, tuple)) else ([value], "")
        for kind, types in (("int", int), ("float", (int, float)), ("string", str)):
            if all(isinstance(item, types) for item in items):
                plain: Any = [int(item) if isinstance(item, bool) else item for item in items]
                return self._set(kind + plural, name, plain if plural else plain[0])
        raise ValueError(
            f"the property {name} must be a number, a string or a list of either, not {value!r}"
        )

    def get_float(self, key: str | int) -> float:
        """The float of this name, or at this place."""
        for at, entry in enumerate(self._message.entries):
            if key in (at, entry.name):
                if entry.type != _KINDS["float"]:
                    raise ValueError(f"(InvalidArgument) the property {key!r} is not a float")
                return entry.float
        raise ValueError(f"(InvalidArgument) there is no property {key!r}")

    def size(self) -> int:
        """The number of values."""
        return len(self._message.entries)

    def serialize_to_string(self) -> bytes:
        """The contents of a `.meta` file."""
        return self._message.SerializeToString()

    def parse_from_string(self, data: bytes) -> None:
        """Take the values of a `.meta` file in place of these."""
        self._message = messages.parse("Properties", data)
