"""Blocks: a program's top level, and the bodies of its branches and loops."""

from __future__ import annotations

from typing import TYPE_CHECKING

from paddleshim._core.spec import Spec
from paddleshim._graph.ir import Region, Value
from paddleshim._graph.variable import Parameter, Variable

if TYPE_CHECKING:
    from paddleshim._graph.program import Program


class Block(Region):
    """A sequence of nodes, and the variables that they define."""

    def __init__(self, program: Program, parent: Block | None = None, loop: bool = False) -> None:
        super().__init__()
        self.program = program
        self.parent = parent
        self.idx = len(program.blocks)
        self.vars: dict[str, Variable] = {}
        #: It may run many times, so what is known of an outer value holds for the first only.
        self.repeats: bool = loop or (parent is not None and parent.repeats)
        #: While it is recorded: each outer variable that it rebinds, with the value from before.
        self.rebound: dict[Variable, Value] = {}
        program.blocks.append(self)

    @property
    def parent_idx(self) -> int:
        return -1 if self.parent is None else self.parent.idx

    def sees(self, other: Block) -> bool:
        """Whether `other` is this block or encloses it."""
        return other is self or (self.parent is not None and self.parent.sees(other))

    def declare(self, variable: Variable) -> None:
        self.vars[variable.name] = variable
        self.program.touch()

    def forget(self, variable: Variable) -> None:
        if self.vars.get(variable.name) is variable:
            del self.vars[variable.name]

    def add_input(
        self, name: str, spec: Spec, persistable: bool = False, parameter: bool = False
    ) -> Variable:
        """Declare a variable whose first value comes from outside: a feed, or the scope."""
        kind = Parameter if parameter else Variable
        return kind(Value(spec, self), name, persistable or parameter)

    def has_var(self, name: str) -> bool:
        """Whether this block defines a variable of that name."""
        return name in self.vars

    def var(self, name: str) -> Variable:
        """The variable of that name."""
        if not isinstance(name, str):
            raise TypeError(f"a variable's name is a string, but received {type(name).__name__}")
        found = self.program.find(name)
        if found is None or found.block is not self:
            raise ValueError(f"var {name} not in this block")
        return found

    def all_parameters(self) -> list[Parameter]:
        """The parameters declared here, in order of creation."""
        return [variable for variable in self.vars.values() if isinstance(variable, Parameter)]
