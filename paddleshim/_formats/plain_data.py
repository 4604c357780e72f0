"""What a checkpoint may hold besides tensors, and how each kind is made without trusting the file.

A pickle makes an object in up to three steps, and each has a table here: it names a class or a
function (`NAMES`), calls it (`CALLS`) or asks for a blank instance (`BLANKS`), and hands the result
a state (`STATES`). A step that could allocate more than the file holds, or that would believe a
size or an index, is checked first.
"""

from __future__ import annotations

import argparse
import collections
import datetime
import decimal
import fractions
import math
import os
import pathlib
import pickle
import random
import re
import time
import types
import uuid
import zoneinfo
from collections.abc import Callable
from typing import Any

import numpy as np

from paddleshim._core import errors, versions
from paddleshim._core.dtype import DataType, VarType
from paddleshim._core.generator_state import GeneratorState
from paddleshim._core.tensor import Size

TRUST_VARIABLE = "PADDLESHIM_TRUST_CHECKPOINTS"

_LONGEST_RANGE = 2**24
_LARGEST_SEED_POOL = 1024


class UntrustedError(pickle.UnpicklingError):
    """A file asks for more than plain data."""

    def __init__(self, wanted: str) -> None:
        super().__init__(
            f"the file refers to {wanted}, which is not plain data, so loading it could run "
            f"code. If you trust the file, pass trusted=True or set {TRUST_VARIABLE}=1."
        )


class Pending:
    """Stands for an object that can only be made once its state has been read."""

    def __init__(self, make: Callable[[Any], Any]) -> None:
        self.make = make


# Python's own


def _eval(source: Any, scope: Any = None) -> Any:
    """Paddle stores a static-graph tensor as the call `eval("data", {"data": array})`."""
    if type(source) is not str or source != "data" or type(scope) is not dict or len(scope) != 1:
        raise UntrustedError("builtins.eval")
    return scope["data"]


def as_bytes(data: Any, encoding: Any = None) -> Any:
    """Protocol 2 spells bytes as Latin-1 text, and Python 2's strings are read as that too."""
    if type(data) not in (str, bytes, bytearray):
        raise TypeError(f"expected bytes, not {type(data).__name__}")
    return data.encode("latin1") if isinstance(data, str) else data


def _only_of(make: Callable[..., Any], *kinds: type) -> Callable[..., Any]:
    """`make`, for arguments of these types only. From others it could make something huge."""

    def checked(*arguments: Any) -> Any:
        if not all(type(argument) in kinds for argument in arguments):
            raise UntrustedError(f"{make.__name__} of a size that it does not hold")
        return make(*arguments)

    return checked


def _range(*bounds: int) -> range:
    if len(range(*bounds)) > _LONGEST_RANGE:
        raise UntrustedError("range of a size that it does not hold")
    return range(*bounds)


def _fraction(*parts: Any) -> fractions.Fraction:
    """Python 3.10 stores the text "1/3", and later ones the two integers."""
    numbers = parts[0].split("/") if type(parts[0]) is str else parts
    return fractions.Fraction(*map(_only_of(int, int, str), numbers))


def _set_attributes(made: Any, state: dict[str, Any]) -> None:
    vars(made).update(state)


def _getattr(owner: Any, name: str) -> Any:
    """A method or an inner class is stored as an attribute of its class."""
    if owner is zoneinfo.ZoneInfo and name == "_unpickle":
        return _zone
    if owner is VarType and name == "VarType":
        return VarType
    raise UntrustedError("builtins.getattr")


def _zone(key: str, from_cache: bool) -> zoneinfo.ZoneInfo:
    return zoneinfo.ZoneInfo(key)


# Arrays


def _empty_array(*_: Any) -> np.ndarray:
    return np.empty(0, np.int8)


def _scalar(dtype: np.dtype, data: Any) -> Any:
    return np.frombuffer(as_bytes(data), dtype)[0] if dtype.itemsize else dtype.type()


def _frombuffer(data: Any, dtype: np.dtype, shape: Any, order: Any, axes: Any = None) -> np.ndarray:
    flat = np.frombuffer(as_bytes(data), dtype)
    return flat.reshape(shape, order=order) if axes is None else flat.reshape(shape).transpose(axes)


def _bare_dtype(code: str, *_: Any) -> Pending:
    """A kind and a size. Numpy would parse much more."""
    if not re.fullmatch(r"[A-Za-z]\d+", code):
        raise ValueError(f"an array in it has the unknown dtype {code!r}")
    return Pending(lambda state: _dtype(np.dtype(code), state))


