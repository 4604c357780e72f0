"""The floating-point operations of a profiled event.

Torch counts them for the operators that its own layers call. Ours call a few others.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

Sizes = list[int]


def _positions(x: Sizes, filter: Sizes, strides: Sizes, paddings: Sizes, dilations: Sizes) -> int:
    """How many places a filter takes in a batch of images."""
    count = x[0]
    for axis in range(2 - len(x), 0):
        stride, padding, dilation = (s[axis % len(s)] for s in (strides, paddings, dilations))
        count *= max((x[axis] + 2 * padding - dilation * (filter[axis] - 1) - 1) // stride + 1, 0)
    return count


def _pixels(images: Sizes) -> int:
    return images[0] * math.prod(images[2:])


def _linear(shapes: list[Sizes], values: list[Any]) -> int:
    x, weight = shapes[:2]
    return math.prod(x) * weight[0]


def _convolution(shapes: list[Sizes], values: list[Any]) -> int:
    (x, filter), (*geometry, transposed) = shapes[:2], values[3:7]
    return math.prod(filter) * (_pixels(x) if transposed else _positions(x, filter, *geometry))


def _convolution_gradients(shapes: list[Sizes], values: list[Any]) -> int:
    (grad, x, filter), transposed, wanted = shapes[:3], values[7], values[10]
    return math.prod(filter) * _pixels(x if transposed else grad) * sum(wanted[:2])


def _packed_convolution(shapes: list[Sizes], values: list[Any]) -> int:
    at = next(at for at, value in enumerate(values) if isinstance(value, list))  # past the bias
    x, filter, (paddings, strides, dilations) = shapes[0], shapes[at - 2], values[at : at + 3]
    return math.prod(filter) * _positions(x, filter, strides, paddings, dilations)


#: From the shapes of an operator's tensors, and the values of its other arguments.
_MULTIPLY_ADDS: dict[str, Callable[[list[Sizes], list[Any]], int]] = {
    "aten::convolution": _convolution,
    "aten::convolution_backward": _convolution_gradients,
    "mkldnn::_convolution_pointwise": _packed_convolution,
    "mkldnn::_linear_pointwise": _linear,
}


def flops(event: Any) -> int:
    """An event's count. It is 0 within an event that has its own, so that counts add up."""
    outer = event
    while (outer := outer.cpu_parent) is not None:
        if outer.flops or outer.name in _MULTIPLY_ADDS:
            return 0
    if event.name not in _MULTIPLY_ADDS:
        return event.flops
    try:
        return 2 * _MULTIPLY_ADDS[event.name](event.input_shapes, event.concrete_inputs)
    except (IndexError, ZeroDivisionError):  # a call that torch refused is an event too
        return 0
