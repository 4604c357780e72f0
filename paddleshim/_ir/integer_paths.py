"""Where the gradients of a program pass through integers: from a cast of floats, and back."""

from __future__ import annotations

from collections.abc import Collection

import torch

from paddleshim._core.arguments import leaves
from paddleshim._core.dtype import differentiable
from paddleshim._core.integer_gradients import data_of
from paddleshim._core.kernel import KERNELS
from paddleshim._ir.node import Node, Region, Value


def integer_sources(node: Node, result: Value) -> list[Value]:
    """The operands that the gradient of `result` passes to, where either of the two is integer."""
    data = list(leaves(data_of(node.kernel, node.arguments), Value))
    if node.kernel is KERNELS["cast"] and not differentiable(result.spec.dtype):
        return data
    if result.spec.dtype is torch.bool and not node.kernel.moves:  # a comparison
        return []
    return [value for value in data if not differentiable(value.spec.dtype)]


def carriers(region: Region, cuts: Collection[Value]) -> set[Node]:
    """The nodes that cast floats to integers, and those that pass gradients on to such a cast."""
    nodes: set[Node] = set()
    carried: set[Value] = set()
    for node in region.walk():
        for result in node.results if carried or node.kernel is KERNELS["cast"] else ():
            sources = () if result in cuts else integer_sources(node, result)
            if any(value in carried or differentiable(value.spec.dtype) for value in sources):
                nodes.add(node)
                carried.add(result)
    return nodes
