"""`paddle.base.backward`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._ir.backward import append_backward, gradients
from paddleshim.base.framework import grad_var_name as _append_grad_suffix_

__all__ = ["_append_grad_suffix_", "_as_list", "append_backward", "calc_gradient", "gradients"]


def _as_list(x: Any) -> list[Any]:
    if isinstance(x, Sequence):
        return list(x)
    return [] if x is None else [x]


def calc_gradient(
    targets: Any, inputs: Any, target_gradients: Any = None, no_grad_set: Any = None
) -> Any:
    """`gradients`, but a single gradient is not put in a list."""
    found = gradients(targets, inputs, target_gradients, no_grad_set)
    return found[0] if len(found) == 1 else found
