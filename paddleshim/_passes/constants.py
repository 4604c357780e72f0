"""What the predictor's passes share: who reads each value, and which values never change."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch

from paddleshim._core.arguments import map_tree
from paddleshim._core.kernel import Function
from paddleshim._core.spec import Spec
from paddleshim._ir.node import Node, Value
from paddleshim._ir.program import Program
from paddleshim._ir.scope import global_scope
from paddleshim._ir.state import read_state
from paddleshim._ir.variable import Variable


def is_frozen_norm(node: Node) -> bool:
    """Whether it is a batch normalisation that only reads its statistics."""
    return node.kernel.name == "batch_norm" and bool(
        node["use_global_stats"] or (node["is_test"] and not node["trainable_statistics"])
    )


class Rewriter:
    """Edits the top block of a loaded program, whose state is in the current scope."""

    def __init__(self, program: Program, device: torch.device) -> None:
        self.program, self.block, self.device = program, program.global_block(), device
        #: The nodes that read each value. None stands for a fetch, or for the scope.
        self.readers: dict[Value, list[Any]] = defaultdict(list)
        for node in self.block.nodes:
            for value in node.operands:
                self.readers[value].append(node)
        for name, variable in self.block.vars.items():
            if name in program.fetch_names or (variable.is_state and variable.value.node):
                self.readers[variable.value].append(None)
        self._removed: set[Node] = set()

    def nodes(self, *names: str) -> Any:
        """The nodes of these kernels, or of all, that are still there when their turn comes."""
        chosen = [node for node in self.block.nodes if not names or node.kernel.name in names]
        return (node for node in chosen if node not in self._removed)

    def constant(self, value: Any) -> torch.Tensor | None:
        """The tensor of a number, or of a value that is plainly the same in every run."""
        if not isinstance(value, Value):
            return torch.tensor(float(value)) if isinstance(value, (int, float)) else None
        node = value.node
        if node is None:
            writers = [version.node for version in value.variable.versions if version.node]
            fixed = value.variable.is_state and all(map(is_frozen_norm, writers))
            return read_state(value.variable).cpu() if fixed else None
        if node.returns is not value or not (node.kernel.moves or node.kernel.name == "full"):
            return None
        known = {}
        for operand in node.operands:
            if (tensor := self.constant(operand)) is None:
                return None
            known[operand] = tensor
        arguments = [
            parameter.read(map_tree(known.get, argument, Value))
            for parameter, argument in zip(node.kernel.parameters, node.arguments, strict=True)
        ]
        return node.kernel.function(*arguments).cpu()

    def state(self, tensor: torch.Tensor) -> Value:
        """A new value that holds this tensor."""
        name = self.program.fresh_name("folded")
        global_scope().var(name).get_tensor()._held = tensor
        return self.block.add_input(name, Spec(tuple(tensor.shape), tensor.dtype), True).value

    def only_reader(self, value: Value) -> Node | None:
        """The node that reads a value, if nothing else does."""
        readers = self.readers[value]
        return readers[0] if len(readers) == 1 else None

    def set(self, node: Node, **arguments: Any) -> None:
        """Change some of a node's arguments. A parameter that only it read is freed at once."""
        before = [value.variable for value in node.operands]
        self._forget(node)
        for name, argument in arguments.items():
            node[name] = argument
        self._note(node)
        self._free(before)

    def become(self, node: Node, function: Function, *arguments: Any) -> None:
        """Compute a node's result with another kernel."""
        self._forget(node)
        self._drop_writes(node)
        node.kernel, node.arguments = function.kernel, list(arguments)  # type: ignore[attr-defined]
        self._note(node)

    def absorb(self, node: Node, reader: Node) -> None:
        """Let `node` give the result of its only reader, which goes."""
        self.remove(reader)
        node.returns, reader.returns.node = reader.returns, node

    def remove(self, node: Node) -> None:
        """Take out a node whose result is no longer read."""
        self._forget(node)
        self._drop_writes(node)
        self._removed.add(node)

    def finish(self) -> None:
        """Apply the removals, and free the parameters that were replaced."""
        self.block.nodes[:] = self.nodes()
        self._free(self.block.vars.values())

    def _free(self, variables: Iterable[Variable]) -> None:
        unread = [
            variable.name
            for variable in variables
            if variable.is_state
            and variable.name not in self.program.fetch_names
            and not any(self.readers[value] for value in variable.versions)
        ]
        global_scope().erase(unread)

    def _forget(self, node: Node) -> None:
        for value in node.operands:
            self.readers[value].remove(node)

    def _note(self, node: Node) -> None:
        for value in node.operands:
            self.readers[value].append(node)

    def _drop_writes(self, node: Node) -> None:
        for before, _ in node.written:
            before.variable.value, before.variable.versions = before, [before]
        node.written = []
