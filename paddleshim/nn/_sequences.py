"""Stepping through nested sequences, in either mode."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddleshim._core import nest, unique_name
from paddleshim._core.tensor import TensorBase
from paddleshim._ir.recorder import in_dynamic_mode
from paddleshim._kernels.creation import full
from paddleshim.tensor.array import array_write, tensor_array_to_tensor


def sharing_parameters(step: Callable[..., Any]) -> Callable[..., Any]:
    """`step`, such that a layer function in it, such as `fc`, makes one weight for all steps."""
    return step if in_dynamic_mode() else unique_name.repeating(step)


def scan_while(
    condition: Callable[[TensorBase, Any], TensorBase],
    step: Callable[[TensorBase, Any], tuple[Any, Any]],
    carry: Any,
    axis: int,
) -> tuple[Any, Any]:
    """Repeat `outputs, carry = step(time, carry)`: once, and then while `condition(time, carry)`.

    Returns the outputs stacked along `axis`, and the last carry. `time` has the shape [1].
    """
    from paddleshim.framework.control_flow import while_loop  # few need it

    step = sharing_parameters(step)
    start = full([1], 0, "int64")
    first, carry = step(start, carry)
    arrays = [array_write(leaf, start) for leaf in nest.flatten(first)[0]]

    def advance(time: TensorBase, carry: Any, arrays: list[Any]) -> list[Any]:
        outputs, carry = step(time, carry)
        pairs = zip(nest.flatten(outputs)[0], arrays, strict=True)
        return [time + 1, carry, [array_write(leaf, time, array) for leaf, array in pairs]]

    _, carry, arrays = while_loop(
        lambda time, carry, _: condition(time, carry), advance, [start + 1, carry, arrays]
    )
    stacked = [tensor_array_to_tensor(array, axis, use_stack=True)[0] for array in arrays]
    return nest.refill(first, stacked), carry
