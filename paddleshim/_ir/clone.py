"""Copies of programs."""

from __future__ import annotations

import copy
from dataclasses import replace
from typing import Any

from paddleshim._core.arguments import map_tree
from paddleshim._core.nest import listed
from paddleshim._ir.block import Block
from paddleshim._ir.node import Node, Role, Value
from paddleshim._ir.program import Program
from paddleshim._ir.variable import Variable
from paddleshim._runtime.plan import Plan

#: The kernel attributes that tell training from evaluation, with their values for evaluation.
EVALUATION = {"is_test": True, "training": False}


def evaluate(node: Node) -> None:
    """Make a node behave as in evaluation."""
    for name in EVALUATION.keys() & node.kernel.signature.parameters.keys():
        node[name] = EVALUATION[name]


class _Copier:
    def __init__(self, source: Program, for_test: bool, kept: set[Node] | None = None) -> None:
        #: `kept` are the top-level nodes to copy, if not all.
        self.for_test, self.kept = for_test, kept
        self.target = Program()
        self.target.legacy, self.target.random_seed = source.legacy, source.random_seed
        self.target.readers, self.target.runner = source.readers, source.runner
        self.target.feed_names, self.target.fetch_names = (
            source.feed_names[:],
            source.fetch_names[:],
        )
        self.blocks = {source.global_block(): self.target.global_block()}
        self.values: dict[Value, Value] = {}
        self.dropped: set[Value] = set()

    def value(self, value: Value) -> Value:
        if value not in self.values:
            self.values[value] = twin = Value(
                value.spec, self.blocks[value.block], follows_gradient=value.follows_gradient
            )
            if value.stop_gradient is not None:
                self.target.set_stop_gradient(twin, value.stop_gradient)
        return self.values[value]

    def tree(self, tree: Any) -> Any:
        def item(leaf: Any) -> Any:
            return self.value(leaf) if isinstance(leaf, Value) else self.block(leaf)

        return map_tree(item, tree, (Value, Block))

    def block(self, block: Block) -> Block:
        if block.parent is not None:
            self.blocks[block] = Block(self.target, self.blocks[block.parent], block.repeats)
        twin = self.blocks[block]
        twin.arguments, twin.captured = self.tree((block.arguments, block.captured))
        for node in block.nodes:
            # A gradient that a forward node needs, as in a PDE's residual, is part of the model.
            if self.kept is not None and block.parent is None and node not in self.kept:
                self.dropped.update(node.results)
            else:
                twin.nodes.append(self.node(node))
        twin.yields = self.tree(block.yields)
        return twin

    def node(self, node: Node) -> Node:
        twin = replace(
            node,
            arguments=self.tree(node.arguments),
            returns=self.tree(node.returns),
            written=self.tree(node.written),
        )
        twin.cuts = frozenset(self.value(cut) for cut in node.cuts if cut.block in self.blocks)
        for result in twin.results:
            result.node = twin
        if self.for_test:
            evaluate(twin)
        return twin

    def variable(self, variable: Variable) -> None:
        kept = [v for v in variable.versions if v.block in self.blocks and v not in self.dropped]
        if not kept:
            return
        twin = copy.copy(variable)
        twin.block = self.blocks[variable.block]
        twin.versions = self.tree(kept)
        twin.value = next(v for v in reversed(twin.versions) if twin.block.sees(v.block))
        for value in twin.versions:
            value.variable = twin
        if variable.block.vars.get(variable.name) is variable:
            twin.block.declare(twin)
        if twin.captured is not None:
            self.target._captured[id(twin.captured)] = twin

    def run(self, source: Program) -> Program:
        self.block(source.global_block())
        for variable in dict.fromkeys([*source.list_vars(), *(v.variable for v in self.values)]):
            self.variable(variable)
        return self.target


def _forward_nodes(block: Block) -> set[Node]:
    """The forward nodes that no update precedes in the flow of data, and all that they need."""
    updated: set[Value] = set()
    for node in block.nodes:
        if node.role is Role.OPTIMIZE or not updated.isdisjoint(node.operands):
            updated.update(node.results)
    kept: set[Node] = set()
    needed: set[Value] = set()
    for node in reversed(block.nodes):
        if updated.isdisjoint(node.results) and (
            node.role is Role.FORWARD or not needed.isdisjoint(node.results)
        ):
            kept.add(node)
            needed.update(node.operands)
    return kept


def clone(program: Program, for_test: bool) -> Program:
    """See `Program.clone`."""
    kept = _forward_nodes(program.global_block()) if for_test else None
    return _Copier(program, for_test, kept).run(program)


def prune(program: Program, targets: Any) -> Program:
    """See `Program._prune`. Variables are found by name, so they may be those of a clone."""
    block = program.global_block()
    names = [target if isinstance(target, str) else target.name for target in listed(targets)]
    plan = Plan(block, [block.var(name).value for name in names])
    kept = {node for node in block.nodes if not plan.needed.isdisjoint(node.results)}
    copier = _Copier(program, False, kept)
    copier.dropped = {
        v for variable in block.vars.values() for v in variable.versions
    } - plan.needed
    copier.dropped -= {result for node in kept for result in node.results}
    pruned = copier.run(program)
    pruned.feed_names = [name for name in pruned.feed_names if pruned.find(name) is not None]
    pruned.fetch_names = names if program.fetch_names else []
    return pruned


class IrMapping:
    """Pairs the variables of one program with those of another."""

    def __init__(self) -> None:
        self._pairs: dict[Value, Variable] = {}

    def add(self, original: Variable, twin: Variable) -> None:
        """Let `twin` stand for `original`."""
        self._pairs[original.value] = twin

    def has(self, original: Variable) -> bool:
        """Whether anything stands for `original`."""
        return original.value in self._pairs

    def look_up(self, original: Variable) -> Variable:
        """What stands for `original`."""
        if not self.has(original):
            raise ValueError(f"(InvalidArgument) nothing stands for {original.name}")
        return self._pairs[original.value]

    def size(self) -> int:
        """The number of pairs."""
        return len(self._pairs)


def append_copy(source: Program, mapping: IrMapping, block: Block) -> None:
    """See `Program.copy_to_block`. Feeds and state that both programs name are shared."""
    target = block.program
    if block.parent is not None or target is source:
        raise NotImplementedError("a program is copied to the top level of another program only")
    copier = _Copier(source, for_test=False)
    copier.target, copier.blocks = target, {source.global_block(): block}
    shared = {}
    for variable in source.list_vars():
        named = block.vars.get(variable.name) if variable.is_state or variable.is_data else None
        twin = mapping._pairs.get(variable.versions[0], named)
        if twin is not None and variable.versions[0].node is None:
            shared[variable], copier.values[variable.versions[0]] = twin, twin.value
    copier.block(source.global_block())
    for variable in dict.fromkeys([*source.list_vars(), *(v.variable for v in copier.values)]):
        if variable in shared:
            for value in variable.versions[1:]:
                shared[variable].rebind(copier.value(value))
        else:
            taken = block.vars.get(variable.name)
            copier.variable(variable)
            if taken is not None and block.vars[taken.name] is not taken:
                block.vars[taken.name].name = target.fresh_name("copy")
                block.declare(taken)
        mapping.add(variable, copier.value(variable.value).variable)
    target.touch()
