"""Spelling a `grad` node out as forward operators, so that a model's file can hold it."""

from __future__ import annotations

from typing import Any

from paddleshim._core.arguments import leaves, map_tree
from paddleshim._core.dtype import differentiable
from paddleshim._core.kernel import KERNELS
from paddleshim._core.spec import UNKNOWN
from paddleshim._ir.block import Block
from paddleshim._ir.editor import editing
from paddleshim._ir.integer_paths import carriers, integer_sources
from paddleshim._ir.node import Node, Value
from paddleshim._ir.program import Program
from paddleshim._ir.variable import handle
from paddleshim._ops.builders import as_dtype, k, sizes_of
from paddleshim._ops.edit import split
from paddleshim._ops.lowering import lower
from paddleshim._passes.derivatives import RULES
from paddleshim._unsupported import UnsupportedError, require

#: How often a node is taken apart in search of kernels that have rules.
_MOST_SPLITS = 3


def _path(block: Block, gradient: Node) -> tuple[list[Node], set[Value]]:
    """The nodes that a gradient passes, last first, and the values that its inputs affect."""
    affected = set(leaves(gradient["inputs"], Value))
    for node in block.nodes:
        if not (node.kernel.measures or affected.isdisjoint(node.operands)):
            affected.update(value for value in node.results if value not in gradient.cuts)
    carrying = carriers(block, gradient.cuts)
    reached, path = set(gradient["outputs"]), []
    for node in reversed(block.nodes):
        results = [v for v in node.results if v in reached and v not in gradient.cuts]
        if results and not affected.isdisjoint(node.operands):
            through_integers = (
                x for value in results for x in integer_sources(node, value) if x.node in carrying
            )
            require(affected.isdisjoint(through_integers), "saving a gradient of integers")
            require(not results[0].spec.dtype.is_complex, "saving a complex gradient")
            path.append(node)
            reached.update(value for value in node.operands if differentiable(value.spec.dtype))
    return path, affected


def _simplify(block: Block, gradient: Node) -> None:
    """Take the nodes on a gradient's way apart, until each has a rule."""
    for attempts_left in reversed(range(_MOST_SPLITS + 1)):
        for node in (n for n in _path(block, gradient)[0] if n.kernel.name not in RULES):
            is_plain = node.kernel.name in KERNELS and not (node.blocks or node.written)
            if not (attempts_left and is_plain) or (lowering := lower(block, node)).obstacle:
                raise UnsupportedError(
                    f"a gradient that passes {node.kernel.name} cannot be saved\n{node.origin}"
                )
            split(lowering)


def _fitted(g: Any, x: Any) -> Any:
    """A gradient, summed over the axes along which `x` was broadcast."""
    extra, shape = g.ndim - x.ndim, x._spec.shape
    if extra < 0:  # a scalar that has the shape [1]
        return k.reshape(g, sizes_of(x))
    if extra:
        g = k.sum(g, list(range(extra)))
    if axes := [at for at, size in enumerate(shape) if size == 1 and g._spec.shape[at] != 1]:
        g = k.sum(g, axes, None, True)
    if UNKNOWN in shape and g._spec.shape != shape:  # fail, should such a size turn out to be 1
        g = k.reshape(g, sizes_of(x))
    return as_dtype(g, x._spec.dtype)


def _backward(block: Block, gradient: Node) -> list[Any]:
    """Record what a gradient node computes."""
    path, affected = _path(block, gradient)
    found: dict[Value, Any] = {}

    def add(value: Value, term: Any) -> None:
        found[value] = k.add(found[value], term) if value in found else term

    def total(value: Value) -> Any:
        return found[value] if value in found else k.full_like(handle(value), 0)

    for output, seed in zip(gradient["outputs"], gradient["seeds"], strict=True):
        ones = seed is None
        add(
            output,
            k.full_like(handle(output), 1) if ones else _fitted(handle(seed), handle(output)),
        )
    for node in (node for node in path if not found.keys().isdisjoint(node.results)):
        y, arguments = map_tree(handle, (node.returns, node.arguments), Value)
        terms = RULES[node.kernel.name](map_tree(total, node.returns, Value), y, *arguments)
        for operand, term in zip(node.operands, terms, strict=False):
            if operand in affected and differentiable(operand.spec.dtype):
                add(operand, _fitted(term, handle(operand)))
    return [k.add_n(list(map(total, versions))) for versions in gradient["inputs"]]


def spell_out_gradients(program: Program) -> None:
    """Replace each gradient of an inference program's top level, or refuse it by name."""
    block = program.global_block()
    with editing(block) as edit:
        gradients = list(edit.nodes("grad"))
        for gradient in gradients:
            _simplify(block, gradient)
            edit.replace(gradient, lambda *_, node=gradient: _backward(block, node))
        if gradients:
            edit.eliminate_dead_code([block.var(name).value for name in program.fetch_names])
