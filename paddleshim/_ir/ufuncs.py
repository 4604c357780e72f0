"""NumPy's elementwise functions on variables: `np.sqrt(x)` records `x.sqrt()`, as in Paddle."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from paddleshim._core.tensor import TensorBase

#: For each function of one operand: the method that computes it.
_METHODS = {
    np.absolute: "abs",
    np.negative: "__neg__",
    np.conjugate: "conj",
    **{
        getattr(np, name): name
        for name in """ceil cos cosh deg2rad exp expm1 floor log log10 log1p log2 rad2deg sin sinh
        sqrt square tan tanh trunc""".split()  # noqa: SIM905
    },
}
#: For each of NumPy's binary functions: the special methods of its left and its right operand.
_OPERATORS = {
    **{
        ufunc: (f"__{name}__", f"__r{name}__")
        for ufunc, name in [
            (np.add, "add"),
            (np.subtract, "sub"),
            (np.multiply, "mul"),
            (np.true_divide, "truediv"),
            (np.floor_divide, "floordiv"),
            (np.remainder, "mod"),
            (np.power, "pow"),
            (np.matmul, "matmul"),
            (np.bitwise_and, "and"),
            (np.bitwise_or, "or"),
            (np.bitwise_xor, "xor"),
            (np.left_shift, "lshift"),
            (np.right_shift, "rshift"),
        ]
    },
    np.less: ("__lt__", "__gt__"),
    np.less_equal: ("__le__", "__ge__"),
    np.greater: ("__gt__", "__lt__"),
    np.greater_equal: ("__ge__", "__le__"),
    np.equal: ("__eq__", "__eq__"),
    np.not_equal: ("__ne__", "__ne__"),
}


def counterpart(ufunc: np.ufunc, inputs: Sequence[object]) -> Callable[[], TensorBase] | None:
    """The call of a tensor's method that does what `ufunc(*inputs)` does, if there is one."""
    if ufunc in _METHODS:
        return getattr(inputs[0], _METHODS[ufunc])
    if ufunc not in _OPERATORS:
        return None
    side = 0 if isinstance(inputs[0], TensorBase) else 1
    return partial(getattr(inputs[side], _OPERATORS[ufunc][side]), inputs[1 - side])
