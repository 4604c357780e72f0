"""Operators that call back into Python while a program runs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddleshim._core import nest
from paddleshim._core.namespace import export
from paddleshim._core.tensor import TensorBase
from paddleshim._ir import callbacks
from paddleshim._ops import by_name


def py_func(
    func: Callable[..., Any],
    x: Any,
    out: Any,
    backward_func: Callable[..., Any] | None = None,
    skip_vars_in_backward_input: Any = None,
) -> Any:
    """Compute `out`, which gives the shapes and dtypes, by calling `func` on arrays.

    `backward_func` gets the inputs, the outputs and the outputs' gradients, less those skipped,
    and returns the inputs' gradients. Without it no gradient flows.
    """
    inputs, outputs = nest.listed(x), nest.listed(out)
    known = [*inputs, *outputs]
    if not all(isinstance(item, TensorBase) for item in known):
        raise TypeError("x and out must be variables, or lists of them")
    skipped = {id(item) for item in nest.listed(skip_vars_in_backward_input)}
    if not skipped <= set(map(id, known)):
        raise ValueError("skip_vars_in_backward_input must be among x and out")
    positions = frozenset(at for at, item in enumerate(known) if id(item) in skipped)
    specs = tuple(output._spec.bare() for output in outputs)
    results = callbacks.py_func(inputs, func, backward_func, specs, positions)
    for output, result in zip(outputs, results, strict=True):
        output._receive(result)
    return out


def Print(
    input: TensorBase,
    first_n: int = -1,
    message: str | None = None,
    summarize: int = 20,
    print_tensor_name: bool = True,
    print_tensor_type: bool = True,
    print_tensor_shape: bool = True,
    print_tensor_layout: bool = True,
    print_tensor_lod: bool = True,
    print_phase: str = "both",
) -> Any:
    """A copy of `input` that prints it, and its gradient, on the `first_n` runs or on all."""
    if not isinstance(input, TensorBase):
        raise TypeError(f"Print takes a variable, but received {type(input).__name__}")
    parts = print_tensor_name, print_tensor_type, print_tensor_shape, print_tensor_layout
    return by_name.operator("print")(
        input, first_n, message, summarize, *parts, print_tensor_lod, print_phase
    )


export(globals())
