"""The pickles that `paddle.save` writes: `.pdparams`, `.pdopt` and any other name.

A flat state dict is stored as arrays, with a table of the tensors' names. In any other object a
tensor is the pair `(name, array)`.
"""

from __future__ import annotations

import operator
import os
import pickle
from collections import OrderedDict
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any, BinaryIO

import numpy as np

from paddleshim._core import convert
from paddleshim._core.dtype import DataType, VarType, dtype_name
from paddleshim._core.generator_state import GeneratorState
from paddleshim._core.tensor import ElementCount, Size, Tensor
from paddleshim._formats.damage import Source, check_depth
from paddleshim._formats.plain_data import TRUST_VARIABLE, generator_state
from paddleshim._formats.unpickler import Unpickler
from paddleshim._ir.scope import DenseTensor

NAME_TABLE = "StructuredToParameterName@@"

_SLICE_TABLE = "UnpackBigParamInfor@@"
#: Protocols before 4 cannot hold a huge array, so one over this size is stored in slices.
_SLICE_BYTES = 2**30 - 1
_TENSORS = (Tensor, DenseTensor)
_SEQUENCES = (list, tuple)
_MAPPINGS = (dict, OrderedDict)
#: A generator's state is stored as `{this: its attributes}`, which Paddle can open too.
_GENERATOR = "TorchGeneratorState@@"


def _walk(tree: Any) -> Iterator[Any]:
    """`tree`, and everything in its plain containers. One that is shared is entered once."""
    pending, entered = [tree], set()
    while pending:
        yield (item := pending.pop())
        if type(item) in (*_SEQUENCES, *_MAPPINGS) and id(item) not in entered:
            entered.add(id(item))
            pending += item.values() if isinstance(item, dict) else item


# Writing


class _Pickler(pickle.Pickler):
    """Writes our objects as plain data, so that the file opens without paddleshim."""

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, Tensor):
            return tuple, ((obj.name, convert.to_numpy(obj._t)),)
        if isinstance(obj, DenseTensor):
            return convert.to_numpy(obj._t).__reduce__()
        if isinstance(obj, GeneratorState):
            return dict, ({_GENERATOR: vars(obj)},)
        if isinstance(obj, Size):
            return list, (list(obj),)
        if isinstance(obj, (DataType, VarType)):
            return str, (dtype_name(obj),)
        named = [obj] if isinstance(obj, (type, FunctionType)) else type(obj).__mro__
        ours = any(str(item.__module__).startswith("paddleshim.") for item in named)
        if ours and not isinstance(obj, ElementCount):
            raise ValueError(
                f"paddle.save cannot store a {named[0].__name__}; save its state_dict() instead"
            )
        return NotImplemented


def is_state_dict(obj: Any) -> bool:
    """Whether `obj` is a dict of tensors, perhaps beside dicts that hold none."""
    return isinstance(obj, dict) and all(
        not any(isinstance(item, _TENSORS) for item in _walk(dict(value)))
        if isinstance(value, dict)
        else isinstance(value, _TENSORS)
        for value in obj.values()
    )


def _slice_huge_arrays(state: dict[Any, Any]) -> None:
    table = {}
    for key, array in list(state.items()):
        if isinstance(array, np.ndarray) and array.nbytes > _SLICE_BYTES:
            flat, step = state.pop(key).reshape(-1), _SLICE_BYTES // array.itemsize
            starts = enumerate(range(0, array.size, step))
            slices = {f"{key}@@.{index}": flat[start : start + step] for index, start in starts}
            state.update(slices)
            table[key] = {"OriginShape": array.shape, "slices": list(slices)}
    if table:
        state[_SLICE_TABLE] = table


def write(obj: Any, file: BinaryIO, protocol: int = 4, name_table: bool = True) -> None:
    """Pickle `obj`. Files saved in static mode have no `name_table`."""
    if type(protocol) is not int or not 2 <= protocol <= 4:
        raise ValueError(f"the pickle protocol must be 2, 3 or 4, but received {protocol!r}")
    if is_state_dict(obj):
        names = {key: item.name for key, item in obj.items() if isinstance(item, Tensor)}
        obj = {
            key: convert.to_numpy(item._t) if isinstance(item, _TENSORS) else item
            for key, item in obj.items()
        }
        if name_table:
            obj[NAME_TABLE] = names
        if protocol < 4:
            _slice_huge_arrays(obj)
    _Pickler(file, protocol).dump(obj)


# Reading


def _is_pair(obj: Any) -> bool:
    return type(obj) is tuple and len(obj) == 2 and isinstance(obj[0], str) and _is_numeric(obj[1])


def _is_numeric(obj: Any) -> bool:
    return isinstance(obj, np.ndarray) and obj.dtype.kind in "biufc"


def _replace(tree: Any, matches: Callable[[Any], bool], make: Callable[[Any], Any]) -> Any:
    """`make` of whatever matches. Lists and dicts change in place, so shared ones stay shared."""
    done: dict[int, tuple[Any, Any]] = {}

    def visit(item: Any, depth: int) -> Any:
        if matches(item):
            return make(item)
        if type(item) not in (*_SEQUENCES, *_MAPPINGS):
            return item
        check_depth(depth)
        if id(item) not in done:
            is_mapping = isinstance(item, dict)
            old = item.values() if is_mapping else item
            parts, result = [visit(part, depth + 1) for part in old], item
            if is_mapping:
                item.update(zip(list(item), parts, strict=True))
            elif type(item) is list:
                item[:] = parts
            elif any(map(operator.is_not, parts, old)):
                result = tuple(parts)
            done[id(item)] = item, result
        return done[id(item)][1]

    try:
        return visit(tree, 1)
    finally:
        done.clear()  # `visit` refers to itself, so it would keep the arrays for a while


def _joined(slices: list[np.ndarray], shape: Any) -> np.ndarray:
    """Each slice is freed as soon as it has been copied."""
    whole, at = np.empty(sum(part.size for part in slices), slices[0].dtype), 0
    while slices:
        part = slices.pop(0)
        whole[at : (at := at + part.size)] = part
    return whole.reshape(shape)


def _is_generator(obj: Any) -> bool:
    return type(obj) is dict and len(obj) == 1 and _GENERATOR in obj


def read(
    source: Source,
    make: Callable[[np.ndarray, str | None], Any] = lambda array, name: array,
    keep_name_table: bool = False,
    trusted: bool | None = None,
) -> Any:
    """Unpickle an object, with `make(array, name)` in the place of each tensor."""
    trusted = os.environ.get(TRUST_VARIABLE) == "1" if trusted is None else trusted
    obj = Unpickler(source, trusted).load()
    obj = _replace(obj, _is_generator, lambda record: generator_state(record[_GENERATOR]))
    if isinstance(obj, dict):
        for key, entry in obj.pop(_SLICE_TABLE, {}).items():
            obj[key] = _joined([obj.pop(name) for name in entry["slices"]], entry["OriginShape"])
        if NAME_TABLE in obj:
            names = obj[NAME_TABLE] if keep_name_table else obj.pop(NAME_TABLE)
            for key, name in names.items():
                if _is_numeric(obj.get(key)):
                    obj[key] = make(obj[key], name)
            return obj
    if any(map(_is_pair, _walk(obj))):
        return _replace(obj, _is_pair, lambda pair: make(pair[1], pair[0]))
    return _replace(obj, _is_numeric, lambda array: make(array, None))
