"""A plan, cut into a head that one tier runs in its own way and a tail that it passes on."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from paddleshim._ir.node import Node, Region
from paddleshim._kernels.programs import GRAD
from paddleshim._runtime.plan import Function, Plan, Tier


class Split:
    """The head is the nodes before the first that does not `suit`."""

    def __init__(self, plan: Plan, suits: Callable[[Node], bool]) -> None:
        nodes, inputs, outputs = plan.nodes, plan.inputs, plan.outputs
        cut = next((at for at, node in enumerate(nodes) if not suits(node)), len(nodes))
        self.head, self.tail = nodes[:cut], nodes[cut:]
        self._plan = plan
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

    def joined(self, head: Function, inner: Tier) -> Function:
        """The whole run, given a function from `read` to `passed`."""
        plan = self._plan
        tail = inner(plan.part(self.tail, plan.inputs + self.passed, plan.outputs, plan.in_place))
        return lambda inputs: tail([*inputs, *head(self.for_head(inputs))])
