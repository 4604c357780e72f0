"""Data-parallel runs: forward and backward once for each part of a batch, then one update."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from paddleshim._ir.node import Node, Role, Value
from paddleshim._ir.scope import Scope
from paddleshim._runtime.binding import Binding, Feed
from paddleshim._runtime.plan import Plan, Tier


class Replicated:
    """Gradients are summed or averaged. Other state, such as statistics, is the first part's."""

    def __init__(self, binding: Binding, plan: Plan, tier: Tier, average: bool) -> None:
        step: list[Node] = []
        update: list[Node] = []
        updated: set[Value] = set()
        for node in plan.nodes:
            late = node.role is Role.OPTIMIZE or not updated.isdisjoint(node.operands)
            if late and node.role is not Role.OPTIMIZE:
                raise NotImplementedError(
                    f"with several places, nothing may be computed from the updated parameters, "
                    f"but {node.kernel.name} is, at\n{node.origin}"
                )
            (update if late else step).append(node)
            updated.update(node.results if late else ())
        needed = [*plan.outputs, *(value for node in update for value in node.operands)]
        self._binding, self._outputs, self._average = binding, plan.outputs, average
        self._shared = [value for value in dict.fromkeys(needed) if value not in updated]
        self._step = tier(plan.part(step, plan.inputs, self._shared, in_place=False))
        self._update = tier(plan.part(update, self._shared, plan.outputs, in_place=True))

    def __call__(self, feeds: Sequence[Feed], scope: Scope, device: torch.device) -> list[Any]:
        """For each fetch, its value in each part."""
        steps = [self._step(self._binding.inputs(feed, scope, device)) for feed in feeds]
        parts = dict(zip(self._shared, map(list, zip(*steps, strict=True)), strict=True))
        for value, tensors in parts.items():
            if value.node is not None and value.node.role is Role.BACKWARD:
                total = sum(tensors[1:], tensors[0])
                parts[value] = [total / len(feeds) if self._average else total] * len(feeds)
        outputs = self._update([parts[value][0] for value in self._shared])
        fetched = self._binding.finish(outputs, scope)
        return [
            parts.get(value, [tensor] * len(feeds))
            for value, tensor in zip(self._outputs, fetched, strict=False)
        ]
