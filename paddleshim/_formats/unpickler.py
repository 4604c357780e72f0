"""Unpickling plain data: containers, numbers and arrays, and nothing that could run code."""

from __future__ import annotations

import _compat_pickle
import argparse
import collections
import math
import pickle
import re
import struct
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from paddleshim._formats.damage import Source, check_depth

TRUST_VARIABLE = "PADDLESHIM_TRUST_CHECKPOINTS"

_LONGEST_RANGE = 2**24
#: Text longer than this, between an array and its state, is its elements.
_LONG_TEXT = 4096


class UntrustedError(pickle.UnpicklingError):
    """A file asks for more than plain data."""

    def __init__(self, wanted: str) -> None:
        super().__init__(
            f"the file refers to {wanted}, which is not plain data, so loading it could run "
            f"code. If you trust the file, pass trusted=True or set {TRUST_VARIABLE}=1."
        )


def _eval(source: Any, scope: Any = None) -> Any:
    """Paddle stores a static-graph tensor as the call `eval("data", {"data": array})`."""
    if type(source) is not str or source != "data" or type(scope) is not dict or len(scope) != 1:
        raise UntrustedError("builtins.eval")
    return scope["data"]


def _bytes(data: Any) -> Any:
    """Python 2's strings of bytes are read as Latin-1 text."""
    if type(data) not in (str, bytes, bytearray):
        raise TypeError(f"expected bytes, not {type(data).__name__}")
    return data.encode("latin1") if isinstance(data, str) else data


def _scalar(dtype: np.dtype, data: Any) -> Any:
    return np.frombuffer(_bytes(data), dtype)[0] if dtype.itemsize else dtype.type()


def _frombuffer(data: Any, dtype: np.dtype, shape: Any, order: Any, axes: Any = None) -> np.ndarray:
    flat = np.frombuffer(_bytes(data), dtype)
    return flat.reshape(shape, order=order) if axes is None else flat.reshape(shape).transpose(axes)


def _bare_dtype(code: str, *_: Any) -> np.dtype:
    """A kind and a size. Numpy would parse much more."""
    if not re.fullmatch(r"[A-Za-z]\d+", code):
        raise ValueError(f"an array in it has the unknown dtype {code!r}")
    return np.dtype(code, copy=True)


def _dtype(bare: np.dtype, state: tuple[Any, ...]) -> np.dtype:
    """Numpy's `__setstate__` believes sizes and flags, with which a file could forge pointers."""
    _, order, subarray, names, fields, size, _, _, *metadata = state
    if names is not None:
        formats, offsets = ([fields[name][at] for name in names] for at in (0, 1))
        return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size})
    if bare.kind in "mM":
        unit, count, *_ = metadata[0][1]
        bare = np.dtype(f"{bare.kind}8[{count}{_bytes(unit).decode()}]")
    return bare.newbyteorder(order) if subarray is None else np.dtype(subarray)


def _fill(array: np.ndarray, state: tuple[Any, ...]) -> None:
    """A large array keeps the memory that was read from the file."""
    _, shape, dtype, _, data = state
    if array.size or not isinstance(dtype, np.dtype) or set(map(type, shape)) - {int}:
        raise ValueError("an array in it is malformed")
    if len(data) != math.prod(shape) * (1 if dtype.hasobject else dtype.itemsize):
        raise ValueError(f"an array of shape {list(shape)} has data of length {len(data)}")
    array.__setstate__(state)


_NAMESPACES = (argparse.Namespace, types.SimpleNamespace)
_CLASSES = (
    *(tuple, list, dict, set, frozenset, slice, range, bytes, bytearray, str, int, float, complex),
    *(collections.OrderedDict, collections.defaultdict, collections.deque, *_NAMESPACES),
)
#: Every global that a file may name, by package: numpy has moved its own between submodules.
_ALLOWED: dict[tuple[str, str], Any] = {
    **{(kind.__module__, kind.__name__): kind for kind in _CLASSES},
    ("builtins", "eval"): _eval,
    ("_codecs", "encode"): lambda text, _: _bytes(text),  # protocol 2 spells bytes so
    ("numpy", "ndarray"): None,  # it is only ever an argument of `_reconstruct`
    ("numpy", "_reconstruct"): lambda *_: np.empty(0, np.int8),
    ("numpy", "dtype"): _bare_dtype,
    ("numpy", "scalar"): _scalar,
    ("numpy", "_frombuffer"): _frombuffer,
}


