"""The methods of programs, blocks and variables that speak of Paddle's operators.

Operators are worked out from nodes, so these are attached here and not defined in `_ir`.
"""

from __future__ import annotations

from typing import Any

from paddleshim._core.public import method_of
from paddleshim._ir import clone, current_block  # noqa: F401  (they attach to `Program`)
from paddleshim._ir.block import Block
from paddleshim._ir.program import Program
from paddleshim._ir.variable import Variable
from paddleshim._ops import append, surgery, text, views
from paddleshim._ops.views import Operation, OpOperand

Block.ops = property(views.operations)  # type: ignore[assignment]
method_of(Block)(append.append_op)
Variable.op = property(views.defining_op)  # type: ignore[attr-defined]
method_of(Variable, "get_defining_op")(views.defining_op)
method_of(Block, "_insert_op")(surgery.insert_op)
method_of(Block, "_insert_op_without_sync")(surgery.insert_op)
method_of(Block)(surgery.remove_op)
method_of(Operation, "_rename_input")(surgery.rename_input)


@method_of(Block)
def _prepend_op(self: Block, *args: Any, **kwargs: Any) -> Operation | None:
    """As `append_op`, but before every other operator."""
    return surgery.insert_op(self, 0, *args, **kwargs)


@method_of(Block)
def _remove_op(self: Block, index: int, sync: bool = True) -> None:
    """Take out the operator at this place in `ops`. `sync` is a hint."""
    surgery.remove_op(self, self.ops[index])


@method_of(Block)
def _remove_var(self: Block, name: str, sync: bool = True) -> None:
    """Undeclare a variable that no operator reads or writes. `sync` is a hint."""
    if (variable := self.vars.get(name)) is not None:
        if any(value.node or value.users for value in variable.versions):
            raise ValueError(f"{name} cannot be removed while an operator reads or writes it")
        self.forget(variable)
        self.program.touch()


@method_of(Block)
@method_of(Program)
def _sync_with_cpp(self: Block | Program) -> None:
    """A hint: there is no second copy of the operators to keep in step."""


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
    return views.result_index(self)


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
