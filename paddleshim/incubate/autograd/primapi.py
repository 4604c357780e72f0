"""Reverse and forward derivatives of variables that have already been recorded."""

from __future__ import annotations

from typing import Any

from paddleshim._core import nest
from paddleshim._core.namespace import export
from paddleshim._core.tensor import TensorBase, describe
from paddleshim._ir.backward import gradients
from paddleshim._ir.program import default_main_program
from paddleshim._ir.recorder import in_dynamic_mode
from paddleshim._passes.primitives import to_primitives
from paddleshim.autograd.pullback import pull_or_none, push
from paddleshim.autograd.tape import grad as eager_grad
from paddleshim.incubate.autograd.utils import prim_enabled


def _tensors(what: str, items: Any, optional: bool = False) -> list[Any]:
    tensors = nest.listed(items)
    if not tensors or not all(
        isinstance(x, TensorBase) or (optional and x is None) for x in tensors
    ):
        raise TypeError(f"{what} must be a tensor or a sequence of tensors, but is {items!r}")
    return tensors


def _lower(tensors: list[Any]) -> None:
    if in_dynamic_mode():
        return
    program = default_main_program()
    if any(x is not None and x.block.program is not program for x in tensors):
        raise RuntimeError("inputs and outputs must be variables of the current main program")
    # Dropout stays whole, so that a clone for testing can still switch it off.
    to_primitives(program.current_block(), keep=["dropout"])


def forward_grad(outputs: Any, inputs: Any, grad_inputs: Any = None) -> Any:
    """The derivative of each output along `grad_inputs`, by default ones. Needs `enable_prim`."""
    if not prim_enabled():
        raise RuntimeError("forward_grad works on primitive operators; call enable_prim() first")
    ys, xs = _tensors("outputs", outputs), _tensors("inputs", inputs)
    tangents = None if grad_inputs is None else _tensors("grad_inputs", grad_inputs)
    if tangents is not None:
        if len(tangents) != len(xs):
            raise ValueError(f"there are {len(xs)} inputs, but {len(tangents)} grad_inputs")
        for x, tangent in zip(xs, tangents, strict=True):
            if not x._spec.admits(tangent.shape):
                raise ValueError(f"an input is {describe(x)}, but its tangent {describe(tangent)}")
    _lower([*ys, *xs])
    results = push(ys, xs, tangents)
    return results[0] if isinstance(outputs, TensorBase) else results


def grad(outputs: Any, inputs: Any, grad_outputs: Any = None) -> Any:
    """The gradient of `outputs` for each input, or None where there is no path.

    In primitive mode an input has a gradient whatever its `stop_gradient`.
    """
    ys, xs = _tensors("outputs", outputs), _tensors("inputs", inputs, optional=True)
    seeds = None if grad_outputs is None else _tensors("grad_outputs", grad_outputs, optional=True)
    present = [x for x in xs if x is not None]
    if in_dynamic_mode():
        found = eager_grad(ys, present, seeds, create_graph=True, allow_unused=True)
    elif prim_enabled():
        _lower([*ys, *xs])
        found = pull_or_none(ys, present, seeds)
    else:
        found = gradients(ys, present, seeds)
    results = nest.refill(xs, found)
    return results[0] if isinstance(inputs, TensorBase) else results


export(globals())
