"""Jacobians and Hessians of tensors that have already been computed."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

from paddleshim._core import nest
from paddleshim._core.aliases import TensorLike, TensorOrList
from paddleshim._core.namespace import export
from paddleshim._core.tensor import TensorBase, describe
from paddleshim.autograd.lazy_matrix import LazyMatrix
from paddleshim.autograd.pullback import pull


class Jacobian:
    """Indexing computes the rows that it needs. Any other use computes the whole tensor."""

    def __init__(self, ys: TensorBase, xs: TensorBase, is_batched: bool = False) -> None:
        for name, x in (("ys", ys), ("xs", xs)):
            if not isinstance(x, TensorBase):
                raise TypeError(f"{name} must be tensors, but received {type(x).__name__}")
            if x.ndim - is_batched not in (0, 1):
                ranks = "1 or 2 with a batch axis" if is_batched else "0 or 1 with no batch axis"
                raise ValueError(f"{name}.ndim should be {ranks}, but it is {x.ndim}")
        self._matrix = LazyMatrix([ys], [xs], is_batched)
        # A 0-D sample has no axis here.
        self._axes = [*[True] * is_batched, ys.ndim > is_batched, xs.ndim > is_batched]
        self.shape = [n for n, kept in zip(self._matrix.shape, self._axes, strict=True) if kept]

    def __getitem__(self, index: Any) -> Any:
        if not self.shape:
            raise IndexError("a 0-D Jacobian cannot be indexed")
        if isinstance(index, slice) and len(self._axes) == 3 and len(self.shape) == 2:
            return self._matrix[index]  # Paddle keeps the sample's axis in this one case
        given = list(index) if isinstance(index, tuple) else [index]
        if len(given) > len(self.shape):
            raise IndexError(f"{len(given)} indices are too many for the shape {self.shape}")
        remaining = iter(given)
        return self._matrix[[next(remaining, slice(None)) if kept else 0 for kept in self._axes]]

    def _whole(self) -> Any:
        return self[:] if self.shape else self._matrix[0, 0]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._whole(), name)


class Hessian(Jacobian):
    """The Jacobian of a gradient."""


def _forward(apply: Callable[[Any, Any], Any]) -> Callable[[Jacobian, Any], Any]:
    return lambda self, other: apply(
        self._whole(), other._whole() if isinstance(other, Jacobian) else other
    )


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul"):
    setattr(Jacobian, f"__{_name}__", _forward(getattr(operator, _name)))
for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    setattr(Jacobian, f"__{_name}__", _forward(getattr(operator, _name)))


def _blocks(kind: type[Jacobian], ys: Any, xs: Any, batch_axis: int | None) -> Any:
    if batch_axis not in (None, 0):
        raise ValueError(f"batch_axis should be None or 0, but received {batch_axis}")
    if isinstance(ys, (list, tuple)):
        return tuple(_blocks(kind, y, xs, batch_axis) for y in ys)
    if isinstance(xs, (list, tuple)):
        return tuple(_blocks(kind, ys, x, batch_axis) for x in xs)
    return kind(ys, xs, batch_axis is not None)


def jacobian(ys: TensorOrList, xs: TensorOrList, batch_axis: int | None = None) -> Any:
    """The lazy Jacobian of `ys` for `xs`. Sequences give a tuple of blocks, `ys` outermost."""
    return _blocks(Jacobian, ys, xs, batch_axis)


def hessian(ys: TensorLike, xs: TensorOrList, batch_axis: int | None = None) -> Any:
    """The lazy Hessian of `ys`, which has one element, or one for each sample of a batch."""
    if math.prod(ys.shape[batch_axis is not None :]) != 1:
        raise ValueError(f"hessian needs one element for each sample, but ys is {describe(ys)}")
    grads = pull([ys], nest.listed(xs))
    return _blocks(Hessian, grads if isinstance(xs, (list, tuple)) else grads[0], xs, batch_axis)


export(globals())
