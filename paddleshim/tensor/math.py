"""Elementwise mathematics."""

from __future__ import annotations

from paddleshim._core.namespace import export
from paddleshim._core.public import inplace, public
from paddleshim._kernels import elementwise

exp = public(elementwise.exp, method=True, out=True)
exp_ = inplace(exp)
log = public(elementwise.log, method=True, out=True)
log_ = inplace(log)
tanh = public(elementwise.tanh, method=True, out=True)
tanh_ = inplace(tanh)
multiply = public(elementwise.multiply, method=True, out=True)
multiply_ = inplace(multiply)

export(globals())
