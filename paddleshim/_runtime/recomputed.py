"""Runs that keep only a program's checkpoints for the backward pass, and compute the rest again.

The program is left as it is: the nodes of a run are regrouped, after it is planned.
"""

from __future__ import annotations

import itertools
from collections.abc import Collection
from dataclasses import replace

from paddleshim._ir.node import Node, Region, Role
from paddleshim._kernels.recomputation import recompute
from paddleshim._runtime.plan import Plan

_RECOMPUTE = recompute.kernel  # type: ignore[attr-defined]


def _segments(plan: Plan, checkpoints: Collection[str]) -> dict[Node, int]:
    """A number for each node that is recomputed. The nodes after the last checkpoint are not."""
    numbers: dict[Node, int] = {}
    open_segment: list[Node] = []
    number = 0
    for node in itertools.takewhile(lambda node: node.role is Role.FORWARD, plan.nodes):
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


def recomputed(plan: Plan, checkpoints: Collection[str]) -> Plan:
    """The plan with one node for each segment, which ends at a variable named in `checkpoints`."""
    if not (checkpoints and plan.gradients):
        return plan
    last_use = {value: at for at, node in enumerate(plan.nodes) for value in node.operands}
    last_use.update(dict.fromkeys(plan.outputs, len(plan.nodes)))
    regrouped: list[Node] = []
    end = 0
    for number, grouped in itertools.groupby(plan.nodes, _segments(plan, checkpoints).get):
        nodes = list(grouped)
        end += len(nodes)
        if number is None:
            regrouped += nodes
            continue
        segment, made = Region(nodes), dict.fromkeys(v for node in nodes for v in node.results)
        read = (value for node in nodes for value in node.operands if value not in made)
        segment.captured = list(dict.fromkeys(read))
        segment.yields = [value for value in made if last_use.get(value, -1) >= end]
        arguments = [segment, segment.captured]
        regrouped.append(Node(_RECOMPUTE, arguments, nodes[0].origin, returns=segment.yields))
    return replace(plan, nodes=regrouped)
