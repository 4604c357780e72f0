"""Rewriting a block into Paddle's primitive operators, and back.

A primitive is one of a small set of kernels under Paddle's name for it. An operator that is
neither a primitive nor has a rule here stays as it is, and is differentiated as usual.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import torch

import paddleshim.tensor  # noqa: F401  (registers the kernels)
from paddleshim._core.arguments import map_tree
from paddleshim._core.kernel import KERNELS, cast
from paddleshim._core.mode import mode
from paddleshim._core.namespace import export
from paddleshim._core.spec import UNKNOWN
from paddleshim._core.tensor import TensorBase
from paddleshim._ir.block import Block
from paddleshim._ir.node import Node, Value
from paddleshim._ir.program import default_main_program
from paddleshim._ir.recorder import in_dynamic_mode, recording
from paddleshim._kernels import elementwise as ops
from paddleshim._kernels import products, random, reduction, shape
from paddleshim._kernels.creation import full, full_like

#: The primitive for each kernel that is one.
_PRIMITIVES = {
    **{name: f"{name}_p" for name in ("abs", "add", "cos", "erf", "exp", "log", "rsqrt", "sin")},
    **{name: f"{name}_p" for name in ("sqrt", "tanh", "cast", "concat", "matmul", "reshape")},
    **{name: f"{name}_p" for name in ("split", "transpose", "bernoulli")},
    "subtract": "sub_p",
    "multiply": "mul_p",
    "divide": "div_p",
    "pow": "pow_p",
    "elementwise_pow": "pow_p",
    "maximum": "max_p",
    "equal": "eq_p",
    "not_equal": "ne_p",
    "greater_than": "gt_p",
    "greater_equal": "ge_p",
    "where": "select_p",
    "sum": "reduce_sum_p",
    "expand": "broadcast_p",
    "slice": "slice_select_p",
    "getitem": "slice_select_p",
    "setitem": "slice_assign_p",
    "index_select": "gather_p",
    "index_add": "scatter_add_p",
    "full": "fill_constant_p",
    "full_like": "fill_constant_p",
    "uniform": "uniform_random_p",
}
_TO_PRIMITIVE = {KERNELS[name]: replace(KERNELS[name], name=p) for name, p in _PRIMITIVES.items()}
_TO_ORIGINAL = {primitive: original for original, primitive in _TO_PRIMITIVE.items()}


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


def _handle(value: Value) -> Any:
    """A variable for exactly this value, whatever its own variable names by now."""
    handle = copy.copy(value.variable)
    handle.value = value
    return handle


def _expand(node: Node, block: Block) -> bool:
    """Append the nodes of `node`'s rule, the last of which takes over its result."""
    rule = _RULES.get(node.kernel.name)
    if rule is None or node.kernel is not KERNELS[node.kernel.name]:
        return False
    start = len(block.nodes)
    if not node.operands[0].spec.dtype.is_floating_point or (
        rule(*map_tree(_handle, node.arguments, Value)) is None
    ):
        return False
    last = block.nodes[-1]
    block.forget(last.returns.variable)
    last.returns, node.returns.node = node.returns, last
    for part in block.nodes[start:]:
        part.origin, part.role, part.name_scope = node.origin, node.role, node.name_scope
    return True


def _chosen(block: Block | None) -> Block:
    if block is None and in_dynamic_mode():
        raise AssertionError("primitives are for static mode; call paddle.enable_static() first")
    return default_main_program().current_block() if block is None else block


def lower(block: Block, keep: Sequence[str] = ()) -> None:
    """Rewrite a block and its sub-blocks into primitives, except the operators named in `keep`."""
    recorded, block.nodes = block.nodes, []
    with recording(block), mode.using(autocast=None), torch.enable_grad():
        for node in recorded:
            for inner in node.blocks:
                lower(inner, keep)
            if node.kernel.name in keep or not _expand(node, block):
                block.nodes.append(node)
    for node in block.nodes:
        node.kernel = _TO_PRIMITIVE.get(node.kernel, node.kernel)
    block.program.touch()


def orig2prim(block: Block | None = None) -> None:
    """Rewrite a block, by default the current one, into primitives."""
    lower(_chosen(block))


def prim2orig(block: Block | None = None, blacklist: Sequence[str] | None = None) -> None:
    """Turn each primitive not named in `blacklist` back into an ordinary operator."""
    block = _chosen(block)
    for node in block.walk():
        if node.kernel.name not in (blacklist or ()):
            node.kernel = _TO_ORIGINAL.get(node.kernel, node.kernel)
    block.program.touch()


export(globals())
