"""Mixed precision for a program that is already recorded.

No value changes its dtype. A node that moves to half precision gets new results, which casts turn
back into the old ones. Later nodes read the new ones, so the executor prunes most of those casts.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

import torch

from paddleshim._core.arguments import leaves, map_tree
from paddleshim._core.autocast import CASTABLE, Policy
from paddleshim._core.kernel import KERNELS
from paddleshim._core.spec import Spec
from paddleshim._ir.editor import Editor, editing
from paddleshim._ir.infer import infer
from paddleshim._ir.node import Node, Role, Value
from paddleshim._ir.program import Program
from paddleshim._ir.scope import global_scope
from paddleshim._ir.variable import Parameter

_CAST = KERNELS["cast"]


class _Rewriter:
    def __init__(self, edit: Editor, policy: Policy, cuts: Collection[Value]) -> None:
        self.edit, self.block, self.policy = edit, edit.block, policy
        #: The dtype that an old value is now computed in, where that is not its own.
        self.dtypes: dict[Value, torch.dtype] = {}
        #: An old value in another dtype. Under None: the new result that readers take for it.
        self.twins: dict[tuple[Value, torch.dtype | None], Value] = {}
        #: Gradients may stop at these, or be taken for them, so no reader may go around them.
        self.pinned = {*edit.program.stopped, *cuts}
        for node in self.block.nodes:
            free = self.positions(node)
            fixed = [argument for at, argument in enumerate(node.arguments) if at not in free]
            self.pinned.update(leaves(fixed, Value), node.cuts)
        if policy.level == "O2":
            state = (v for v in self.block.vars.values() if isinstance(v, Parameter))
            self.dtypes = {value: policy.dtype for v in state for value in v.versions}

    def positions(self, node: Node) -> list[int]:
        plain = node.role is Role.FORWARD and not node.blocks
        return self.policy.positions(node.kernel) if plain else []

    def new_value(self, like: Value, dtype: torch.dtype) -> Value:
        name = self.edit.program.fresh_name(f"{like.name}.cast")
        return self.edit.new_value(Spec(like.spec.shape, dtype), name, not like.stopped)

    def cast(self, source: Value, result: Value, beside: Node, before: Node | None) -> None:
        node = Node(_CAST, [source, result.spec.dtype], beside.origin, returns=result)
        node.name_scope = beside.name_scope
        self.edit.insert(node, before)

    def operand(self, value: Value, dtype: torch.dtype, reader: Node) -> Value:
        # All readers go around an old value or none does, so its gradient is never a part of it.
        source = self.twins.get((value, None), value)
        if not _castable(value) or source.spec.dtype is dtype:
            return source
        if (value, dtype) not in self.twins:
            self.twins[value, dtype] = self.new_value(value, dtype)
            self.cast(source, self.twins[value, dtype], reader, before=reader)
        return self.twins[value, dtype]

    def visit(self, node: Node, in_float32: bool) -> None:
        positions, arguments = self.positions(node), list(node.arguments)
        operands = list(filter(_castable, leaves([arguments[at] for at in positions], Value)))
        if not operands:
            return
        dtypes = [self.dtypes.get(value, value.spec.dtype) for value in operands]
        dtype = torch.float32 if in_float32 else self.policy.target(node.kernel, dtypes)
        for at in positions:
            arguments[at] = map_tree(lambda x: self.operand(x, dtype, node), arguments[at], Value)
        returns = node.returns
        if any(value.spec.dtype is not dtype for value in operands):
            specs = leaves(infer(node.kernel, map_tree(lambda x: x.spec, arguments, Value)), Spec)
            returns = map_tree(lambda x: self.result(x, next(specs).dtype, node), returns, Value)
        self.edit.update(node, arguments=arguments, returns=returns)

    def result(self, old: Value, dtype: torch.dtype, node: Node) -> Value:
        if dtype is old.spec.dtype:
            return old
        new = self.new_value(old, dtype)
        self.cast(new, old, node, before=self.edit.following(node))
        self.dtypes[old] = dtype
        if old not in self.pinned:
            self.twins[old, None] = new
        return new


def _castable(value: Value) -> bool:
    return value.spec.dtype in CASTABLE and not value.spec.array


def insert_casts(
    program: Program, policy: Policy, in_float32: Callable[[Node], bool], no_grad_set: Any = None
) -> None:
    """Apply `policy` to the forward nodes of the top level, but for those `in_float32`."""
    block = program.global_block()
    named = [block.var(x) if isinstance(x, str) else program.resolve(x) for x in no_grad_set or ()]
    with editing(block) as edit:
        rewriter = _Rewriter(edit, policy, [value for x in named for value in x.versions])
        for node, exempt in [(node, in_float32(node)) for node in block.nodes]:
            rewriter.visit(node, exempt)


def narrow_model(program: Program, policy: Policy) -> None:
    """Apply `policy` to a loaded model, whose state is in the default scope.

    State that is only ever cast to half precision is then stored in it.
    """
    insert_casts(program, policy, lambda _: False)
    for variable in program.global_block().vars.values():
        value, half = variable.versions[0], policy.dtype
        casts = [node.kernel is _CAST and node["dtype"] is half for node in value.users]
        if variable.is_state and casts and all(casts) and variable.name not in program.fetch_names:
            slot = global_scope().var(variable.name).get_tensor()
            slot._held, value.spec = slot._t.to(half), Spec(value.spec.shape, half)
