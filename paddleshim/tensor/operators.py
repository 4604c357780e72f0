"""Python's operators on tensors and variables.

These are the hottest calls, so a kernel is attached as it is wherever that will do. There is no
`__iadd__` or the like: in Paddle, `x += 1` binds a new tensor and leaves aliases of `x` alone.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from paddleshim._core.kernel import Function
from paddleshim._core.tensor import TensorBase
from paddleshim._kernels import elementwise, logic
from paddleshim.tensor.arithmetic import floor_divide, positive
from paddleshim.tensor.conversion import to_tensor
from paddleshim.tensor.products import matmul

_OPERANDS = (TensorBase, int, float, complex, np.ndarray, np.number, np.bool_)


def _reflected(function: Function) -> Function:
    return lambda x, y: function(y, x)


def _equality(compare: Function) -> Function:
    """What is not a number is simply unequal, so `x == None` is False."""
    return lambda x, y: compare(x, y) if isinstance(y, _OPERANDS) else NotImplemented


def _matmul(x: Any, y: Any) -> Any:
    if isinstance(x, np.ndarray) or isinstance(y, np.ndarray):
        dtype = (x if isinstance(y, np.ndarray) else y).dtype  # the tensor's, in every release
        x, y = (to_tensor(v, dtype) if isinstance(v, np.ndarray) else v for v in (x, y))
    return matmul(x, y)


_BINARY = {
    "add": elementwise.add,
    "sub": elementwise.subtract,
    "mul": elementwise.multiply,
    "truediv": elementwise.divide,
    "div": elementwise.divide,
    "floordiv": floor_divide,
    "mod": elementwise.remainder,
    "pow": elementwise.elementwise_pow,
    "matmul": _matmul,
    "and": logic.bitwise_and,
    "or": logic.bitwise_or,
    "xor": logic.bitwise_xor,
    "lshift": logic.bitwise_left_shift,
    "rshift": logic.bitwise_right_shift,
}
_OPERATORS = {
    **_BINARY,
    **{f"r{name}": _reflected(function) for name, function in _BINARY.items()},
    "eq": _equality(logic.equal),
    "ne": _equality(logic.not_equal),
    "lt": logic.less_than,
    "le": logic.less_equal,
    "gt": logic.greater_than,
    "ge": logic.greater_equal,
    "neg": elementwise.neg,
    "pos": positive,
    "abs": elementwise.abs,
    "invert": logic.bitwise_not,
}

for _name, _function in _OPERATORS.items():
    setattr(TensorBase, f"__{_name}__", _function)
