"""The one way to change a program that is already recorded. It follows `torch.fx.Graph`.

A pass opens a block with `editing`, and inserts, replaces and erases nodes. The editor keeps each
value's node and users, the variables, and the program's cached runs true to the result.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Set
from contextlib import contextmanager
from typing import Any, cast

import torch

from paddleshim._core.arguments import leaves, map_tree
from paddleshim._core.kernel import Kernel
from paddleshim._core.mode import mode
from paddleshim._core.spec import Spec
from paddleshim._ir.block import Block
from paddleshim._ir.liveness import Keep, LivePart
from paddleshim._ir.node import Node, Role, Value
from paddleshim._ir.recorder import recording
from paddleshim._ir.variable import Variable, handle
from paddleshim._ir.verifier import verify

#: Whether every pass ends by verifying its program. The tests turn this on.
VERIFIES = False


class Editor:
    """Edits the nodes of one block."""

    def __init__(self, block: Block) -> None:
        self.block, self.program = block, block.program

    # Looking

    def nodes(self, *kernels: str) -> Iterator[Node]:
        """The nodes of these kernels, or of all, that are still there when their turn comes."""
        chosen = [node for node in self.block.nodes if not kernels or node.kernel.name in kernels]
        return (node for node in chosen if node in self.block)

    def inner(self, node: Node) -> list[Editor]:
        """An editor for each block of a branch or loop."""
        return [Editor(cast(Block, block)) for block in node.blocks]

    def is_output(self, value: Value) -> bool:
        """Whether the block yields it, or a run of the model fetches it or stores it as state."""
        variable = value.variable
        leaves_run = variable.is_state or variable.name in self.program.fetch_names
        return value in self.block.yields or (leaves_run and variable.value is value)

    def only_user(self, value: Value) -> Node | None:
        """The node that reads a value, if it does so once and nothing else needs the value."""
        if len(value.users) != 1 or self.is_output(value):
            return None
        (user,) = value.users
        return user if user.operands.count(value) == 1 else None

    # Adding

    def new_value(self, spec: Spec, name: str, follows_gradient: bool = False) -> Value:
        """A value with a variable of this name, for a node to return."""
        return Variable(Value(spec, self.block, follows_gradient=follows_gradient), name).value

    def insert(self, node: Node, before: Node | None = None) -> Node:
        """Put a new node before another, or at the end. It takes over the values it returns."""
        self.block._link(node, before)
        return node

    def following(self, node: Node) -> Node | None:
        """The next node, for inserting after `node`."""
        return next(self.block.nodes_after(node), None)

    @contextmanager
    def inserting_before(self, anchor: Node) -> Iterator[None]:
        """Within it, kernel calls are recorded before `anchor`, as though from the same line.

        If the body raises, what it has recorded is erased.
        """
        block = self.block
        outer, block.cursor = block.cursor, anchor
        start = block.latest
        try:
            with recording(block), mode.using(autocast=None), torch.enable_grad():
                yield
        except BaseException:
            for node in reversed(self.between(start, anchor)):
                self.erase(node)
            raise
        finally:
            block.cursor = outer
        for node in self.between(start, anchor):
            node.origin, node.role = anchor.origin, anchor.role
            node.name_scope, node.device = anchor.name_scope, anchor.device

    @contextmanager
    def inserting_after(self, anchor: Node | None) -> Iterator[None]:
        """Within it, kernel calls are recorded after `anchor`, or for None at the very start."""
        block = self.block
        outer, block.cursor = block.cursor, next(block.nodes_after(anchor), None)
        role = Role.FORWARD if anchor is None else anchor.role
        try:
            with recording(block), self.program.in_role(role), mode.using(autocast=None):
                yield
        finally:
            block.cursor = outer

    def between(self, start: Node | None, end: Node) -> list[Node]:
        """The nodes after `start`, or from the beginning, and before `end`."""
        return list(iter(self.block.nodes_after(start).__next__, end))

    # Changing

    def update(self, node: Node, **fields: Any) -> None:
        """Change fields of a node, such as its `kernel`, `arguments` or `returns`."""
        results, following = node.results, self.block._unlink(node)
        for name, content in fields.items():
            setattr(node, name, content)
        self.block._link(node, following)
        kept = set(node.results)
        self._release(node, [value for value in results if value not in kept])

    def set(self, node: Node, **arguments: Any) -> None:
        """Change some of a node's arguments, by the names of its kernel's parameters."""
        self.update(node, arguments=node.with_arguments(**arguments).arguments)

    def become(self, node: Node, function: Callable[..., Any], *arguments: Any) -> None:
        """Compute what a node returns with another kernel, which overwrites nothing."""
        kernel: Kernel = function.kernel  # type: ignore[attr-defined]
        self.update(node, kernel=kernel, arguments=list(arguments), written=[])

    def replace_uses(self, old: Value, new: Value, but: Container[Node | None] = ()) -> None:
        """Have every node that reads `old`, in this block and those within it, read `new`.

        The nodes `but` go on reading `old`, as one must if it computes `new` from that.
        """

        def swapped(tree: Any) -> Any:
            return map_tree(lambda value: new if value is old else value, tree, Value)

        for user in [user for user in old.users if user in self.block and user not in but]:
            for edit in self.inner(user):
                edit.replace_uses(old, new)
                inner = edit.block
                inner.arguments, inner.captured = swapped((inner.arguments, inner.captured))
            self.update(user, arguments=swapped(user.arguments), written=swapped(user.written))
        self.block.yields = swapped(self.block.yields)

    def take_over(self, old: Value, new: Value) -> None:
        """Have the node that computes `new` compute `old` in its place, so that `new` is gone.

        Names, fetches and gradients go on referring to `old`. Erase its former node next.
        """
        node = new.node
        assert node is not None
        self.replace_uses(new, old)
        self.update(node, returns=map_tree(lambda x: old if x is new else x, node.returns, Value))

    def replace(self, node: Node, function: Callable[..., Any]) -> bool:
        """Record `function` of a node's arguments in its place, unless that returns None."""
        with self.inserting_before(node):
            results = function(*map_tree(handle, node.arguments, Value))
        if results is None:
            return False
        for old, new in zip(leaves(node.returns, Value), leaves(results, Variable), strict=True):
            self.take_over(old, new.value)
        self.erase(node)
        return True

    def make_input(self, variable: Variable) -> None:
        """Cut the program at a variable: its value is to be fed, and no longer computed."""
        value = variable.value
        if (node := value.node) is None:
            return
        unused = self.new_value(value.spec, self.program.fresh_name(variable.name))
        unused.variable.versions[:0], variable.versions = variable.versions[:-1], [value]
        for earlier in unused.variable.versions:
            earlier.variable = unused.variable
        value.node = None
        returns, written = map_tree(
            lambda x: unused if x is value else x, (node.returns, node.written), Value
        )
        self.update(node, returns=returns, written=written)

    # Removing

    def erase(self, node: Node) -> None:
        """Take out a node whose results nothing reads, with its blocks."""
        self.block._unlink(node)
        self.block.hints.pop(node, None)
        self._release(node, node.results)
        for edit in self.inner(node):
            edit.discard()

    def discard(self) -> None:
        """Take this sub-block, which no node runs, out of its program."""
        for node in reversed(self.block.nodes):
            self.erase(node)
        blocks = self.program.blocks
        for inner in [block for block in blocks[self.block.idx :] if block.parent is self.block]:
            Editor(inner).discard()
        del blocks[self.block.idx]
        for later in blocks[self.block.idx :]:
            later.idx -= 1

    def _release(self, node: Node, results: list[Value]) -> None:
        """Take from their variables those of a node's former results that no other node took."""
        for value in reversed(results):
            variable, versions = value.variable, value.variable.versions
            if value.node is not node:
                continue
            if len(versions) == 1:
                variable.block.forget(variable)
                continue
            del versions[-1 if versions[-1] is value else versions.index(value)]
            if variable.value is value:
                visible = (v for v in reversed(versions) if variable.block.sees(v.block))
                variable.value = next(visible, versions[-1])

    def eliminate_dead_code(
        self, results: Iterable[Value], keep: Keep = Node.has_effect, narrow: bool = True
    ) -> None:
        """Erase whatever `results` do not need. The arguments are those of `LivePart`."""
        self._retain(LivePart(self.block, results, keep, narrow).live)

    def _retain(self, live: Mapping[Node, Node]) -> None:
        for node in reversed(self.block.nodes):
            if node not in live:
                self.erase(node)
            elif (twin := live[node]) is not node:
                arguments = map_tree(lambda part: part.source, twin.arguments, LivePart)
                self.update(node, arguments=arguments, returns=twin.returns)
                for edit, part in zip(self.inner(node), twin.blocks, strict=True):
                    inner = edit.block
                    inner.arguments, inner.captured = part.arguments, part.captured
                    inner.yields = part.yields
                    edit._retain(cast(LivePart, part).live)

    def forget_unused_inputs(self, but: Set[Variable]) -> list[Variable]:
        """Undeclare the feeds and state that no node reads or writes, and return them."""
        unused = [
            variable
            for variable in self.block.vars.values()
            if variable not in but and not any(v.node or v.users for v in variable.versions)
        ]
        for variable in unused:
            self.block.forget(variable)
        return unused


@contextmanager
def editing(block: Block) -> Iterator[Editor]:
    """An editor for one pass over a block."""
    yield Editor(block)
    if VERIFIES:
        verify(block.program)
