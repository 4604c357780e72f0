"""Python's operators on tensors and variables.

These are the hottest calls, so a kernel is attached as it is wherever that will do. There is no
`__iadd__` or the like: in Paddle, `x += 1` binds a new tensor and leaves aliases of `x` alone.
"""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from paddleshim._core import versions
from paddleshim._core.dtype import differentiable
from paddleshim._core.kernel import Function, cast
from paddleshim._core.spec import UNKNOWN
from paddleshim._core.tensor import TensorBase
from paddleshim._kernels import elementwise, logic, shape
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


# Paddle 1.8's operators differ in three ways. Integers stay integers, so `/` and `%` truncate. A
# number takes the dtype of the tensor. And if the first size of the right operand is unknown, the
# shapes are matched from their first axes, and not from their last.


def _is_whole(x: Any) -> bool:
    return not differentiable(x._spec.dtype) if isinstance(x, TensorBase) else isinstance(x, int)


def truncating_divide(x: Any, y: Any) -> Any:
    """`x / y`, in the dtype of `x`."""
    return elementwise.trunc_divide(x, y) if _is_whole(x) and _is_whole(y) else x / y


def truncating_remainder(x: Any, y: Any) -> Any:
    """`x % y`, which for integers has the sign of `x`. It has no gradient."""
    if _is_whole(x) and _is_whole(y):
        return x - elementwise.trunc_divide(x, y) * y
    return (x % y).detach()


def _with_rank(x: TensorBase, rank: int) -> TensorBase:
    return shape.unsqueeze(x, list(range(x.ndim, rank))) if x.ndim < rank else x


def _of_1_8(name: str) -> Function:
    current = _OPERATORS[name]
    own = _TRUNCATING.get(name, current)
    # Paddle refused to add a fraction to integers, so there is no old result to keep.
    rounds = name.removeprefix("r") not in ("add", "sub", "mul")

    def operate(x: TensorBase, y: Any) -> Any:
        if sys._getframe(1).f_globals.get("__name__", "").startswith("paddleshim."):
            return current(x, y)  # paddleshim's own formulas mean the same in every release
        if isinstance(y, TensorBase):
            if y._spec.shape[:1] == (UNKNOWN,):
                x, y = _with_rank(x, y.ndim), _with_rank(y, x.ndim)
            if y._spec.dtype is not x._spec.dtype:
                y = cast(y, x._spec.dtype)
        elif isinstance(y, (float, np.number)) and _is_whole(x) and np.isfinite(y):
            y = int(y) if rounds or y == int(y) else y
        return own(x, y)

    return operate


_TRUNCATING = {
    **dict.fromkeys(["div", "truediv"], truncating_divide),
    **dict.fromkeys(["rdiv", "rtruediv"], _reflected(truncating_divide)),
    "mod": truncating_remainder,
}
_IN_1_8 = "add radd sub rsub mul rmul pow rpow floordiv eq ne lt le gt ge"
_OPERATORS_OF_1_8 = {name: _of_1_8(name) for name in (*_IN_1_8.split(), *_TRUNCATING)}


def _attach() -> None:
    older = {} if versions.release.numpy_operators else _OPERATORS_OF_1_8
    for name, function in (_OPERATORS | older).items():
        setattr(TensorBase, f"__{name}__", function)


versions.follow(_attach)
