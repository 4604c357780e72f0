"""The rules that every program obeys, whatever has edited it."""

from __future__ import annotations

from paddleshim._ir.block import Block
from paddleshim._ir.node import Node, Value
from paddleshim._ir.program import Program


class InvalidProgramError(AssertionError):
    """A pass has broken a program. This is a fault of paddleshim's, never of the user's."""


def _require(holds: object, problem: str, node: Node | None = None) -> None:
    if not holds:
        where = f", at {node.kernel.name}, which was recorded at\n{node.origin}" if node else ""
        raise InvalidProgramError(problem + where)


def _check_block(block: Block, defined: set[Value]) -> None:
    """`defined` are the values that the block is given."""

    def check_read(value: Value, node: Node | None) -> None:
        is_input = value.node is None and value.block is block and block.parent is None
        _require(is_input or value in defined, f"{value} is read where it is not defined", node)

    for node in block.nodes:
        count = len(node.kernel.parameters)
        _require(len(node.arguments) == count, f"{count} arguments are needed", node)
        for operand in node.operands:
            check_read(operand, node)
            _require(node in operand.users, f"{operand} does not know this user", node)
        for inner in node.blocks:
            assert isinstance(inner, Block)
            _require(inner.parent is block, "a block has another parent", node)
            passed = set(node.operands).issuperset(inner.captured)
            _require(passed, "a block captures a value that its node does not read", node)
            _check_block(inner, {*inner.arguments, *inner.captured})
        for result in node.results:
            _require(result not in defined, f"{result} is defined twice", node)
            _require(result.node is node and result.block is block, f"{result} is astray", node)
            _require(result in result.variable.versions, f"no variable names {result}", node)
            defined.add(result)
    for value in block.yields:
        check_read(value, None)


def verify(program: Program) -> None:
    """Raise unless each value is defined once, before its uses, and knows its node and users."""
    _check_block(program.global_block(), set())
    nodes = {node for block in program.blocks for node in block.nodes}
    for at, block in enumerate(program.blocks):
        _require(block.idx == at, f"block {at} has the number {block.idx}")
    for value in {value for variable in program.list_vars() for value in variable.versions}:
        _require(value.node is None or value.node in nodes, f"the node of {value} is gone")
        for user in value.users:
            _require(user in nodes and value in user.operands, f"{value} has a false user", user)
