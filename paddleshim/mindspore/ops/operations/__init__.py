"""Elementwise and activation operators. Each is a class whose instances are called."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddleshim import tensor as _tensor
from paddleshim.mindspore._results import returned as _returned
from paddleshim.nn import functional as _functional


def _operator(function: Callable[..., Any], **fixed: Any) -> type:
    class Operator:
        __doc__ = function.__doc__

        def __call__(self, *operands: Any) -> Any:
            return _returned(function(*operands, **fixed))

    return Operator


Abs = _operator(_tensor.abs)
Cos = _operator(_tensor.cos)
Erf = _operator(_tensor.erf)
Exp = _operator(_tensor.exp)
Expm1 = _operator(_tensor.expm1)
Log = _operator(_tensor.log)
Log1p = _operator(_tensor.log1p)
Neg = _operator(_tensor.neg)
Reciprocal = _operator(_tensor.reciprocal)
Rsqrt = _operator(_tensor.rsqrt)
Sin = _operator(_tensor.sin)
Sqrt = _operator(_tensor.sqrt)
Square = _operator(_tensor.square)
Tanh = _operator(_tensor.tanh)

Add = _operator(_tensor.add)
Sub = _operator(_tensor.subtract)
Mul = _operator(_tensor.multiply)
Div = RealDiv = _operator(_tensor.divide)
Pow = _operator(_tensor.pow)
Maximum = _operator(_tensor.maximum)
Minimum = _operator(_tensor.minimum)

Elu = _operator(_functional.elu)
GeLU = _operator(_functional.gelu, approximate=True)  # MindSpore's is the tanh form
HSigmoid = _operator(_functional.hardsigmoid)
HSwish = _operator(_functional.hardswish)
Mish = _operator(_functional.mish)
ReLU = _operator(_functional.relu)
ReLU6 = _operator(_functional.relu6)
SeLU = _operator(_functional.selu)
Sigmoid = _operator(_functional.sigmoid)
Softplus = _operator(_functional.softplus)
Softsign = _operator(_functional.softsign)
