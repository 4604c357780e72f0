"""Calls from rewritten code, which convert the functions and layers that they reach."""

from __future__ import annotations

import copy
import functools
import inspect
from collections.abc import Callable
from contextlib import suppress
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any

from paddleshim._core import errors
from paddleshim._core.tensor import TensorBase
from paddleshim._ir.variable import Variable
from paddleshim.jit.dy2static import _builtins, _heap, _source, convert_operators
from paddleshim.jit.dy2static._values import TensorList, absence, load, recording, refuse
from paddleshim.nn.layer.layers import Layer

#: The attribute of a function or a class that is to run as written.
AS_WRITTEN = "_runs_as_written"


def _for_library(value: Any) -> Any:
    """A value as code that has not been rewritten takes it."""
    value = load(value)
    return value.array if isinstance(value, TensorList) else value


def _returned(value: Any) -> Any:
    value = _for_library(value)
    if isinstance(absence(value), TensorBase):
        errors.warn("a result is None on some paths; there the recorded program gives zeros")
    if isinstance(value, dict):
        twin = copy.copy(value)
        _heap.write(twin, {key: _returned(item) for key, item in value.items()})
        return twin
    if type(value) in (list, tuple) or hasattr(value, "_make"):
        return getattr(value, "_make", type(value))(map(_returned, value))
    return value


def run_converted(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Record a call with its control flow, from code that has not been rewritten."""
    if recording.active:
        return call(function)(*args, **kwargs)
    recording.reset()
    recording.active = True
    try:
        return _returned(call(function)(*args, **kwargs))
    finally:
        for undo in reversed(recording.undo):  # no stand-in stays in users' objects
            undo()
        recording.active = False
        recording.reset()


def _check_present(function: Callable[..., Any], args: Any, kwargs: Any) -> None:
    """A library function would take a tensor that may be None for one that is there."""
    if not any(isinstance(absence(item), TensorBase) for item in (*args, *kwargs.values())):
        return
    signature = inspect.signature(function)
    for name, item in signature.bind(*args, **kwargs).arguments.items():
        if signature.parameters[name].default is None and isinstance(absence(item), TensorBase):
            refuse(f"whether the argument {name!r} is None depends on a tensor")


def _library_call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    _check_present(function, args, kwargs)
    named = {name: _for_library(item) for name, item in kwargs.items()}
    return function(*map(_for_library, args), **named)


def _function(function: FunctionType) -> Callable[..., Any]:
    if getattr(function, AS_WRITTEN, False):
        return functools.partial(_library_call, function)
    if _source.is_users(function):
        return _source.converted(function, _RUNTIME)
    inner = getattr(function, "__wrapped__", None)
    if not (isinstance(inner, FunctionType) and _source.is_users(inspect.unwrap(inner))):
        return functools.partial(_library_call, function)
    free = _source.cells(function)  # of a decorator such as `no_grad`
    for name, cell in free.items():
        with suppress(ValueError):  # an empty cell
            free[name] = CellType(call(inner)) if cell.cell_contents is inner else cell
    return _source.with_code(function, function.__code__, free)


class _Forward:
    """A layer's `forward` while it is recorded, so that containers and hooks reach it too."""

    def __init__(self, layer: Layer) -> None:
        self.layer, self.own, self.plain = layer, vars(layer).get("forward"), layer.forward
        vars(layer)["forward"] = self

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return call(self.plain)(*args, **kwargs)

    def remove(self) -> None:
        vars(self.layer).pop("forward", None)
        vars(self.layer).update({} if self.own is None else {"forward": self.own})


def _layer_call(layer: Layer, /, *args: Any, **kwargs: Any) -> Any:
    def is_plain(part: Layer) -> bool:
        marked = getattr(type(part), AS_WRITTEN, False)
        return not (marked or isinstance(vars(part).get("forward"), _Forward))

    parts = layer.sublayers(include_self=True) if is_plain(layer) else []
    forwards = [_Forward(part) for part in parts if is_plain(part)]
    try:
        return call(layer.__call__)(*args, **kwargs)
    finally:
        for forward in forwards:
            forward.remove()


def call(callee: Any) -> Any:
    """What to call in place of `callee`."""
    if id(callee) in _builtins.REPLACEMENTS:
        return _builtins.REPLACEMENTS[id(callee)]
    if isinstance(callee, Layer):
        return functools.partial(_layer_call, callee)
    if isinstance(callee, FunctionType):
        return _function(callee)
    if isinstance(callee, MethodType):
        if callee.__func__ is Variable.numpy:  # as in Paddle, the tensor stands for its array
            return callee.__self__.detach  # type: ignore[attr-defined]
        if callee.__func__ is Layer.__call__ or isinstance(callee.__self__, TensorList):
            return callee
        return functools.partial(call(callee.__func__), callee.__self__)
    if type(callee) is functools.partial:
        return functools.partial(call(callee.func), *callee.args, **callee.keywords)
    method = inspect.getattr_static(type(callee), "__call__", None)
    if isinstance(method, FunctionType) and _source.is_users(method):
        return functools.partial(call(method), callee)
    return callee


#: What rewritten code calls. It is a module, so that snapshots of Python state pass it over.
_RUNTIME = ModuleType(convert_operators.__name__)
vars(_RUNTIME).update(vars(convert_operators), call=call)
