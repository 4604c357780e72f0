"""Comparisons, predicates, and logical and bitwise operators."""

from __future__ import annotations

from typing import Any

from paddleshim._core.namespace import export
from paddleshim._core.public import inplace, public
from paddleshim._kernels import logic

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
isnan = public(logic.isnan, method=True, out=True)
isinf = public(logic.isinf, method=True, out=True)
isfinite = public(logic.isfinite, method=True, out=True)
isclose = public(logic.isclose, method=True, out=True)
allclose = public(logic.allclose, method=True)
equal_all = public(logic.equal_all, method=True)

export(globals())
