"""Comparisons, predicates, and logical and bitwise operators."""

from __future__ import annotations

from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim._core.public import inplace, public
from paddleshim._core.tensor import TensorBase
from paddleshim._kernels import logic
from paddleshim.tensor._synonyms import into, synonym

equal = public(logic.equal, method=True, out=True)
equal_ = inplace(equal)
not_equal = public(logic.not_equal, method=True, out=True)
not_equal_ = inplace(not_equal)
less_than = public(logic.less_than, method=True, out=True)
less_than_ = inplace(less_than)
less_equal = public(logic.less_equal, method=True, out=True)
less_equal_ = inplace(less_equal)
greater_than = public(logic.greater_than, method=True, out=True)
greater_than_ = inplace(greater_than)
greater_equal = public(logic.greater_equal, method=True, out=True)
greater_equal_ = inplace(greater_equal)
logical_and = public(logic.logical_and, method=True, out=True)
logical_and_ = inplace(logical_and)
logical_or = public(logic.logical_or, method=True, out=True)
logical_or_ = inplace(logical_or)
logical_xor = public(logic.logical_xor, method=True, out=True)
logical_xor_ = inplace(logical_xor)
logical_not = public(logic.logical_not, method=True, out=True)
logical_not_ = inplace(logical_not)
isnan = public(logic.isnan, method=True)
isinf = public(logic.isinf, method=True)
isfinite = public(logic.isfinite, method=True)
isposinf = public(logic.isposinf, method=True)
isneginf = public(logic.isneginf, method=True)
isreal = public(logic.isreal, method=True)
signbit = public(logic.signbit, method=True)
isclose = public(logic.isclose, method=True)
allclose = public(logic.allclose, method=True)
equal_all = public(logic.equal_all, method=True)
is_empty = public(logic.is_empty, method=True)
isin = public(logic.isin, method=True, aliases={"elements": "x", "test_elements": "test_x"})


@public(method=True)
def bitwise_and(x: TensorBase, y: Any, out: Any = None, name: str | None = None) -> TensorLike:
    """`x & y`."""
    return into(out, logic.bitwise_and(x, y))


@public(method=True)
def bitwise_or(x: TensorBase, y: Any, out: Any = None, name: str | None = None) -> TensorLike:
    """`x | y`."""
    return into(out, logic.bitwise_or(x, y))


@public(method=True)
def bitwise_xor(x: TensorBase, y: Any, out: Any = None, name: str | None = None) -> TensorLike:
    """`x ^ y`."""
    return into(out, logic.bitwise_xor(x, y))


@public(method=True)
def bitwise_not(x: TensorBase, out: TensorLike = None, name: str | None = None) -> TensorLike:
    """`~x`."""
    return into(out, logic.bitwise_not(x))


@public(method=True)
def bitwise_left_shift(
    x: TensorBase, y: Any, is_arithmetic: bool = True, out: Any = None, name: str | None = None
) -> TensorLike:
    """`x << y`."""
    return into(out, logic.bitwise_left_shift(x, y, is_arithmetic))


@public(method=True)
def bitwise_right_shift(
    x: TensorBase, y: Any, is_arithmetic: bool = True, out: Any = None, name: str | None = None
) -> TensorLike:
    """`x >> y`. The arithmetic shift repeats the sign bit; the logical one brings in zeros."""
    return into(out, logic.bitwise_right_shift(x, y, is_arithmetic))


bitwise_and_ = inplace(bitwise_and)
bitwise_or_ = inplace(bitwise_or)
bitwise_xor_ = inplace(bitwise_xor)
bitwise_not_ = inplace(bitwise_not)
_shift_left = inplace(bitwise_left_shift, method=False)
_shift_right = inplace(bitwise_right_shift, method=False)


@public(method=True)
def bitwise_left_shift_(
    x: TensorBase, y: Any, is_arithmetic: bool = True, out: Any = None, name: str | None = None
) -> TensorLike:
    """`bitwise_left_shift`, in place."""
    return into(out, _shift_left(x, y, is_arithmetic))


@public(method=True)
def bitwise_right_shift_(
    x: TensorBase, y: Any, is_arithmetic: bool = True, out: Any = None, name: str | None = None
) -> TensorLike:
    """`bitwise_right_shift`, in place."""
    return into(out, _shift_right(x, y, is_arithmetic))


eq = synonym(equal, "eq")
ne = synonym(not_equal, "ne")
lt = synonym(less_than, "lt")
less = synonym(less_than, "less")
less_ = synonym(less_than_, "less_")
le = synonym(less_equal, "le")
gt = synonym(greater_than, "gt")
greater = synonym(greater_than, "greater")
ge = synonym(greater_equal, "ge")
bitwise_invert = synonym(bitwise_not, "bitwise_invert")
bitwise_invert_ = synonym(bitwise_not_, "bitwise_invert_")


export(globals())
