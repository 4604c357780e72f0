"""`to_static`. The function runs as written unless it is asked to be compiled."""

from __future__ import annotations

from collections.abc import Sequence
from types import ModuleType
from typing import Any

from paddleshim._core.namespace import export
from paddleshim.jit.dy2static import _source
from paddleshim.jit.dy2static.program_translator import (
    ProgramTranslator,
    StaticFunction,
    convert_to_static,
)
from paddleshim.jit.dy2static.utils import set_dynamic_shape as set_dynamic_shape
from paddleshim.jit.marker import not_to_static as not_to_static
from paddleshim.jit.saving import _clear_save_pre_hooks as _clear_save_pre_hooks
from paddleshim.jit.saving import _register_save_pre_hook as _register_save_pre_hook
from paddleshim.jit.saving import _run_save_pre_hooks as _run_save_pre_hooks
from paddleshim.jit.saving import _save_pre_hooks as _save_pre_hooks
from paddleshim.jit.saving import save as save
from paddleshim.jit.sot import sot_mode_guard as sot_mode_guard
from paddleshim.jit.translated_layer import load as load
from paddleshim.nn.layer.layers import Layer

#: Paddle's default, as an object of its own: a caller who writes "CINN" is asking to compile.
_UNASKED = "cinn".upper()


dygraph_to_static_func = convert_to_static


def _plain(function: Any) -> Any:
    return function.dygraph_function if isinstance(function, StaticFunction) else function


def to_static(
    function: Any = None,
    input_spec: Sequence[Any] | None = None,
    build_strategy: Any = None,
    backend: str | None = _UNASKED,
    **kwargs: Any,
) -> Any:
    """Mark a function, a method or a Layer as one to compile. It may be used as a decorator.

    Results and gradients are those of eager mode. Giving `backend="CINN"` asks for Inductor.
    `jit.save` reads `input_spec`. In static mode, control flow on variables is recorded.
    `property=True` marks a method that returns a constant, for `jit.save` to keep with the model.
    With `full_graph=True`, the function's own `int(x)`, `float(x)`, `bool(x)`, `x.item()` and
    `x.numpy()` give tensors, and the results of `paddle.grad` can be differentiated.
    """
    is_property = bool(kwargs.pop("property", False))
    full_graph = bool(kwargs.pop("full_graph", False))
    if kwargs:
        raise TypeError(f"to_static() got unexpected keyword arguments {sorted(kwargs)}")
    if input_spec is not None and not isinstance(input_spec, (list, tuple)):
        raise TypeError(f"input_spec must be a list or a tuple, not {type(input_spec).__name__}")

    named = backend == "CINN" and backend is not _UNASKED
    compiles = named or bool(getattr(build_strategy, "build_cinn_pass", False))

    def decorate(target: Any) -> Any:
        if not callable(target):
            raise TypeError(f"to_static takes a function or a Layer, not {type(target).__name__}")
        if not isinstance(target, Layer):
            return StaticFunction(_plain(target), input_spec, compiles, is_property, full_graph)
        forward = _plain(target.forward)
        vars(target)["forward"] = StaticFunction(forward, input_spec, compiles, False, full_graph)
        return target

    return decorate if function is None else decorate(function)


def enable_to_static(enable_to_static_bool: bool) -> None:
    """Choose whether `to_static` compiles, and converts control flow. `jit.save` always does."""
    ProgramTranslator().enable(enable_to_static_bool)


def ignore_module(modules: Sequence[ModuleType]) -> None:
    """Record these modules' functions as written, without converting their control flow."""
    if not all(isinstance(module, ModuleType) for module in modules):
        raise TypeError("ignore_module takes a list of modules")
    _source.libraries.update(module.__name__ for module in modules)


export(globals())
