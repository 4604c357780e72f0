"""Copies of programs."""

from __future__ import annotations

import copy
from dataclasses import replace
from typing import Any

from paddleshim._core.arguments import map_tree
from paddleshim._core.nest import listed
from paddleshim._core.public import method_of
from paddleshim._ir.block import Block
from paddleshim._ir.editor import Editor, editing
from paddleshim._ir.node import Node, Role, Value
from paddleshim._ir.program import Program
from paddleshim._ir.variable import Variable
from paddleshim._kernels.programs import GRAD

#: The kernel attributes that tell training from evaluation, with their values for evaluation.
EVALUATION = {"is_test": True, "training": False}


@method_of(Program)
def set_is_test_attr(program: Program) -> None:
    """Make dropout and batch normalisation behave as in evaluation."""
    for edit in map(Editor, program.blocks):
        for node in edit.nodes():
            if switches := EVALUATION.keys() & node.kernel.signature.parameters.keys():
                edit.set(node, **{name: EVALUATION[name] for name in switches})


class _Copier:
    """Copies the nodes and variables of one program to the end of a block of another."""

    def __init__(self, source: Program, into: Block) -> None:
        self.source, self.target = source, into.program
        self.blocks = {source.global_block(): into}
        self.values: dict[Value, Value] = {}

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
            Editor(twin).insert(self.node(node))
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
        return twin

    def variable(self, variable: Variable) -> None:
        kept = [v for v in variable.versions if v.block in self.blocks]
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

    def variables(self) -> list[Variable]:
        return list(dict.fromkeys([*self.source.list_vars(), *(v.variable for v in self.values)]))


@method_of(Program)
def clone(program: Program, for_test: bool = False) -> Program:
    """A copy that shares state by name.

    With `for_test` it leaves out gradients and updates, and dropout and batch normalisation
    behave as in evaluation.
    """
    twin = Program()
    twin.legacy, twin.random_seed = program.legacy, program.random_seed
    twin.readers, twin.strategy = program.readers, program.strategy
    twin.feed_names, twin.fetch_names = program.feed_names[:], program.fetch_names[:]
    with editing(twin.global_block()) as edit:
        copier = _Copier(program, edit.block)
        copier.block(program.global_block())
        for variable in copier.variables():
            copier.variable(variable)
        # Before PIR, only a program that has a backward pass loses its schedules and updates.
        if for_test and (not twin.legacy or any(n.kernel is GRAD for n in edit.block.walk())):
            # A gradient that a forward node needs, as in a PDE's residual, is part of the model.
            edit.eliminate_dead_code([], _forward_nodes(edit.block).__contains__, narrow=False)
        if for_test:
            set_is_test_attr(twin)
    return twin


def _forward_nodes(block: Block) -> set[Node]:
    """The forward nodes that no update precedes in the flow of data."""
    updated: set[Value] = set()
    for node in block.nodes:
        if node.role is Role.OPTIMIZE or not updated.isdisjoint(node.operands):
            updated.update(node.results)
    return {n for n in block.nodes if n.role is Role.FORWARD and updated.isdisjoint(n.results)}


@method_of(Program, "_prune")
def prune(program: Program, targets: Any) -> Program:
    """A copy with only what these variables, or names, need. They may be those of a clone."""
    return prune_with_input(program, [], targets)


@method_of(Program, "_prune_with_input")
def prune_with_input(program: Program, feeded_var_names: Any, targets: Any) -> Program:
    """As `_prune`, but these variables are to be fed, so what computes them is left out too."""
    names = [target if isinstance(target, str) else target.name for target in listed(targets)]
    pruned = clone(program)
    with editing(pruned.global_block()) as edit:
        for name in listed(feeded_var_names):
            edit.make_input(edit.block.var(name))
        wanted = [edit.block.var(name) for name in names]
        edit.eliminate_dead_code([variable.value for variable in wanted], lambda _: False)
        edit.forget_unused_inputs(but=set(wanted))
    pruned.feed_names = [name for name in pruned.feed_names if pruned.find(name) is not None]
    pruned.fetch_names = names if program.fetch_names else []
    return pruned


@method_of(Block, "_clone_variable")
def clone_variable(block: Block, var: Variable, force_persistable: bool = True) -> Variable:
    """Declare here a variable of another program. If it is persistable, they share their value."""
    twin = block.vars.get(var.name)
    if twin is None:
        twin = block.add_input(var.name, var._spec.bare(), force_persistable or var.persistable)
        twin.stop_gradient, twin.is_data = var.stop_gradient, var.is_data
        twin.lod_level = var.lod_level
    return twin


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


@method_of(Program)
def copy_to_block(source: Program, mapping: IrMapping, block: Block) -> None:
    """Append a copy to another program. Feeds and state that both programs name are shared."""
    target = block.program
    if block.parent is not None or target is source:
        raise NotImplementedError("a program is copied to the top level of another program only")
    copier = _Copier(source, block)
    shared = {}
    for variable in source.list_vars():
        named = block.vars.get(variable.name) if variable.is_state or variable.is_data else None
        twin = mapping._pairs.get(variable.versions[0], named)
        if twin is not None and variable.versions[0].node is None:
            shared[variable], copier.values[variable.versions[0]] = twin, twin.value
    copier.block(source.global_block())
    for variable in copier.variables():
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
