"""Rewriting a block into Paddle's primitive operators.

A primitive is a way to show a node: its kernel stays the same, so mixed precision, saving and the
other passes treat it as usual. A node that is neither a primitive nor has a rule here stays.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from typing import Any

from paddleshim._core.kernel import cast
from paddleshim._core.spec import UNKNOWN
from paddleshim._core.tensor import TensorBase
from paddleshim._ir.block import Block
from paddleshim._ir.editor import Editor, editing
from paddleshim._kernels import elementwise as ops
from paddleshim._kernels import products, random, reduction, shape
from paddleshim._kernels.creation import full, full_like

# The rules. Each takes its kernel's arguments, and returns None for a case that it leaves alone.


def _constant(value: float, like: Any) -> Any:
    return full([], value, like.dtype)


def _sigmoid(x: Any) -> Any:
    # Through tanh, whose derivatives stay finite where exp(-x) overflows.
    half = _constant(0.5, x)
    return ops.add(ops.multiply(ops.tanh(ops.multiply(x, half)), half), half)


def _gelu(x: Any, approximate: bool) -> Any:
    if approximate:
        cube = ops.multiply(ops.elementwise_pow(x, _constant(3, x)), _constant(0.044715, x))
        odd = ops.tanh(ops.multiply(ops.add(x, cube), _constant(math.sqrt(2 / math.pi), x)))
    else:
        odd = ops.erf(ops.multiply(x, _constant(math.sqrt(0.5), x)))
    return ops.multiply(ops.multiply(x, _constant(0.5, x)), ops.add(odd, _constant(1, x)))


def _scale(x: Any, scale: Any, bias: Any, bias_after_scale: bool) -> Any:
    scale, bias = _constant(scale, x), _constant(bias, x)
    if bias_after_scale:
        return ops.add(ops.multiply(x, scale), bias)
    return ops.multiply(ops.add(x, bias), scale)


def _mean(x: Any, axis: Any, keepdim: bool) -> Any:
    axes = [axis] if isinstance(axis, int) else axis or range(x.ndim)
    if isinstance(axes, TensorBase) or not x.ndim or any(isinstance(a, TensorBase) for a in axes):
        return None
    sizes = [x.shape[a] for a in axes]
    if UNKNOWN in sizes or x.block.repeats or x._spec.dtype.itemsize < 4:  # a half sum overflows
        return None
    return ops.divide(reduction.sum(x, axis, None, keepdim), _constant(math.prod(sizes), x))


def _matmul(x: Any, y: Any, transpose_x: bool, transpose_y: bool) -> Any:
    def swapped(t: Any, wanted: bool) -> Any:
        return shape.transpose(t, [*range(t.ndim - 2), -1, -2]) if wanted and t.ndim > 1 else t

    if not (transpose_x or transpose_y):
        return None
    return products.matmul(swapped(x, transpose_x), swapped(y, transpose_y))


def _linear(x: Any, weight: Any, bias: Any) -> Any:
    product = products.matmul(x, weight)
    return product if bias is None else ops.add(product, bias)


def _dropout(x: Any, p: Any, is_test: bool, mode: str, *others: Any) -> Any:
    seed, rng_name, axes = others
    if (
        is_test
        or isinstance(p, TensorBase)
        or not 0 < p < 1
        or seed
        or rng_name
        or axes is not None
    ):
        return None
    kept = ops.multiply(x, cast(random.bernoulli(full_like(x, 1 - p, "float32")), x.dtype))
    return ops.divide(kept, _constant(1 - p, x)) if mode == "upscale_in_train" else kept


_RULES: dict[str, Callable[..., Any]] = {
    "sigmoid": _sigmoid,
    "silu": lambda x: ops.multiply(x, _sigmoid(x)),
    "square": lambda x: ops.multiply(x, x),
    "gelu": _gelu,
    "scale": _scale,
    "mean": _mean,
    "matmul": _matmul,
    "linear": _linear,
    "dropout": _dropout,
}


def _decompose(edit: Editor, keep: Collection[str]) -> None:
    for node in edit.nodes():
        for inner in edit.inner(node):
            _decompose(inner, keep)
        rule = None if node.kernel.name in keep else _RULES.get(node.kernel.name)
        if rule and node.operands[0].spec.dtype.is_floating_point:
            edit.replace(node, rule)


def _show(edit: Editor, as_primitive: bool, but: Collection[str] = ()) -> None:
    for node in edit.nodes():
        for inner in edit.inner(node):
            _show(inner, as_primitive, but)
        if node.as_primitive != as_primitive and node.kernel.primitive not in ("", *but):
            edit.update(node, as_primitive=as_primitive)


def to_primitives(block: Block, keep: Collection[str] = ()) -> None:
    """Rewrite a block and its sub-blocks into primitives, except the kernels named in `keep`."""
    with editing(block) as edit:
        _decompose(edit, keep)
        _show(edit, True)


def from_primitives(block: Block, keep: Collection[str] = ()) -> None:
    """Show each primitive that is not named in `keep` as an ordinary operator again."""
    with editing(block) as edit:
        _show(edit, False, keep)