def _dtype(bare: np.dtype, state: tuple[Any, ...]) -> np.dtype:
    """Numpy's `__setstate__` believes sizes and flags, with which a file could forge pointers."""
    _, order, subarray, names, fields, size, _, _, *metadata = state
    if names is not None:
        formats, offsets = ([fields[name][at] for name in names] for at in (0, 1))
        return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size})
    if bare.kind in "mM":
        unit, count, *_ = metadata[0][1]
        bare = np.dtype(f"{bare.kind}8[{count}{as_bytes(unit).decode()}]")
    return bare.newbyteorder(order) if subarray is None else np.dtype(subarray)


def _fill(array: np.ndarray, state: tuple[Any, ...]) -> None:
    """A large array keeps the memory that was read from the file."""
    _, shape, dtype, _, data = state
    if array.size or not isinstance(dtype, np.dtype) or set(map(type, shape)) - {int}:
        raise ValueError("an array in it is malformed")
    if len(data) != math.prod(shape) * (1 if dtype.hasobject else dtype.itemsize):
        raise ValueError(f"an array of shape {list(shape)} has data of length {len(data)}")
    array.__setstate__(state)


# Numpy's random generators

_BIT_GENERATORS: dict[str, Any] = {
    name: getattr(np.random, name) for name in ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
}


def _checked_position(state: dict[str, Any]) -> dict[str, Any]:
    """Numpy would read the next number from wherever the state points."""
    at, buffered = dict(state["state"]).get("pos", 0), state.get("buffer_pos", 0)
    if not (type(at) is type(buffered) is int and 0 <= at <= 624 and 0 <= buffered <= 4):
        raise ValueError("a random generator in it points outside its own state")
    return state


def _new_bits(given: Any, seeds: Any = None) -> Any:
    """Numpy 1 stores a bit generator's name, and numpy 2 its class."""
    return _BIT_GENERATORS[given if isinstance(given, str) else given.__name__](seeds)


def _bit_generator(given: Any = "MT19937") -> Pending:
    def make(state: Any) -> Any:
        state, seeds = state if isinstance(state, tuple) else (state, None)
        bits = _new_bits(given, seeds if isinstance(seeds, np.random.SeedSequence) else None)
        bits.state = _checked_position(state)
        return bits

    return Pending(make)


def _around_bits(kind: Any) -> Callable[..., Any]:
    def make(bits: Any = "MT19937", *_: Any) -> Any:
        return kind(bits if isinstance(bits, np.random.BitGenerator) else _new_bits(bits))

    return make


def _seed_sequence(*_: Any) -> Pending:
    def make(state: tuple[Any, ...]) -> np.random.SeedSequence:
        entropy, spawned, _, size, key = state
        if not size <= _LARGEST_SEED_POOL:
            raise UntrustedError("SeedSequence of a size that it does not hold")
        return np.random.SeedSequence(
            entropy, spawn_key=key, pool_size=size, n_children_spawned=spawned
        )

    return Pending(make)


# Paddle's own


def _enumerated(state: Any) -> int:
    return state[0] if isinstance(state, tuple) else state


def _numbered_as_in_3(number: int) -> DataType:
    for member in DataType:
        if member._value_ == number:
            return member
    raise ValueError(f"{number} is not the number of a dtype")


def _paddle_dtype(state: Any) -> DataType | VarType:
    """`paddle.dtype` is stored as a number, and Paddle 3 changed what the numbers mean."""
    number = _enumerated(state)
    if not 1 <= number <= 6:  # only one of the two numberings has a dtype here
        return _numbered_as_in_3(number) if 7 <= number < 20 else VarType(number)
    if not versions.release.pir:
        return VarType(number)
    errors.warn(
        f"the checkpoint holds a dtype that is {DataType(number)} in Paddle 3, as it is read now, "
        f"and {VarType(number)} in Paddle 2. If Paddle 2 wrote it, select that release."
    )
    return DataType(number)


def generator_state(state: Any) -> GeneratorState:
    """From Paddle's tuple, or from the attributes of one of ours."""
    if isinstance(state, tuple):
        return GeneratorState.from_paddle(*state)
    made = object.__new__(GeneratorState)
    made._seed, made._bytes = state["_seed"], state["_bytes"]
    return made


