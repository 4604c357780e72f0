"""Runs that keep only a program's checkpoints for the backward pass, and compute the rest again.

The program is left as it is: the steps of a run are regrouped, after it is planned.
"""

from __future__ import annotations

import itertools
from collections.abc import Collection, Sequence
from typing import Any

from paddleshim._core.arguments import Tree
from paddleshim._core.kernel import KERNELS, kernel
from paddleshim._core.mode import mode
from paddleshim._ir.node import Node, Region, Role, Value
from paddleshim._runtime.codegen import Code
from paddleshim._runtime.plan import Plan
from paddleshim._runtime.run import Run
from paddleshim.distributed.fleet.recompute.recompute import _replayed


@kernel(name="recompute")
def _recompute(segment: Any, operands: Tree) -> list[Any]:
    device = mode.device

    def run() -> list[Any]:
        with mode.using(device=device):  # a GPU's backward pass has a thread of its own
            return segment(*operands)

    return _replayed(run)


def _segments(plan: Plan, block: Region, checkpoints: Collection[str]) -> dict[Node, int]:
    """A number for each node that is recomputed. The nodes after the last checkpoint are not."""
    numbers: dict[Node, int] = {}
    open_segment: list[Node] = []
    number = 0
    for node in itertools.takewhile(lambda node: node.role is Role.FORWARD, block.nodes):
        if node.has_effect():  # it must run only once
            number += 1
            continue
        numbers[node] = number
        open_segment.append(node)
        if any(value.name in checkpoints for value in node.results):
            number, open_segment = number + 1, []
        elif not plan.tracked.isdisjoint(node.results):  # all its readers must see one tensor
            number += 1
    for node in open_segment:
        del numbers[node]
    return numbers


def regroup(
    plan: Plan, block: Region, outputs: Sequence[Value], checkpoints: Collection[str]
) -> None:
    """Replace each segment of the block's steps by one node that runs it as a function."""
    if not (checkpoints and plan.gradients):
        return
    steps, numbers = plan.steps[block], _segments(plan, block, checkpoints)
    last_use = {value: at for at, node in enumerate(steps) for value in node.operands}
    last_use.update(dict.fromkeys(outputs, len(steps)))
    plan.steps[block], end = [], 0
    for number, grouped in itertools.groupby(steps, numbers.get):
        nodes = list(grouped)
        end += len(nodes)
        if number is None:
            plan.steps[block] += nodes
            continue
        segment, made = Region(), dict.fromkeys(v for node in nodes for v in node.results)
        read = (value for node in nodes for value in node.operands if value not in made)
        segment.nodes = plan.steps[segment] = nodes
        segment.captured = list(dict.fromkeys(read))
        segment.yields = [value for value in made if last_use.get(value, -1) >= end]
        arguments = [segment, segment.captured]
        call = Node(KERNELS["recompute"], arguments, nodes[0].origin, returns=segment.yields)
        plan.steps[block].append(call)


class RecomputingRun(Run):
    """`checkpoints` are the names of the variables at which segments end."""

    def __init__(self, *args: Any, checkpoints: Collection[str] = ()) -> None:
        self._checkpoints = checkpoints
        super().__init__(*args)

    def _compile(
        self, plan: Plan, block: Region, inputs: list[Value], outputs: list[Value]
    ) -> None:
        regroup(plan, block, outputs, self._checkpoints)
        self._code = Code(plan, block, inputs, outputs)
