"""Operators that work element by element, with broadcasting."""

from __future__ import annotations

from collections.abc import Callable

import torch

from paddleshim._core.arguments import Operand, Scalar
from paddleshim._core.kernel import Function, define, kernel


def _one(x: torch.Tensor) -> None: ...
def _two(x: Operand, y: Operand) -> None: ...


def unary(name: str, function: Callable[..., torch.Tensor], doc: str) -> Function:
    """The kernel for a function of one tensor."""
    return define(name, function, _one, doc, elementwise=True)


def binary(name: str, function: Callable[..., torch.Tensor], doc: str) -> Function:
    """The kernel for a function of two operands, either of which may be a number."""
    return define(name, function, _two, doc, elementwise=True, promote=True)


exp = unary("exp", torch.exp, "e to the power of `x`.")
log = unary("log", torch.log, "The natural logarithm.")
tanh = unary("tanh", torch.tanh, "The hyperbolic tangent.")

add = binary("add", torch.add, "`x + y`.")
subtract = binary("subtract", torch.sub, "`x - y`.")
multiply = binary("multiply", torch.mul, "`x * y`.")
divide = binary("divide", torch.div, "`x / y`. Integers give float32.")


@kernel(elementwise=True)
def scale(
    x: torch.Tensor, scale: Scalar = 1.0, bias: Scalar = 0.0, bias_after_scale: bool = True
) -> torch.Tensor:
    """`x * scale + bias`, or `(x + bias) * scale`, in the dtype of `x`."""
    if not (x.is_floating_point() or x.is_complex()):
        scale, bias = int(scale), int(bias)
    if bias == 0:
        return x * scale
    return x * scale + bias if bias_after_scale else (x + bias) * scale
