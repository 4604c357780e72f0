"""Inserting and removing operators of a recorded program.

In ProgramDesc an operator reads whatever was last written to a name. These functions keep that
true of the values: an inserted operator takes over the later readers of the variables that it
writes, and a removed one hands its readers back. A gradient follows the program as it now is.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from paddleshim._core.arguments import leaves
from paddleshim._core.spec import Spec
from paddleshim._core.tensor import TensorBase
from paddleshim._ir.block import Block
from paddleshim._ir.editor import Editor, editing
from paddleshim._ir.node import Node, Value
from paddleshim._ir.variable import Variable
from paddleshim._ops import append, edit
from paddleshim._ops.builders import build_legacy, k
from paddleshim._ops.views import Operation, node_operations, operations
from paddleshim._unsupported import require


def _top_level(block: Block) -> None:
    require(block.parent is None, "editing the operators of a branch or a loop body")


def _from(block: Block, anchor: Node) -> list[Node]:
    return [anchor, *block.nodes_after(anchor)]


def _visible(variable: Variable, later: set[Node]) -> Value | None:
    """The value that a variable has just before the nodes `later`, if it has one yet."""
    values = (v for v in reversed(variable.versions) if v.block.parent is None)
    return next((value for value in values if value.node not in later), None)


def _read(variable: Variable, later: set[Node]) -> Value:
    if (value := _visible(variable, later)) is None:
        raise ValueError(f"{variable.name} is not computed until later in the program")
    return value


def _variable(block: Block, given: str | TensorBase) -> Variable:
    if isinstance(given, str):
        return block._var_recursive(given)
    return block.var(given.name) if isinstance(given, Variable) else block.program.resolve(given)


def _alone(operation: Operation) -> Node:
    """The node that runs an operator, after giving it one of its own if it shared one."""
    block, lowering = operation.block, operation._lowering
    require(lowering is not None, f"editing {operation.name()}")
    assert lowering is not None
    if lowering.nodes != [lowering.node] or lowering.node not in block:
        raise ValueError("this operator has been replaced; take it from block.ops again")
    if len(lowering.calls) == 1:
        return lowering.node
    at, count = lowering.calls.index(operation._call), len(lowering.calls)
    require(not lowering.node.written, f"editing a step of {lowering.node.kernel.name}")
    nodes = edit.split(lowering)
    found = [part for node in nodes for part in node_operations(block, node)]
    require(len(found) == count == len(nodes), f"editing a step of {lowering.node.kernel.name}")
    return nodes[at]


def _redirect(editor: Editor, old: Value, new: Value, later: list[Node]) -> None:
    """Have the nodes `later` read `new` for `old`, and infer their shapes again."""
    specs = edit.consequences(editor.block, {old: new.spec}, later)
    editor.replace_uses(old, new, but=old.users.keys() - set(later))
    for value, spec in specs.items():
        value.spec = value.spec if value is old else spec


def _assign(editor: Editor, target: Variable, result: Variable, later: list[Node]) -> None:
    """Make a new result the value of `target` for the nodes `later`."""
    old, new = _visible(target, set(later)), result.value
    if old is not None:
        _redirect(editor, old, new, later)
        if target.is_state and old.stop_gradient is not None:
            editor.program.set_stop_gradient(new, old.stop_gradient)
    editor.block.shapeless.discard(target)
    editor.block.forget(result)
    new.variable = target
    target.versions.insert(0 if old is None else target.versions.index(old) + 1, new)
    target.value = new if target.value is old else target.value


def insert_op(
    block: Block,
    index: int,
    type: str,
    inputs: Mapping[str, Any] | None = None,
    outputs: Mapping[str, Any] | None = None,
    attrs: Mapping[str, Any] | None = None,
) -> Operation | None:
    """As `append_op`, but before the operator that is now at `index`."""
    listed = operations(block)
    if not 0 <= index <= len(listed):
        raise IndexError(f"the block has {len(listed)} operators, so none can go at {index}")
    following = next((op for op in listed[index:] if op._nodes), None)
    if following is None:
        return append.append_op(block, type, inputs, outputs, attrs)
    _top_level(block)
    is_first = all(op._node is not following._node for op in listed[:index])
    anchor = following._nodes[0] if is_first else _alone(following)
    later = _from(block, anchor)
    sources, targets = (
        {
            slot: [_variable(block, item) for item in leaves(given, (str, TensorBase))]
            for slot, given in (slots or {}).items()
        }
        for slots in (inputs, outputs)
    )
    operands = {
        slot: [variable.naming(_read(variable, set(later))) for variable in variables]
        for slot, variables in sources.items()
    }
    with editing(block) as editor:
        with editor.inserting_before(anchor):
            start = block.latest
            results = list(build_legacy(type, operands, targets, attrs or {}))
            nodes = editor.between(start, anchor)
            require(not any(node.written for node in nodes), f"inserting {type}, which has state,")
            results = [(to, x if x.value.node in nodes else k.assign(x)) for to, x in results]
            for target, result in results:  # whatever cannot be done is refused before any change
                if (old := _visible(target, set(later))) is not None:
                    edit.consequences(block, {old: result._spec}, later)
        for target, result in results:
            _assign(editor, target, result, later)
    return node_operations(block, results[0][1].value.node)[-1]


def remove_op(block: Block, operation: Operation) -> None:
    """Take an operator out. A variable that it alone wrote, and that is still read, must be fed."""
    _top_level(block)
    node = _alone(operation)
    later = list(block.nodes_after(node))
    with editing(block) as editor:
        earlier = {value: _visible(value.variable, {node, *later}) for value in node.results}
        specs: dict[Value, Spec] = {new: old.spec for new, old in earlier.items() if old}
        edit.consequences(block, specs, later)
        for value, old in earlier.items():
            if old is None and value.users:
                old = Value(value.spec.bare(), block, follows_gradient=value.follows_gradient)
                old.variable = value.variable
                value.variable.versions.insert(0, old)
            if old is not None:
                _redirect(editor, value, old, later)
        editor.erase(node)


def rename_input(operation: Operation, old_name: str, new_name: str) -> None:
    """Have an operator read another variable."""
    block = operation.block
    _top_level(block)
    if old_name not in operation.input_arg_names:
        return
    node = _alone(operation)
    new = _read(block._var_recursive(new_name), set(_from(block, node)))
    with editing(block) as editor:
        for old in {value for value in node.operands if value.name == old_name}:
            specs = edit.consequences(block, edit.inferred(node, {old: new.spec}))
            editor.replace_uses(old, new, but=old.users.keys() - {node})
            for value, spec in specs.items():
                value.spec = spec
