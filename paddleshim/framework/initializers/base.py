"""The base class of initializers, and the choice of default ones."""

from __future__ import annotations

import math
from contextlib import nullcontext
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.kernel import cast
from paddleshim._core.namespace import export
from paddleshim._core.tensor import TensorBase
from paddleshim._ir.block import Block
from paddleshim._ir.program import defaults
from paddleshim._ir.recorder import recording
from paddleshim._ir.variable import Variable

_LINEAR = ["linear", "sigmoid"] + [
    form.format(rank)
    for form in ("conv{}d", "conv{}d_transpose", "conv_transpose{}d")
    for rank in (1, 2, 3)
]
_GAINS = {**dict.fromkeys(_LINEAR, 1), "tanh": 5 / 3, "relu": math.sqrt(2), "selu": 3 / 4}

#: What `set_global_initializer` chose. A ParamAttr's initializer wins over these.
GLOBAL_INITIALIZERS: dict[str, Any] = {"weight": None, "bias": None}


def _cast_like(elements: TensorBase, var: TensorBase) -> TensorBase:
    return elements if elements.dtype == var.dtype else cast(elements, var.dtype)


class Initializer:
    """Fills a tensor: at once in eager mode, or when its program runs in static mode.

    A subclass's `forward` either returns the new elements or writes them itself.
    """

    def __call__(self, param: TensorLike, block: Block | None = None) -> None:
        """Fill `param`. For a static variable, `block` is where that is recorded."""
        if not isinstance(param, TensorBase):
            raise TypeError(f"an initializer fills a Tensor, but received {type(param).__name__}")
        block = self._check_block(block)
        with recording(block) if isinstance(param, Variable) else nullcontext():
            elements = self.forward(param, block)
            if isinstance(elements, TensorBase) and elements is not param:  # as PIR has it
                param._overwrite(elements)

    def forward(self, param: TensorLike, block: Block | None = None) -> TensorLike:
        """Give `param` its elements."""
        raise NotImplementedError(f"{type(self).__name__} must define forward()")

    def _check_block(self, block: Block | None) -> Block:
        return defaults.main.current_block() if block is None else block

    def _compute_fans(self, var: TensorBase) -> tuple[int, int]:
        """The inputs and outputs of a unit. Matrices are [in, out], filters [out, in, ...]."""
        shape = var._spec.shape
        if len(shape) <= 2:
            return (shape[0], shape[-1]) if shape else (1, 1)
        field = math.prod(shape[2:])
        return shape[1] * field, shape[0] * field


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor that keeps the variance steady through an activation. `param` is a leak."""
    if not isinstance(param, (int, float, type(None))):
        raise AssertionError(f"param must be a number, but received {param!r}")
    if nonlinearity == "leaky_relu":
        return math.sqrt(2 / (1 + (0.01 if param is None else param) ** 2))
    if nonlinearity not in _GAINS:
        raise ValueError(f"the nonlinearity {nonlinearity!r} is not supported")
    return _GAINS[nonlinearity]


def set_global_initializer(
    weight_init: Initializer | None, bias_init: Initializer | None = None
) -> None:
    """Choose the initializers of parameters whose `ParamAttr` names none. None undoes it."""
    for given in (weight_init, bias_init):
        if not isinstance(given, (Initializer, type(None))):
            raise TypeError(f"expected an Initializer or None, but received {type(given).__name__}")
    GLOBAL_INITIALIZERS.update(weight=weight_init, bias=bias_init)


export(globals())
