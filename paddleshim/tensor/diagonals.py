"""Diagonals and triangles."""

from __future__ import annotations

from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.call_forms import refill
from paddleshim._core.namespace import export
from paddleshim._core.public import inplace, method, public
from paddleshim._kernels import diagonal as diagonals
from paddleshim._kernels import shape as shapes

tril = public(diagonals.tril, method=True, out=True)
tril_ = inplace(tril)
triu = public(diagonals.triu, method=True, out=True)
triu_ = inplace(triu)
diag = public(diagonals.diag, method=True, aliases={"diagonal": "offset"})
diag_embed = public(diagonals.diag_embed, method=True)
diagonal = public(diagonals.diagonal, method=True, aliases={"dim1": "axis1", "dim2": "axis2"})


@public(method=True)
def diagflat(x: TensorLike, offset: int = 0, name: str | None = None) -> TensorLike:
    """A matrix with all elements of `x` on a diagonal."""
    return diagonals.diag(shapes.flatten(x), offset)


@public(method=True)
def diagonal_scatter(
    x: TensorLike, y: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, name: str | None = None
) -> TensorLike:
    """A copy of `x` with `y` on a diagonal of two axes."""
    return diagonals.fill_diagonal_tensor(x, y, offset, axis1, axis2)


fill_diagonal_tensor = public(diagonals.fill_diagonal_tensor, method=True)
fill_diagonal_tensor_ = inplace(fill_diagonal_tensor)


@method
def fill_diagonal_(
    x: TensorLike, value: float, offset: int = 0, wrap: bool = False, name: str | None = None
) -> TensorLike:
    """Put `value` on a diagonal. With `wrap` it starts again down a tall matrix."""
    return refill(x, diagonals.fill_diagonal, value, offset, wrap)


export(globals())
