"""Products of vectors, matrices and tensors."""

from __future__ import annotations

from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._kernels import products

matmul = public(products.matmul, method=True, out=True)

export(globals())
