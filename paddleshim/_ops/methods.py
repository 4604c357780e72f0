"""The methods of programs, blocks and variables that speak of Paddle's operators.

Operators are worked out from nodes, so these are attached here and not defined in `_ir`.
"""

from __future__ import annotations

from paddleshim._core.public import method_of
from paddleshim._ir import clone  # noqa: F401  (it attaches `Program.clone`)
from paddleshim._ir.block import Block
from paddleshim._ir.program import Program
from paddleshim._ir.variable import Variable
from paddleshim._ops import append, text, views
from paddleshim._ops.views import Operation, OpOperand

Block.ops = property(views.operations)  # type: ignore[assignment]
method_of(Block)(append.append_op)
Variable.op = property(views.defining_op)  # type: ignore[attr-defined]
method_of(Variable, "get_defining_op")(views.defining_op)


@method_of(Block)
def num_ops(self: Block) -> int:
    """The length of `ops`."""
    return len(self.ops)


@method_of(Block)
@method_of(Block, "__str__")
@method_of(Program)
@method_of(Program, "__str__")
def to_string(
    self: Block | Program, throw_on_error: bool = False, with_details: bool = False
) -> str:
    """The operators as text, with the lines that recorded them. The arguments are hints."""
    block = self.global_block() if isinstance(self, Program) else self
    return text.block_text(block, views.node_operations)


@method_of(Variable)
def index(self: Variable) -> int:
    """Its position among the results of the operator that computes it."""
    return next((at for at, x in enumerate(self.op.results()) if self.is_same(x)), 0)


@method_of(Variable)
def first_use(self: Variable) -> OpOperand | None:
    """The first operand that it is, or None."""
    return next(iter(views.uses(self)), None)


@method_of(Variable)
def all_used_ops(self: Variable) -> list[Operation]:
    """The operators that read it."""
    return [use.owner() for use in views.uses(self)]


@method_of(Variable)
def use_empty(self: Variable) -> bool:
    """Whether no operator reads it."""
    return not views.uses(self)


@method_of(Variable)
def has_one_use(self: Variable) -> bool:
    """Whether it is read exactly once."""
    return len(views.uses(self)) == 1
