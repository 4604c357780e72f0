"""What one run has to do: which nodes, and what autograd must know beforehand."""

from __future__ import annotations

import operator
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from paddleshim._core.integer_gradients import carrying
from paddleshim._core.kernel import Kernel
from paddleshim._ir.integer_paths import carriers
from paddleshim._ir.liveness import LivePart
from paddleshim._ir.node import Node, Region, Value
from paddleshim._kernels.programs import GRAD

#: A plan that is ready to run: it takes a tensor for each input, and gives one for each output.
Function = Callable[[Sequence[Any]], Sequence[Any]]
#: A way of making one. The plain tier is `Code`; each other tier wraps one that it falls back on.
Tier = Callable[["Plan"], Function]


@dataclass
class Plan:
    """Nodes to run, from `inputs` to `outputs`. They are the program's own, or narrowed copies."""

    nodes: Sequence[Node]
    inputs: list[Value]
    outputs: list[Value]
    #: Whether state may be overwritten in its own memory.
    in_place: bool = True
    #: Gives what to call for a kernel. Sharding and the NaN checker wrap the kernel's function.
    function_of: Callable[[Kernel], Callable[..., Any]] = operator.attrgetter("function")
    #: The gradient nodes, last first.
    gradients: list[Node] = field(default_factory=list)
    #: The values that some gradient is taken with respect to.
    tracked: set[Value] = field(default_factory=set)
    #: For each value whose `stop_gradient` is set, the gradients that stop there.
    cut_by: dict[Value, set[Node]] = field(default_factory=lambda: defaultdict(set))
    #: For each gradient that has a LoD: the value whose LoD that is.
    lod_sources: dict[Value, Value] = field(default_factory=dict)

    @classmethod
    def of(cls, block: Region, outputs: list[Value], keep: Collection[Node] = ()) -> Plan:
        """The plan that computes `outputs`, and runs the nodes in `keep`. It takes linear time."""
        kept = set(keep)
        live = LivePart(block, outputs, lambda node: node in kept or node.has_effect())
        made = {value for node in live.nodes for value in node.results}
        plan = cls(live.nodes, [value for value in live.needed if value not in made], outputs)
        differentiated: set[Value] = set()
        plan._note_gradients(live, differentiated, nested=False)
        if plan.gradients and (passed := carriers(live, plan.cut_by)):
            wanted = (node for node in passed if not differentiated.isdisjoint(node.results))
            live.substitute({node: replace(node, kernel=carrying(node.kernel)) for node in wanted})
            plan.nodes = live.nodes
        return plan

    def part(
        self, nodes: Sequence[Node], inputs: list[Value], outputs: list[Value], in_place: bool
    ) -> Plan:
        """A plan that runs some of these nodes. No gradient passes between it and the others."""
        plan = Plan.of(Region(nodes), outputs, nodes)
        plan.lod_sources = self.lod_sources
        return replace(plan, inputs=inputs, in_place=in_place, function_of=self.function_of)

    def _note_gradients(self, region: Region, differentiated: set[Value], nested: bool) -> None:
        """Tell each gradient whether a later one needs its graph, or passes through it."""
        for node in reversed(region.nodes):
            passed = not differentiated.isdisjoint(node.results)
            if node.kernel is GRAD:  # it is a narrowed copy, so the program does not change
                node.arguments[-2:] = nested or passed or bool(self.gradients), passed
                self.gradients.append(node)
                self.tracked.update(value for versions in node["inputs"] for value in versions)
                for cut in node.cuts:
                    self.cut_by[cut].add(node)
            for inner in node.blocks:
                differentiated.update(inner.yields if passed else ())
                self._note_gradients(inner, differentiated, nested=True)
            if passed or node.kernel is GRAD or (node.blocks and self.gradients):
                differentiated.update(node.operands)
