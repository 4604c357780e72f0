"""Running a program node by node, for callers that have to see each call.

The executor generates code instead. A loaded layer calls kernels as eager code does, so that it can
be trained or recorded again, and an export calls them under torch's tracer.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

from paddleshim._ir.node import Node, Region, Value
from paddleshim._ir.program import Program

#: What each value holds.
Environment: TypeAlias = dict[Value, Any]


class Interpreter:
    """Runs an inference program. A subclass says in `apply` what calling a node means."""

    def __init__(self, program: Program) -> None:
        self.block = block = program.global_block()
        self.feeds = [block.vars[name].versions[0] for name in program.feed_names]
        self.fetches = [block.vars[name].value for name in program.fetch_names]
        self._steps: dict[Region, list[tuple[Node, set[Value]]]] = {}

    def __deepcopy__(self, memo: dict[int, Any]) -> Interpreter:
        return self

    def apply(self, node: Node, tensors: Environment) -> Any:
        """What the node returns."""
        raise NotImplementedError

    def nodes(self, region: Region) -> Sequence[Node]:
        """The nodes to run."""
        return region.nodes

    def detached(self, tensor: Any) -> Any:
        """A result through which no gradient may pass."""
        return tensor.detach()

    def _bind(self, values: Any, results: Any, tensors: Environment) -> None:
        if isinstance(values, Value):
            is_cut = values.stop_gradient and not values.spec.array
            tensors[values] = self.detached(results) if is_cut else results
        elif values is not None:
            for value, result in zip(values, results, strict=True):
                self._bind(value, result, tensors)

    def run(self, region: Region, tensors: Environment, kept: Sequence[Value]) -> None:
        """Add a region's results to `tensors`. Those not `kept` leave it after their last use."""
        if region not in self._steps:
            steps, needed = [], set(kept)
            for node in reversed(self.nodes(region)):
                steps.append((node, set(node.operands) - needed))
                needed.update(node.operands)
            self._steps[region] = steps[::-1]
        for node, dead in self._steps[region]:
            self._bind(node.returns, self.apply(node, tensors), tensors)
            tensors.update({after: tensors[before] for before, after in node.written})
            for value in dead:
                tensors.pop(value, None)
