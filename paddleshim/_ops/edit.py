"""Changing an attribute of a recorded operator."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import torch

from paddleshim._core.arguments import leaves, map_tree
from paddleshim._core.kernel import assign
from paddleshim._core.mode import mode
from paddleshim._core.spec import Spec
from paddleshim._core.tensor import TensorBase, describe
from paddleshim._ir.block import Block
from paddleshim._ir.gradient import GRAD
from paddleshim._ir.infer import infer
from paddleshim._ir.node import Node, Value
from paddleshim._ir.recorder import recording
from paddleshim._ops.builders import build
from paddleshim._ops.call import Call, holds_values
from paddleshim._ops.lowering import Lowering, handle


def _infer(node: Node, specs: dict[Value, Spec]) -> dict[Value, Spec]:
    def known(value: Value) -> Spec:
        spec = specs.get(value, value.spec)
        return spec.bare() if value.variable.is_state or value.block.repeats else spec

    inferred = infer(node.kernel, map_tree(known, node.arguments, Value))
    return dict(zip(leaves(node.returns, Value), leaves(inferred, Spec), strict=True))


def _consequences(block: Block, specs: dict[Value, Spec]) -> dict[Value, Spec]:
    """`specs` for some values, with those that follow from them. Raises where they cannot."""
    changed = {value: spec for value, spec in specs.items() if spec != value.spec}
    if not changed:
        return {}
    program = block.program
    for node in program.global_block().walk():
        if changed.keys().isdisjoint(node.operands):
            continue
        if node.blocks or node.written or node.kernel is GRAD:
            _require_same(changed, node.operands, f"{node.kernel.name} was recorded with it")
        else:
            changed |= {v: spec for v, spec in _infer(node, changed).items() if spec != v.spec}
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


def _rebuild(lowering: Lowering, calls: list[Call]) -> tuple[list[Node], dict[Value, Value]]:
    """Nodes for `calls`, outside the block, and the new value for each result of the old node."""
    block, made = lowering.block, dict[Value, Any]()
    nodes, block.nodes = block.nodes, []
    try:
        with recording(block), mode.using(autocast=None), torch.enable_grad():
            for call in calls:
                arguments = {
                    name: map_tree(lambda v: made[v] if v in made else handle(v), argument, Value)
                    for name, argument in call.arguments.items()
                }
                results = leaves(build(call.schema, arguments), TensorBase)
                made.update(zip(leaves(call.results, Value), results, strict=False))
            final = {old: made[old] for old in leaves(lowering.node.returns, Value)}
            fresh = {v for node in block.nodes for v in node.results}
            final = {old: new if new.value in fresh else assign(new) for old, new in final.items()}
        return block.nodes, {old: new.value for old, new in final.items()}
    finally:
        block.nodes = nodes


def _splice(lowering: Lowering, nodes: list[Node], results: dict[Value, Value]) -> None:
    """Put `nodes` in place of the lowering's, computing the values that those did."""
    block, old = lowering.block, lowering.nodes[0]
    if old in block.hints:
        block.hints[nodes[0]] = block.hints.pop(old)
    kept = {new: value for value, new in results.items()}
    for new, value in kept.items():
        block.forget(new.variable)
        value.node = new.node
    for node in nodes:
        node.origin, node.role, node.name_scope = old.origin, old.role, old.name_scope
        node.arguments, node.returns = map_tree(
            lambda value: kept.get(value, value), [node.arguments, node.returns], Value
        )
    at = block.nodes.index(old)
    block.nodes[at : at + len(lowering.nodes)] = lowering.nodes = nodes


def _is_current(lowering: Lowering) -> bool:
    return all(node in lowering.block.nodes for node in lowering.nodes)


def set_attribute(lowering: Lowering, call: Call, name: str, value: Any) -> None:
    """Change the program, and infer its shapes again. If that fails, nothing has changed."""
    node, block = lowering.node, lowering.block
    if not _is_current(lowering):
        raise ValueError("this operator has been replaced; take it from block.ops again")
    if holds_values(call.arguments[name]) or list(leaves(value, TensorBase)):
        raise NotImplementedError(f"the attribute {name} cannot be changed to or from a tensor")
    if call.schema.improvised or node.written:  # its attributes are the kernel's own
        if node.blocks or node.kernel is GRAD or call is not lowering.calls[-1]:
            raise NotImplementedError(f"the attributes of {call.schema.name} cannot be changed")
        trial = replace(node, arguments=list(node.arguments))
        parameter = next(p for p in node.kernel.parameters if p.name == name)
        trial[name] = node.kernel._normalise(parameter, value)
        changed = _consequences(block, _infer(trial, {}))
        node.arguments = trial.arguments
    else:
        edited = replace(call, arguments={**call.arguments, name: value})
        nodes, results = _rebuild(lowering, [edited if c is call else c for c in lowering.calls])
        changed = _consequences(block, {old: new.spec for old, new in results.items()})
        _splice(lowering, nodes, results)
    call.arguments[name] = value
    for result, spec in changed.items():
        result.spec = spec
    block.program.touch()
