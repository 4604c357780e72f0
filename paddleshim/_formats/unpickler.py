"""Unpickling a checkpoint: by default only plain data, so that a file can run no code."""

from __future__ import annotations

import _compat_pickle
import itertools
import pickle
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from paddleshim._core.dtype import DataType
from paddleshim._formats import plain_data
from paddleshim._formats.damage import Source, check_depth
from paddleshim._formats.plain_data import Pending, UntrustedError, as_bytes

#: Text that spells more bytes than this is not kept beside them.
_LONG_TEXT = 4096
#: How many entries of the memo such text is sought in. It was read just before it is used.
_RECENT = 4


class _Dropped(NamedTuple):
    """An entry of the memo that was freed, and how to make it again."""

    remake: Callable[[], Any]


class _Memo(dict[int, Any]):
    """Everything that the file has made so far, which it may refer to again."""

    def __getitem__(self, key: int) -> Any:
        item = super().__getitem__(key)
        if type(item) is _Dropped:
            item = self[key] = item.remake()
        return item

    def substitute(self, old: Any, new: Any) -> None:
        for key, item in reversed(self.items()):
            if item is old:
                self[key] = new
                return

    def to_bytes(self, holder: tuple[Any, ...], at: int) -> tuple[Any, ...]:
        """`holder`, with bytes for the text at one place.

        Old protocols spell an array's elements as text, which the memo would keep beside them.
        """
        text, before, after = holder[at], holder[:at], holder[at + 1 :]
        data = as_bytes(text)
        if len(data) > _LONG_TEXT:
            for key, item in list(itertools.islice(reversed(self.items()), _RECENT)):
                if item is text:
                    self[key] = _Dropped(lambda: data.decode("latin1"))
                elif item is holder:
                    self[key] = _Dropped(lambda: (*before, data.decode("latin1"), *after))
        return *before, data, *after


class _Opcodes(dict[int, Callable[[Any], None]]):
    def __missing__(self, code: int) -> Any:
        raise pickle.UnpicklingError(f"it is damaged, or is not a pickle (opcode {code:#04x})")


class Unpickler(pickle._Unpickler):
    """Python's unpickler, whose steps can be checked. The one in C allocates what it is told to.

    It makes what `plain_data` lists. For a `trusted` file it makes anything, as pickle does.
    """

    stack: list[Any]
    memo: _Memo
    read: Callable[[int], bytes]
    dispatch = _Opcodes(pickle._Unpickler.dispatch)

    def __init__(self, source: Source, trusted: bool = False) -> None:
        super().__init__(source, encoding="latin1")
        self.memo, self._trusted = _Memo(), trusted
        self._depths: dict[int, int] = {}
        self._pending = 0

    def load(self) -> Any:
        loaded = super().load()
        if self._pending:
            raise ValueError("it is damaged: an object in it has no state")
        return loaded

    def _require_trust(self, wanted: str) -> None:
        if not self._trusted:
            raise UntrustedError(wanted)

    def find_class(self, module: str, name: str) -> Any:
        modern, named = _compat_pickle.NAME_MAPPING.get((module, name), (module, name))
        modern = _compat_pickle.IMPORT_MAPPING.get(modern, modern)
        key = package, _ = modern.partition(".")[0], named
        if key in plain_data.NAMES and (package in ("paddle", "pathlib") or not self._trusted):
            return plain_data.NAMES[key]
        self._require_trust(f"{modern}.{named}")
        return super().find_class(module, name)

    def _measure(self) -> None:
        """Hashing a tuple recurses in C, with no limit of its own."""
        if type(made := self.stack[-1]) is tuple:
            inner = (self._depths.get(id(item), 1) for item in made if type(item) is tuple)
            self._depths[id(made)] = 1 + max(inner, default=0)
            check_depth(self._depths[id(made)])

    def _push(self, made: Any) -> None:
        self._pending += type(made) is Pending
        self.stack.append(made)
        self._measure()

    def _reduce(self) -> None:
        arguments, function = self.stack.pop(), self.stack.pop()
        self._instantiate(function, arguments)

    def _instantiate(self, function: Any, arguments: Any) -> None:
        if function is as_bytes:
            arguments = self.memo.to_bytes(arguments, 0)
        if function is str and _names_a_dtype(arguments):
            self._push(DataType[arguments[0].upper()])
        elif self._trusted:
            self._push(function(*arguments))
        elif function in plain_data.CALLS:
            self._push(plain_data.CALLS[function](*arguments))
        else:
            raise UntrustedError(f"a call of {_name(function)}")

    def _new(self) -> None:
        arguments, kind = self.stack.pop(), self.stack.pop()
        if kind in plain_data.BLANKS:
            self._push(plain_data.BLANKS[kind]())
        else:
            self._require_trust(f"a new {_name(kind)}")
            self._push(kind.__new__(kind, *arguments))

    def _bytearray(self) -> None:
        self.stack.append(bytearray(self.read(*struct.unpack("<Q", self.read(8)))))

    def _build(self) -> None:
        made, state = self.stack[-2:]
        if type(made) is Pending:
            self.stack[-2:] = [made.make(state)]
            self.memo.substitute(made, self.stack[-1])
            self._pending -= 1
        elif self._trusted:
            super().load_build()  # type: ignore[misc]  # the stubs leave out the steps
        elif type(made) in plain_data.STATES:
            if type(made) is np.ndarray and type(state[-1]) is str:
                state = self.memo.to_bytes(state, len(state) - 1)
            plain_data.STATES[type(made)](made, state)
            self.stack.pop()
        else:
            raise UntrustedError(f"the state of a {type(made).__name__}")


def _name(item: Any) -> str:
    return getattr(item, "__name__", type(item).__name__)


def _names_a_dtype(arguments: Any) -> bool:
    """We store a dtype as the call `str("float32")`. To other readers, that is its name."""
    return [*map(type, arguments)] == [str] and arguments[0].upper() in DataType.__members__


def _measuring(step: Callable[[Any], None]) -> Callable[[Unpickler], None]:
    def load(self: Unpickler) -> None:
        step(self)
        self._measure()

    return load


def _if_trusted(step: Callable[[Any], None]) -> Callable[[Unpickler], None]:
    def load(self: Unpickler) -> None:
        self._require_trust("a class by an extension code, or with keyword arguments")
        step(self)

    return load


_steps = Unpickler.dispatch
_steps[ord(pickle.REDUCE)], _steps[ord(pickle.BUILD)] = Unpickler._reduce, Unpickler._build
_steps[ord(pickle.NEWOBJ)] = Unpickler._new
_steps[ord(pickle.BYTEARRAY8)] = Unpickler._bytearray
for _code in pickle.TUPLE + pickle.TUPLE1 + pickle.TUPLE2 + pickle.TUPLE3:
    _steps[_code] = _measuring(_steps[_code])
for _code in pickle.NEWOBJ_EX + pickle.EXT1 + pickle.EXT2 + pickle.EXT4:
    _steps[_code] = _if_trusted(_steps[_code])
