"""What one run of a program has to do: which nodes, and what autograd must know beforehand."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from paddleshim._ir.gradient import GRAD
from paddleshim._ir.node import Node, Region, Value


class Plan:
    """The analysis of a block and its sub-blocks for given results. It takes linear time."""

    def __init__(self, block: Region, results: Iterable[Value], keep: Iterable[Node] = ()) -> None:
        #: For each block, the nodes that run. Gradient nodes are narrowed to the inputs needed.
        self.steps: dict[Region, list[Node]] = {}
        #: The values that some gradient is taken with respect to.
        self.tracked: set[Value] = set()
        #: For each cut, the gradients that stop there.
        self.cut_by: dict[Value, set[Node]] = defaultdict(set)
        #: The gradient nodes, last first.
        self.gradients: list[Node] = []
        self.needed = set(results)
        self._keep = set(keep)
        self._differentiated: set[Value] = set()
        self._sweep(block, nested=False)

    def _sweep(self, block: Region, nested: bool) -> None:
        steps = self.steps[block] = []
        for node in reversed(block.nodes):
            results = node.results
            if self.needed.isdisjoint(results) and not node.has_effect() and node not in self._keep:
                continue
            differentiated = not self._differentiated.isdisjoint(results)
            if node.kernel is GRAD:
                node = self._gradient(node, differentiated, nested)
            for inner in node.blocks:
                self.needed.update(inner.yields)
                if differentiated:
                    self._differentiated.update(inner.yields)
                self._sweep(inner, nested=True)
            operands = node.operands
            self.needed.update(operands)
            if differentiated or node.kernel is GRAD or (node.blocks and self.gradients):
                self._differentiated.update(operands)
            steps.append(node)
        steps.reverse()

    def _gradient(self, node: Node, differentiated: bool, nested: bool) -> Node:
        pairs = [
            pair
            for pair in zip(node["inputs"], node.returns, strict=True)
            if pair[1] in self.needed
        ]
        inputs, returns = [versions for versions, _ in pairs], [result for _, result in pairs]
        retain = nested or differentiated or bool(self.gradients)
        arguments = [node["outputs"], inputs, node["seeds"], retain, differentiated]
        node = replace(node, arguments=arguments, returns=returns)
        self.gradients.append(node)
        self.tracked.update(value for versions in inputs for value in versions)
        for cut in node.cuts:
            self.cut_by[cut].add(node)
        return node
