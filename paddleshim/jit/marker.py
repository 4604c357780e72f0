"""Marks on functions, layers and tensors that `to_static` reads."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._core.namespace import export
from paddleshim._core.tensor import Tensor
from paddleshim.jit._example import DYNAMIC_AXES
from paddleshim.jit.dy2static.convert_call_func import AS_WRITTEN


def not_to_static(func: Any = None) -> Any:
    """Record a function or a class of layers as written, without converting its control flow."""
    if func is None:
        return not_to_static
    setattr(getattr(func, "__func__", func), AS_WRITTEN, True)
    return func


def capture_control_flow(fn: Any = None) -> Any:
    """A hint for Paddle's bytecode tracer. Control flow is always captured here."""
    return capture_control_flow if fn is None else fn


force_dynamic = capture_control_flow


def unified(fn: Any = None, *, for_sot: bool = True, for_ast: bool = True) -> Any:
    """Mark a function that suits both modes as it is. `for_sot` is a hint."""
    return (not_to_static if for_ast else capture_control_flow)(fn)


def dynamic_dims(tensor: Tensor, dims: int | Sequence[int]) -> None:
    """Let these axes vary in a program that is saved from a call with this tensor."""
    if not isinstance(tensor, Tensor):
        raise TypeError(f"expected a Tensor, but received {type(tensor).__name__}")
    axes: Any = dims if isinstance(dims, (list, tuple)) else [dims]
    if not all(isinstance(axis, int) for axis in axes):
        raise TypeError(f"dims must be an int or a list of ints, but received {dims!r}")
    setattr(tensor, DYNAMIC_AXES, {range(tensor.ndim)[axis] for axis in axes})


export(globals())
