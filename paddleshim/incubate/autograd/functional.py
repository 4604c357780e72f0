"""Derivatives of functions. Every result can be differentiated again, in both modes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch

from paddleshim import func as transforms
from paddleshim._core import nest
from paddleshim._core.aliases import TensorOrList
from paddleshim._core.namespace import export
from paddleshim._core.tensor import TensorBase, describe
from paddleshim._ir.lifting import inside_transform
from paddleshim.autograd.lazy_matrix import LazyMatrix
from paddleshim.autograd.pullback import independent, pull, push

_Function = Callable[..., Any]


def _tensors(what: str, items: Any) -> list[Any]:
    tensors = nest.listed(items)
    if not tensors or not all(isinstance(item, TensorBase) for item in tensors):
        raise TypeError(f"{what} must be a tensor or a sequence of tensors, but is {items!r}")
    return tensors


def _like(given: Any, tensors: Sequence[Any]) -> Any:
    return tensors[0] if isinstance(given, TensorBase) else tuple(tensors)


def _evaluate(func: _Function, xs: Any) -> tuple[Any, list[Any]]:
    """`func`'s result, and the inputs to differentiate it by."""
    if not callable(func):
        raise TypeError(f"func must be callable, but received {type(func).__name__}")
    with torch.enable_grad():
        inputs = [independent(x) for x in _tensors("xs", xs)]
        return func(*inputs), inputs


def _vectors(v: Any, what: str, tensors: Sequence[Any]) -> list[Any] | None:
    if v is None:
        return None
    vectors = _tensors("v", v)
    if len(vectors) != len(tensors):
        raise RuntimeError(f"v has {len(vectors)} tensors, but there are {len(tensors)} {what}s")
    for at, (vector, x) in enumerate(zip(vectors, tensors, strict=True)):
        if not x._spec.admits(vector.shape):
            raise RuntimeError(f"v[{at}] is {describe(vector)}, but {what} {at} is {describe(x)}")
    return vectors


def vjp(func: _Function, xs: TensorOrList, v: Any = None) -> tuple[Any, Any]:
    """`func(*xs)`, and the product of `v`, by default ones, with its Jacobian."""
    if inside_transform():
        ys, grads = transforms.vjp(func, _tensors("xs", xs), v)
        return ys, _like(xs, grads)
    ys, inputs = _evaluate(func, xs)
    outputs = _tensors("the result of func", ys)
    return ys, _like(xs, pull(outputs, inputs, _vectors(v, "output", outputs)))


def jvp(func: _Function, xs: TensorOrList, v: Any = None) -> tuple[Any, Any]:
    """`func(*xs)`, and the product of its Jacobian with `v`, by default ones."""
    if inside_transform():
        ys, derivatives = transforms.jvp(func, _tensors("xs", xs), v)
        return ys, _like(ys, nest.listed(derivatives))
    ys, inputs = _evaluate(func, xs)
    outputs = _tensors("the result of func", ys)
    with torch.enable_grad():
        return ys, _like(ys, push(outputs, inputs, _vectors(v, "input", inputs)))


class Jacobian(LazyMatrix):
    """The Jacobian of `func` at `xs`, with all outputs and all inputs flattened.

    Its shape is `[outputs, inputs]`, or with `is_batched` `[batch, outputs, inputs]`. Indexing
    computes the rows that it needs, once.
    """

    def __init__(self, func: _Function, xs: Any, is_batched: bool = False) -> None:
        ys, inputs = _evaluate(func, xs)
        super().__init__(_tensors("the result of func", ys), inputs, is_batched)


class Hessian(LazyMatrix):
    """The Hessian of `func`, which returns one element, or one for each sample of a batch."""

    def __init__(self, func: _Function, xs: Any, is_batched: bool = False) -> None:
        y, inputs = _evaluate(func, xs)
        if not isinstance(y, TensorBase) or math.prod(y.shape[is_batched:]) != 1:
            found = describe(y) if isinstance(y, TensorBase) else type(y).__name__
            raise RuntimeError(f"Hessian needs one element for each sample, but func gave {found}")
        if is_batched:
            LazyMatrix([y], inputs, is_batched)  # refuses batch sizes that differ
        super().__init__(pull([y], inputs), inputs, is_batched)


export(globals())
