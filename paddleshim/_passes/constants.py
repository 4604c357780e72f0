"""The values that are the same in every run of a model, whose state is in the default scope."""

from __future__ import annotations

import torch

from paddleshim._core.spec import Spec
from paddleshim._ir.editor import Editor
from paddleshim._ir.node import Node, Value
from paddleshim._ir.scope import global_scope
from paddleshim._ir.state import read_state


def is_frozen_norm(node: Node) -> bool:
    """Whether it is a batch normalisation that only reads its statistics."""
    return node.kernel.name == "batch_norm" and bool(
        node["use_global_stats"] or (node["is_test"] and not node["trainable_statistics"])
    )


def constant(value: object) -> torch.Tensor | None:
    """The tensor, on the CPU, of a number or of a value that is plainly the same in every run."""
    if not isinstance(value, Value):
        is_number = isinstance(value, (int, float))
        return torch.tensor(value, dtype=torch.float32, device="cpu") if is_number else None
    node = value.node
    if node is None:
        writers = [version.node for version in value.variable.versions if version.node]
        fixed = value.variable.is_state and all(map(is_frozen_norm, writers))
        return read_state(value.variable).cpu() if fixed else None
    if node.returns is not value or not (node.kernel.moves or node.kernel.name == "full"):
        return None
    known = {}
    for operand in node.operands:
        if (tensor := constant(operand)) is None:
            return None
        known[operand] = tensor
    return node.compute(known.__getitem__).cpu()


def new_state(edit: Editor, tensor: torch.Tensor, stem: str = "folded") -> Value:
    """A new piece of state that holds this tensor."""
    name = edit.program.fresh_name(stem)
    global_scope().var(name).get_tensor()._held = tensor
    return edit.block.add_input(name, Spec(tuple(tensor.shape), tensor.dtype), True).value


def free_unread(edit: Editor, values: list[Value]) -> None:
    """Free the state among `values` that is no longer read, so that weights are not held twice."""
    for variable in (value.variable for value in values):
        read = variable.name in edit.program.fetch_names or any(v.users for v in variable.versions)
        if variable.is_state and not read:
            global_scope().erase([variable.name])


def absorb(edit: Editor, node: Node, user: Node) -> None:
    """Let `node` give the result of its only user, which is erased."""
    edit.update(node, returns=user.returns)
    edit.erase(user)
