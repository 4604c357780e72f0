"""Reductions and statistics."""

from __future__ import annotations

from typing import Any

from paddleshim._core.namespace import export
from paddleshim._core.public import inplace, public
from paddleshim._kernels import reduction

sum = public(reduction.sum, method=True, out=True)
mean = public(reduction.mean, method=True, out=True)
prod = public(reduction.prod, method=True, out=True)
max = public(reduction.max, method=True, out=True)
min = public(reduction.min, method=True, out=True)
all = public(reduction.all, method=True, out=True)
any = public(reduction.any, method=True, out=True)
logsumexp = public(reduction.logsumexp, method=True, out=True)

export(globals())
