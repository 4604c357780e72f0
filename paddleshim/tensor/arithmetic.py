"""Elementwise arithmetic."""

from __future__ import annotations

from typing import Any

from paddleshim._core.namespace import export
from paddleshim._core.public import inplace, public
from paddleshim._kernels import elementwise

add = public(elementwise.add, method=True, out=True)
add_ = inplace(add)
subtract = public(elementwise.subtract, method=True, out=True)
subtract_ = inplace(subtract)
multiply = public(elementwise.multiply, method=True, out=True)
multiply_ = inplace(multiply)
divide = public(elementwise.divide, method=True, out=True)
divide_ = inplace(divide)
floor_divide = public(elementwise.floor_divide, method=True, out=True)
floor_divide_ = inplace(floor_divide)
remainder = public(elementwise.remainder, method=True, out=True)
remainder_ = inplace(remainder)
clip = public(elementwise.clip, method=True, out=True)
clip_ = inplace(clip)
scale = public(elementwise.scale, method=True, out=True)
scale_ = inplace(scale)
maximum = public(elementwise.maximum, method=True, out=True)
minimum = public(elementwise.minimum, method=True, out=True)
add_n = public(elementwise.add_n, method=True, out=True)
pow = public(elementwise.elementwise_pow, name="pow", method=True)


def positive(x: Any) -> Any:
    return x

export(globals())
