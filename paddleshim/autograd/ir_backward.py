"""`paddle.autograd.ir_backward`: recorded gradients, under PIR's names."""

from __future__ import annotations

from typing import Any

from paddleshim._core.tensor import TensorBase
from paddleshim.static.backward import append_backward, gradients

__all__ = ["append_backward", "calc_gradient", "grad"]


def calc_gradient(outputs: Any, inputs: Any, grad_outputs: Any, no_grad_set: Any) -> list[Any]:
    """`static.gradients`, with any iterable as `no_grad_set`."""
    return gradients(outputs, inputs, grad_outputs, list(no_grad_set or ()))


def grad(
    outputs: Any,
    inputs: Any,
    grad_outputs: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool | None = False,
    only_inputs: bool | None = True,
    allow_unused: bool | None = False,
    no_grad_vars: Any = None,
) -> list[Any]:
    """Record gradients. They can always be differentiated again, and are None without a path."""
    cuts = [no_grad_vars] if isinstance(no_grad_vars, TensorBase) else no_grad_vars
    return calc_gradient(outputs, inputs, grad_outputs, cuts)
