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
from paddleshim._ir.infer import infer
from paddleshim._ir.node import Node, Role, Value
from paddleshim._ir.program import Program
from paddleshim._ir.variable import Parameter, Variable

_CAST = KERNELS["cast"]


class _Rewriter:
    def __init__(self, program: Program, policy: Policy, cuts: Collection[Value]) -> None:
        self.block, self.policy = program.global_block(), policy
        self.nodes: list[Node] = []
        #: The dtype that an old value is now computed in, where that is not its own.
        self.dtypes: dict[Value, torch.dtype] = {}
        #: An old value in another dtype. Under None: the new result that readers take for it.
        self.twins: dict[tuple[Value, torch.dtype | None], Value] = {}
        #: Gradients may stop at these, or be taken for them, so no reader may go around them.
        self.pinned = {*program.stopped, *cuts}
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

    def new_value(self, like: Value, dtype: torch.dtype, node: Node) -> Value:
        spec = Spec(like.spec.shape, dtype)
        value = Value(spec, self.block, node, follows_gradient=not like.stopped)
        Variable(value, self.block.program.fresh_name(f"{like.name}.cast"))
        return value

    def cast(self, source: Value, dtype: torch.dtype, beside: Node) -> Node:
        self.nodes.append(Node(_CAST, [source, dtype], beside.origin, name_scope=beside.name_scope))
        return self.nodes[-1]

    def operand(self, value: Value, dtype: torch.dtype, reader: Node) -> Value:
        # All readers go around an old value or none does, so its gradient is never a part of it.
        source = self.twins.get((value, None), value)
        if not _castable(value) or source.spec.dtype is dtype:
            return source
        if (value, dtype) not in self.twins:
            cast = self.cast(source, dtype, reader)
            self.twins[value, dtype] = cast.returns = self.new_value(value, dtype, cast)
        return self.twins[value, dtype]

    def visit(self, node: Node, in_float32: bool) -> None:
        positions = self.positions(node)
        operands = list(filter(_castable, leaves([node.arguments[at] for at in positions], Value)))
        if not operands:
            self.nodes.append(node)
            return
        dtypes = [self.dtypes.get(value, value.spec.dtype) for value in operands]
        dtype = torch.float32 if in_float32 else self.policy.target(node.kernel, dtypes)
        for at in positions:
            old = node.arguments[at]
            node.arguments[at] = map_tree(lambda x: self.operand(x, dtype, node), old, Value)
        self.nodes.append(node)
        if any(value.spec.dtype is not dtype for value in operands):
            specs = infer(node.kernel, map_tree(lambda value: value.spec, node.arguments, Value))
            found = leaves(specs, Spec)
            node.returns = map_tree(
                lambda x: self.result(x, next(found).dtype, node), node.returns, Value
            )

    def result(self, old: Value, dtype: torch.dtype, node: Node) -> Value:
        if dtype is old.spec.dtype:
            return old
        new = self.new_value(old, dtype, node)
        old.node = self.cast(new, old.spec.dtype, node)
        old.node.returns = old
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
    rewriter = _Rewriter(program, policy, [value for x in named for value in x.versions])
    for node, exempt in [(node, in_float32(node)) for node in block.nodes]:
        rewriter.visit(node, exempt)
    block.nodes[:] = rewriter.nodes
    program.touch()
