"""The protobuf wire format, as much of it as Paddle's files use."""

from __future__ import annotations

import struct
from collections import defaultdict
from typing import Any

import numpy as np

_VARINT, _FIXED64, _DELIMITED, _FIXED32 = 0, 1, 2, 5
#: For each fixed-width kind of field: its wire type and `struct` format.
_FIXED = {"float": (_FIXED32, "<f"), "double": (_FIXED64, "<d")}
_WIDTHS = {_FIXED32: 4, _FIXED64: 8}


def _varint(number: int) -> bytes:
    number &= 2**64 - 1
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])


def field(number: int, kind: str, *values: Any) -> bytes:
    """A field, once for each value. `kind` is int, bool, float, double, str or bytes."""
    if kind in _FIXED:
        wire, layout = _FIXED[kind]
        with np.errstate(over="ignore"):  # as in C, what is too large becomes infinite
            bodies = [np.array(value, layout).tobytes() for value in values]
    elif kind in ("int", "bool"):
        wire, bodies = _VARINT, [_varint(int(value)) for value in values]
    else:
        payloads = [value.encode() if kind == "str" else value for value in values]
        wire, bodies = _DELIMITED, [_varint(len(payload)) + payload for payload in payloads]
    key = _varint(number << 3 | wire)
    return b"".join(key + body for body in bodies)


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    number = 0
    for count, byte in enumerate(data[at : at + 10]):
        number |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return number - (number >> 63 << 64), at + count + 1
    raise ValueError("a protobuf number is cut short")


class Message:
    """A parsed message. Its fields are decoded when they are asked for by number and kind."""

    def __init__(self, data: bytes = b"") -> None:
        self._fields: dict[int, list[Any]] = defaultdict(list)
        at = 0
        while at < len(data):
            key, at = _read_varint(data, at)
            wire = key & 7
            if wire == _VARINT:
                number, at = _read_varint(data, at)
                self._fields[key >> 3].append(number)
                continue
            size, at = _read_varint(data, at) if wire == _DELIMITED else (_WIDTHS.get(wire, -1), at)
            if not 0 <= size <= len(data) - at:
                raise ValueError("a protobuf field is cut short, or this is not protobuf")
            self._fields[key >> 3].append(data[at : at + size])
            at += size

    def all(self, number: int, kind: str) -> list[Any]:
        """Every value of a field. `kind` is as for `field`, or "message"."""
        values: list[Any] = []
        for raw in self._fields.get(number, ()):
            if kind in ("int", "bool"):
                values += [raw] if isinstance(raw, int) else _packed(raw)
            elif isinstance(raw, int) or (kind in _FIXED and len(raw) % 4):
                raise ValueError(f"protobuf field {number} is not a {kind}")
            elif kind in _FIXED:
                values += [value for (value,) in struct.iter_unpack(_FIXED[kind][1], raw)]
            else:
                values.append(raw.decode() if kind == "str" else Message(raw))
        return list(map(bool, values)) if kind == "bool" else values

    def one(self, number: int, kind: str) -> Any:
        """The value of a field, or the zero of its kind."""
        values = self.all(number, kind)
        return values[-1] if values else _ZEROS.get(kind, float)()


_ZEROS: dict[str, Any] = {"int": int, "bool": bool, "str": str, "message": Message}


def _packed(data: bytes) -> list[int]:
    numbers, at = [], 0
    while at < len(data):
        number, at = _read_varint(data, at)
        numbers.append(number)
    return numbers
