"""`paddle.autograd.ir_backward`: recorded gradients, under PIR's names."""

from __future__ import annotations

from typing import Any

from paddleshim._core import nest
from paddleshim._core.tensor import TensorBase
from paddleshim._ir.backward import append_backward, gradients
from paddleshim.autograd.backward_utils import ValueDict

__all__ = ["append_backward", "calc_gradient", "calc_gradient_helper", "grad"]


def calc_gradient(
    outputs: Any, inputs: Any, grad_outputs: Any = None, no_grad_set: Any = None
) -> list[Any]:
    """`static.gradients`, with any iterable as `no_grad_set`."""
    return gradients(outputs, inputs, grad_outputs, list(no_grad_set or ()))


def calc_gradient_helper(
    outputs: Any, inputs: Any, grad_outputs: Any = None, no_grad_set: Any = None
) -> ValueDict:
    """`calc_gradient`, as a mapping from each input to `[[gradient]]`, or to `[]` with no path."""
    pairs = zip(
        nest.listed(inputs), calc_gradient(outputs, inputs, grad_outputs, no_grad_set), strict=True
    )
    found = [(x, [[gradient]]) for x, gradient in pairs if gradient is not None]
    return ValueDict(found, default_factory=list)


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
