"""The Python state that a block may change: variables, containers and attributes.

Both branches of an `if` are run, so what the first does must be seen and then undone, even where it
happens in a function that the branch calls.
"""

from __future__ import annotations

import functools
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from types import CellType, CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from paddleshim._core.tensor import TensorBase
from paddleshim.jit.dy2static import _source
from paddleshim.jit.dy2static._values import Forward, TensorList, refuse
from paddleshim.nn.layer.layers import Layer

Contents = dict[Any, Any]

SEQUENCES = (list, deque, set)
#: The largest array that is watched for changes.
_MOST_BYTES = 1 << 16
#: Entries that Python and `Layer` change for their own purposes.
_BOOKKEEPING = ("__warningregistry__", "_buffers", "_non_persistable_buffer_names_set")


def has_attributes(value: Any) -> bool:
    """Whether a value is an object of the user's, which its `__dict__` describes."""
    if isinstance(value, (Layer, SimpleNamespace, TensorList, Forward)):
        return True
    module = type(value).__module__
    foreign = _source.in_library(module) or module.partition(".")[0] in sys.stdlib_module_names
    return not (foreign or isinstance(value, (type, ModuleType, TensorBase))) and bool(
        type(value).__dictoffset__
    )


def read(holder: Any) -> Contents:
    """What a variable's cell, a container or an object holds now."""
    if isinstance(holder, CellType):
        try:
            return {None: holder.cell_contents}
        except ValueError:
            return {}
    if isinstance(holder, (tuple, *SEQUENCES)):
        return dict(enumerate(holder))
    table = holder if isinstance(holder, dict) else vars(holder)
    items = (table | table.get("_buffers", {}) if isinstance(holder, Layer) else table).items()
    return {key: item for key, item in items if not (type(key) is str and key in _BOOKKEEPING)}


def _write_layer(layer: Layer, contents: Contents) -> None:
    """A layer keeps an attribute in another table while it is a tensor."""
    now = read(layer)
    for name in now:
        fits_buffer = isinstance(contents.get(name), (TensorBase, type(None)))
        if name not in contents or (name in layer._buffers and not fits_buffer):
            delattr(layer, name)
    for name, item in contents.items():
        if name not in now or now[name] is not item:
            setattr(layer, name, item)


def write(holder: Any, contents: Contents) -> None:
    """The reverse of `read`."""
    if isinstance(holder, CellType):
        if contents:
            holder.cell_contents = contents[None]
        else:
            del holder.cell_contents
    elif isinstance(holder, SEQUENCES):
        holder.clear()
        (holder.update if isinstance(holder, set) else holder.extend)(contents.values())
    elif isinstance(holder, Layer):
        _write_layer(holder, contents)
    else:
        table = holder if isinstance(holder, dict) else vars(holder)
        for key in read(holder).keys() - contents.keys():
            del table[key]
        for key, item in contents.items():
            table[key] = item


def _same(first: Contents, second: Contents) -> bool:
    return first.keys() == second.keys() and all(first[key] is second[key] for key in first)


def _global_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)


class Snapshot:
    """Everything mutable that some functions can reach, as it is now."""

    def __init__(self, functions: Iterable[Any]) -> None:
        self.holders: dict[int, Any] = {}
        self.contents: dict[int, Contents] = {}
        self._arrays: list[tuple[np.ndarray, bytes]] = []
        pending, seen = list(functions), {}
        while pending:
            if id(value := pending.pop()) not in seen:
                seen[id(value)] = value
                pending += self._visit(value)

    def _keep(self, holder: Any) -> Iterable[Any]:
        self.holders[id(holder)] = holder
        return self.contents.setdefault(id(holder), read(holder)).values()

    def _visit(self, value: Any) -> Iterable[Any]:
        """Keep a value's contents, and return what it leads to."""
        if isinstance(value, (CellType, dict, *SEQUENCES)):
            return self._keep(value)
        if isinstance(value, tuple):
            return value
        if isinstance(value, MethodType):
            return value.__self__, value.__func__
        if isinstance(value, functools.partial):
            return value.func, value.args, value.keywords
        if isinstance(value, FunctionType) and _source.is_users(value):
            self._keep(value.__globals__)
            named = map(value.__globals__.get, _global_names(value.__code__))
            return *(value.__closure__ or ()), *named
        if isinstance(value, FunctionType) and str(value.__module__).startswith(__package__):
            return value.__closure__ or ()
        if isinstance(value, np.ndarray) and value.nbytes <= _MOST_BYTES:
            self._arrays.append((value, value.tobytes()))
        return self._keep(value) if has_attributes(value) else ()

    def changes(self) -> dict[int, Contents]:
        """By id, the present contents of the holders that have changed."""
        if any(array.tobytes() != elements for array, elements in self._arrays):
            refuse("a numpy array is changed in code that depends on a tensor")
        now = {key: read(holder) for key, holder in self.holders.items()}
        return {key: held for key, held in now.items() if not _same(held, self.contents[key])}

    def restore(self) -> None:
        """Put everything back."""
        for key, holder in self.holders.items():
            if not _same(read(holder), self.contents[key]):
                write(holder, self.contents[key])
