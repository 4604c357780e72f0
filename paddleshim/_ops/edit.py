"""Changing an attribute of a recorded operator."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from paddleshim._core.arguments import leaves, map_tree
from paddleshim._core.kernel import assign
from paddleshim._core.spec import Spec
from paddleshim._core.tensor import TensorBase, describe
from paddleshim._ir.block import Block
from paddleshim._ir.editor import Editor, editing
from paddleshim._ir.infer import infer
from paddleshim._ir.node import Node, Value
from paddleshim._ir.variable import handle
from paddleshim._kernels.programs import GRAD
from paddleshim._ops.builders import build
from paddleshim._ops.call import Call, holds_values
from paddleshim._ops.lowering import Implied, Lowering


def inferred(node: Node, specs: dict[Value, Spec]) -> dict[Value, Spec]:
    """The specs of a node's results, if some of its operands had these."""

    def known(value: Value) -> Spec:
        spec = specs.get(value, value.spec)
        return spec.bare() if value.variable.is_state or value.block.repeats else spec

    found = infer(node.kernel, map_tree(known, node.arguments, Value))
    return dict(zip(leaves(node.returns, Value), leaves(found, Spec), strict=True))


def consequences(
    block: Block, specs: dict[Value, Spec], nodes: Iterable[Node] | None = None
) -> dict[Value, Spec]:
    """`specs` for some values, with those that follow in `nodes`. Raises where they cannot."""
    changed = {value: spec for value, spec in specs.items() if spec != value.spec}
    if not changed:
        return {}
    program = block.program
    for node in program.global_block().walk() if nodes is None else nodes:
        if changed.keys().isdisjoint(node.operands):
            continue
        if node.blocks or node.written or node.kernel is GRAD:
            _require_same(changed, node.operands, f"{node.kernel.name} was recorded with it")
        else:
            changed |= {v: spec for v, spec in inferred(node, changed).items() if spec != v.spec}
    _require_same(changed, [v for v in changed if v.variable.is_state], "it is persistable")
    _require_same(changed, [v for b in program.blocks for v in b.yields], "a block yields it")
    return changed


def _require_same(changed: dict[Value, Spec], values: list[Value], reason: str) -> None:
    for value in values:
        if value in changed and changed[value].bare() != value.spec.bare():
            raise ValueError(
                f"{value.name} cannot change from {describe(value.spec)} "
                f"to {describe(changed[value])}: {reason}"
            )


def _record(calls: list[Call], node: Node) -> dict[Value, Value]:
    """Record `calls`, which stand for `node`, and return the new value for each of its results.

    The steps between them keep the names under which they showed.
    """
    made: dict[Value, Any] = {}
    for call in calls:
        arguments = {
            name: map_tree(lambda v: made[v] if v in made else handle(v), argument, Value)
            for name, argument in call.arguments.items()
        }
        results = leaves(build(call.schema, arguments), TensorBase)
        made.update(zip(leaves(call.results, Value), results, strict=False))
    for old, new in made.items():
        if isinstance(old.variable, Implied) and old.name not in new.block.vars:
            new.name = old.name
    operands = set(node.operands)
    found = {old: made[old] for old in leaves(node.returns, Value)}
    return {old: (assign(x) if x.value in operands else x).value for old, x in found.items()}


def _rebuild(edit: Editor, lowering: Lowering, calls: list[Call]) -> dict[Value, Spec]:
    """Put `calls` in place of the lowering's nodes, and return the specs that change."""
    block, first = edit.block, lowering.nodes[0]
    with edit.inserting_before(first):
        start = block.latest
        results = _record(calls, lowering.node)
        changed = consequences(block, {old: new.spec for old, new in results.items()})
    old_nodes, lowering.nodes = lowering.nodes, edit.between(start, first)
    if first in block.hints:
        block.hints[lowering.nodes[0]] = block.hints[first]
    for old, new in results.items():
        edit.take_over(old, new)
    for node in reversed(old_nodes):
        edit.erase(node)
    return changed


def split(lowering: Lowering) -> list[Node]:
    """Put nodes for each of its operators in place of a node that shows as several."""
    with editing(lowering.block) as edit:
        for value, spec in _rebuild(edit, lowering, lowering.calls).items():
            value.spec = spec
    return lowering.nodes


def set_attribute(lowering: Lowering, call: Call, name: str, value: Any) -> None:
    """Change the program, and infer its shapes again. If that fails, nothing has changed."""
    node, block = lowering.node, lowering.block
    if not all(node in block for node in lowering.nodes):
        raise ValueError("this operator has been replaced; take it from block.ops again")
    if holds_values(call.arguments[name]) or list(leaves(value, TensorBase)):
        raise NotImplementedError(f"the attribute {name} cannot be changed to or from a tensor")
    with editing(block) as edit:
        if call.schema.improvised or node.written:  # its attributes are the kernel's own
            if node.blocks or node.kernel is GRAD or call is not lowering.calls[-1]:
                raise NotImplementedError(f"the attributes of {call.schema.name} cannot be changed")
            parameter = next(p for p in node.kernel.parameters if p.name == name)
            trial = node.with_arguments(**{name: node.kernel._normalise(parameter, value)})
            changed = consequences(block, inferred(trial, {}))
            edit.update(node, arguments=trial.arguments)
        else:
            edited = replace(call, arguments={**call.arguments, name: value})
            changed = _rebuild(edit, lowering, [edited if c is call else c for c in lowering.calls])
        call.arguments[name] = value
        for result, spec in changed.items():
            result.spec = spec
