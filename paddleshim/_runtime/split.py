"""A run's steps, cut into a head that runs in some special way and a tail of plain code."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from paddleshim._ir.gradient import GRAD
from paddleshim._ir.node import Node, Region, Value
from paddleshim._runtime.codegen import Code
from paddleshim._runtime.plan import Plan

Function = Callable[[Sequence[Any]], Any]


def code_of(nodes: Sequence[Node], inputs: list[Value], outputs: list[Value], **how: bool) -> Code:
    """The code that runs all these nodes."""
    region = Region(nodes)
    return Code(Plan(region, outputs, nodes), region, inputs, outputs, **how)


class Split:
    """The head is the steps before the first that does not `suit`."""

    def __init__(
        self,
        steps: list[Node],
        suits: Callable[[Node], bool],
        inputs: list[Value],
        outputs: list[Value],
    ) -> None:
        cut = next((at for at, node in enumerate(steps) if not suits(node)), len(steps))
        self.head, self.tail = steps[:cut], steps[cut:]
        self._inputs, self._outputs = inputs, outputs
        used = {value for node in self.head for value in node.operands}
        made = {value for node in self.head for value in node.results}
        needed = [*outputs, *(value for node in self.tail for value in node.operands)]
        self._chosen = [at for at, value in enumerate(inputs) if value in used]
        #: What the head takes, and what it gives.
        self.read = [inputs[at] for at in self._chosen]
        self.passed = [value for value in dict.fromkeys(needed) if value in made]

    def cuts_a_gradient(self) -> bool:
        """Whether the tail would differentiate the head, whose results have no history."""
        return any(node.kernel is GRAD for node in Region(self.tail).walk())

    def for_head(self, inputs: Sequence[Any]) -> list[Any]:
        """Those of a run's inputs that the head reads."""
        return [inputs[at] for at in self._chosen]

    def joined(self, head: Function) -> Function:
        """The whole run, given a function from `read` to `passed`."""
        tail = code_of(self.tail, [*self._inputs, *self.passed], self._outputs)
        return lambda inputs: tail([*inputs, *head(self.for_head(inputs))])