#: Classes of Paddle's that it pickles, by their last name.
_PADDLES: dict[str, Any] = {
    "dtype": DataType,
    "DataType": DataType,
    **dict.fromkeys(["VarDesc", "VarDesc.VarType", "VarType"], VarType),
    "GeneratorState": GeneratorState,
    "Size": Size,
}

# The tables

_NAMESPACES = (argparse.Namespace, types.SimpleNamespace)
#: A concrete path of another system can only be a pure one here.
_PATHS = {
    "PurePosixPath": pathlib.PurePosixPath,
    "PureWindowsPath": pathlib.PureWindowsPath,
    "PosixPath": pathlib.PurePosixPath if os.name == "nt" else pathlib.PosixPath,
    "WindowsPath": pathlib.WindowsPath if os.name == "nt" else pathlib.PureWindowsPath,
}
#: Classes that are safe to call with any plain data.
_HARMLESS: tuple[Any, ...] = (
    *(tuple, list, dict, set, frozenset, slice, float, complex, bool, Size, *_NAMESPACES),
    *(collections.OrderedDict, collections.defaultdict, collections.deque, collections.Counter),
    *(datetime.date, datetime.time, datetime.datetime, datetime.timedelta, datetime.timezone),
    *(time.struct_time, random.Random, *_PATHS.values()),
)
#: Functions that only pickles name, and what stands in for each.
_FUNCTIONS: dict[tuple[str, str], Callable[..., Any]] = {
    ("builtins", "eval"): _eval,
    ("builtins", "getattr"): _getattr,
    ("_codecs", "encode"): as_bytes,
    ("numpy", "_reconstruct"): _empty_array,
    ("numpy", "scalar"): _scalar,
    ("numpy", "_frombuffer"): _frombuffer,
    ("numpy", "__bit_generator_ctor"): _bit_generator,
    ("numpy", "__generator_ctor"): _around_bits(np.random.Generator),
    ("numpy", "__randomstate_ctor"): _around_bits(np.random.RandomState),
    ("numpy", "__pyx_unpickle_SeedSequence"): _seed_sequence,
}

#: What a file may call, and the function that is called in its place.
CALLS: dict[Any, Callable[..., Any]] = {
    **{function: function for function in (*_HARMLESS, *_FUNCTIONS.values(), _zone)},
    **{kind: _only_of(kind, str, bytes, list) for kind in (bytes, bytearray)},
    **{kind: _only_of(kind, str, int) for kind in (str, int, decimal.Decimal)},
    type: _only_of(type, types.NoneType, types.EllipsisType),
    range: _range,
    fractions.Fraction: _fraction,
    np.dtype: _bare_dtype,
}

#: Classes that a file may make blank, to be filled by a state.
BLANKS: dict[Any, Callable[[], Any]] = {
    **{kind: kind for kind in _NAMESPACES},
    uuid.UUID: lambda: Pending(lambda state: uuid.UUID(int=state["int"])),
    DataType: lambda: Pending(_paddle_dtype),
    VarType: lambda: Pending(lambda state: VarType(_enumerated(state))),
    GeneratorState: lambda: Pending(generator_state),
}

#: How each kind of object takes a state.
STATES: dict[type, Callable[[Any, Any], object]] = {
    np.ndarray: _fill,
    **dict.fromkeys((*_NAMESPACES, collections.OrderedDict), _set_attributes),
    random.Random: random.Random.setstate,
    np.random.RandomState: lambda it, state: it.set_state(_checked_position(state)),
    np.random.Generator: lambda it, s: setattr(it.bit_generator, "state", _checked_position(s)),
}

_NUMPY_TYPES = {*np.sctypeDict.values(), np.generic, np.number, np.integer, np.floating}
_CLASSES = (
    *(kind for kind in CALLS if isinstance(kind, type) and kind is not Size),
    *(object, uuid.UUID, zoneinfo.ZoneInfo),
    *(np.ndarray, np.random.SeedSequence, *_BIT_GENERATORS.values(), *_NUMPY_TYPES),
)
#: What a file may name, by package: numpy and pathlib have moved their own between submodules.
NAMES: dict[tuple[str, str], Any] = {
    **{(kind.__module__.partition(".")[0], kind.__name__): kind for kind in _CLASSES},
    **{("pathlib", name): kind for name, kind in _PATHS.items()},
    **{("paddle", name): kind for name, kind in _PADDLES.items()},
    **{("numpy", name): np.bool_ for name in ("bool", "bool_")},
    ("builtins", "Ellipsis"): Ellipsis,
    **_FUNCTIONS,
}