def _is_long_text(item: Any) -> bool:
    return type(item) is str and len(item) > _LONG_TEXT


class _Opcodes(dict[int, Callable[[Any], None]]):
    def __missing__(self, code: int) -> Any:
        raise pickle.UnpicklingError(f"it is damaged, or is not a pickle (opcode {code:#04x})")


class DataUnpickler(pickle._Unpickler):
    """Python's unpickler, whose steps can be checked. The one in C allocates what it is told to."""

    stack: list[Any]
    memo: dict[int, Any]
    read: Callable[[int], bytes]
    dispatch = _Opcodes(pickle._Unpickler.dispatch)

    def __init__(self, source: Source) -> None:
        super().__init__(source, encoding="latin1")
        self._depths: dict[int, int] = {}

    def find_class(self, module: str, name: str) -> Any:
        module, name = _compat_pickle.NAME_MAPPING.get((module, name), (module, name))
        module = _compat_pickle.IMPORT_MAPPING.get(module, module)
        if (key := (module.partition(".")[0], name)) not in _ALLOWED:
            raise UntrustedError(f"{module}.{name}")
        return _ALLOWED[key]

    def _measure(self) -> None:
        """Hashing a tuple recurses in C, with no limit of its own."""
        if type(made := self.stack[-1]) is tuple:
            inner = (self._depths.get(id(item), 1) for item in made if type(item) is tuple)
            self._depths[id(made)] = 1 + max(inner, default=0)
            check_depth(self._depths[id(made)])

    def _reduce(self) -> None:
        arguments, function = self.stack.pop(), self.stack.pop()
        self._instantiate(function, arguments)

    def _instantiate(self, function: Any, arguments: Any) -> None:
        sized = (
            function in (bytes, bytearray) and arguments and not hasattr(arguments[0], "__len__")
        )
        if sized or (function is range and len(range(*arguments)) > _LONGEST_RANGE):
            raise UntrustedError(f"builtins.{function.__name__} of a size that it does not hold")
        self.stack.append(function(*arguments))
        self._measure()

    def _new(self) -> None:
        _, kind = self.stack.pop(), self.stack.pop()
        self.stack.append(_NAMESPACES[_NAMESPACES.index(kind)]())

    def _bytearray(self) -> None:
        self.stack.append(bytearray(self.read(*struct.unpack("<Q", self.read(8)))))

    def _build(self) -> None:
        state, made = self.stack.pop(), self.stack[-1]
        if isinstance(made, np.dtype):
            self.stack[-1] = _dtype(made, state)
            for key in self._remembered_since(made)[-1:]:
                self.memo[key] = self.stack[-1]
        elif isinstance(made, np.ndarray):
            _fill(made, state)
            for key in self._remembered_since(made):  # old protocols hold the elements twice
                item = self.memo[key]
                if any(map(_is_long_text, item if type(item) is tuple else [item])):
                    self.memo[key] = None
        elif type(made) in (*_NAMESPACES, collections.OrderedDict):
            vars(made).update(state)
        else:
            raise UntrustedError(f"the state of a {type(made).__name__}")

    def _remembered_since(self, made: Any) -> list[int]:
        """The memo's keys, from the newest back to that of `made`."""
        keys = []
        for key in reversed(self.memo):
            keys.append(key)
            if self.memo[key] is made:
                return keys
        return []


def _measuring(step: Callable[[Any], None]) -> Callable[[DataUnpickler], None]:
    def load(self: DataUnpickler) -> None:
        step(self)
        self._measure()

    return load


_steps = DataUnpickler.dispatch
_steps[ord(pickle.REDUCE)], _steps[ord(pickle.BUILD)] = DataUnpickler._reduce, DataUnpickler._build
_steps[ord(pickle.NEWOBJ)] = DataUnpickler._new
_steps[ord(pickle.BYTEARRAY8)] = DataUnpickler._bytearray
for _code in pickle.TUPLE + pickle.TUPLE1 + pickle.TUPLE2 + pickle.TUPLE3:
    _steps[_code] = _measuring(_steps[_code])
for _code in pickle.NEWOBJ_EX + pickle.EXT1 + pickle.EXT2 + pickle.EXT4:
    del _steps[_code]  # other ways to make or to name a class, which no plain data needs
