"""Switching eager mode on and off, by its older names."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from paddleshim._core import errors, unique_name
from paddleshim._core.aliases import DTypeLike, PlaceLike
from paddleshim._core.mode import mode
from paddleshim._core.place import as_device
from paddleshim._core.tensor import Tensor
from paddleshim._core.versions import release
from paddleshim._ir.program import Program, program_guard
from paddleshim._ir.recorder import disable_static as enable_dygraph
from paddleshim._ir.recorder import enable_static as disable_dygraph
from paddleshim._ir.recorder import in_dynamic_mode as enabled
from paddleshim._ir.scope import DenseTensor
from paddleshim._ir.variable import Variable
from paddleshim.autograd import grad, no_grad
from paddleshim.base.framework import _dygraph_guard, in_declarative_mode, in_to_static_mode
from paddleshim.tensor.conversion import to_tensor

__all__ = [
    "disable_dygraph",
    "enable_dygraph",
    "enabled",
    "grad",
    "guard",
    "in_declarative_mode",
    "in_to_static_mode",
    "no_grad",
    "no_grad_",
    "switch_to_static_graph",
    "to_variable",
]

no_grad_ = no_grad


@contextmanager
def guard(place: PlaceLike = None) -> Iterator[None]:
    """Eager mode on `place` within the block, with fresh default programs and fresh names."""
    device = mode.device if place is None else as_device(place)
    fresh = program_guard(Program(), Program())
    with fresh, unique_name.guard(), mode.guard(recorder=None, device=device):
        yield


@contextmanager
def _to_static_mode_guard_(is_to_static: bool = True) -> Iterator[None]:
    """Paddle needs this round an eager layer that runs in static mode. Here that always works."""
    yield


to_static_mode_guard = _to_static_mode_guard_


def switch_to_static_graph(func: Callable[..., Any]) -> Callable[..., Any]:
    """Make a function run in static mode."""
    return _dygraph_guard(None)(func)


def to_variable(
    value: Any, name: str | None = None, zero_copy: bool | None = None, dtype: DTypeLike = None
) -> Any:
    """A tensor with a copy of an array or a list. A tensor is returned as it is.

    As Paddle 1.8, it shares an array's memory on the CPU, unless `zero_copy` is False.
    """
    if isinstance(value, (Tensor, Variable)):
        return value
    if not isinstance(value, (np.ndarray, np.generic, list, tuple, int, float, DenseTensor)):
        raise TypeError(f"to_variable() takes an array or a list, not {type(value).__name__}")
    if enabled() and not release.copies_arrays and zero_copy is not False and dtype is None:
        tensor = Tensor(value=np.asarray(value, order="C"), zero_copy=True)
    else:
        if zero_copy:
            errors.warn("to_variable() always copies, so zero_copy=True has no effect")
        tensor = to_tensor(np.array(value), dtype)
    if name is not None:
        tensor.name = name
    return tensor
