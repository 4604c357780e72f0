"""`to_static`. Paddle compiles the function; here it runs as written, with the same results."""

from __future__ import annotations

import functools
import inspect
import textwrap
import weakref
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from paddleshim._core.mode import mode
from paddleshim._core.namespace import export
from paddleshim.jit._example import Example
from paddleshim.nn.layer.layers import Layer

#: By layer or plain function, and then by name. A method is bound anew whenever it is looked up.
_LAST_CALLS: weakref.WeakKeyDictionary[Any, dict[str, Example]] = weakref.WeakKeyDictionary()


class StaticFunction:
    """What `to_static` makes of a function or a method."""

    def __init__(self, function: Callable[..., Any], input_spec: Any = None) -> None:
        functools.update_wrapper(self, function, updated=())
        self.dygraph_function = function
        self._input_spec = input_spec

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        outputs = self.dygraph_function(*args, **kwargs)
        if mode.recorder is None:
            self._calls()[self._name] = Example.of(args, kwargs, outputs)
        return outputs

    @property
    def _name(self) -> str:
        return getattr(self, "__name__", "")

    def _calls(self) -> dict[str, Example]:
        owner = self.class_instance
        return _LAST_CALLS.setdefault(owner if isinstance(owner, Layer) else self, {})

    @property
    def _last_call(self) -> Example | None:
        return self._calls().get(self._name)

    def __get__(self, instance: Any, owner: type | None = None) -> StaticFunction:
        if instance is None or not inspect.isfunction(self.dygraph_function):
            return self
        return StaticFunction(self.dygraph_function.__get__(instance, owner), self._input_spec)

    @property
    def class_instance(self) -> Any:
        """The object that this is a method of, or None."""
        return getattr(self.dygraph_function, "__self__", None)

    @property
    def code(self) -> str:
        """The source of what runs."""
        return textwrap.dedent(inspect.getsource(self.dygraph_function))

    def rollback(self) -> Callable[..., Any]:
        """Undo `to_static`, and return the plain function."""
        if self.class_instance is not None:
            setattr(self.class_instance, self.dygraph_function.__name__, self.dygraph_function)
        return self.dygraph_function


def _plain(function: Any) -> Any:
    return function.dygraph_function if isinstance(function, StaticFunction) else function


def to_static(
    function: Any = None,
    input_spec: Sequence[Any] | None = None,
    build_strategy: Any = None,
    backend: str | None = "CINN",
    *,
    full_graph: bool | None = None,
) -> Any:
    """Mark a function, a method or a Layer as one to compile. It may be used as a decorator.

    Results and gradients are those of eager mode, so the other arguments are hints, except that
    `jit.save` reads `input_spec`.
    """
    if input_spec is not None and not isinstance(input_spec, (list, tuple)):
        raise TypeError(f"input_spec must be a list or a tuple, not {type(input_spec).__name__}")

    def decorate(target: Any) -> Any:
        if not callable(target):
            raise TypeError(f"to_static takes a function or a Layer, not {type(target).__name__}")
        if not isinstance(target, Layer):
            return StaticFunction(_plain(target), input_spec)
        vars(target)["forward"] = StaticFunction(_plain(target.forward), input_spec)
        return target

    return decorate if function is None else decorate(function)


def not_to_static(func: Any = None) -> Any:
    """Ask that a function run as written under `to_static`, as every function does here."""
    return not_to_static if func is None else func


def enable_to_static(enable_to_static_bool: bool) -> None:
    """A hint: on or off, `to_static` gives eager results."""
    if not isinstance(enable_to_static_bool, bool):
        raise TypeError(f"enable_to_static takes a bool, not {enable_to_static_bool!r}")


def ignore_module(modules: Sequence[ModuleType]) -> None:
    """Ask that these modules' functions run as written, as every function does here."""
    if not all(isinstance(module, ModuleType) for module in modules):
        raise TypeError("ignore_module takes a list of modules")


export(globals())
