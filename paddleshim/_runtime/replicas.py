"""Data-parallel runs: forward and backward once for each part of a batch, then one update."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import torch

from paddleshim._ir.node import Region, Role, Value
from paddleshim._ir.scope import Scope
from paddleshim._runtime.codegen import Code
from paddleshim._runtime.plan import Plan
from paddleshim._runtime.run import Run


class ReplicatedRun(Run):
    """Gradients are summed or averaged. Other state, such as statistics, is the first part's."""

    def _compile(
        self, plan: Plan, block: Region, inputs: list[Value], outputs: list[Value]
    ) -> None:
        step, update = Region(), Region()
        updated: set[Value] = set()
        for node in plan.steps[block]:
            late = node.role is Role.OPTIMIZE or not updated.isdisjoint(node.operands)
            if late and node.role is not Role.OPTIMIZE:
                raise NotImplementedError(
                    f"with several places, nothing may be computed from the updated parameters, "
                    f"but {node.kernel.name} is, at\n{node.origin}"
                )
            (update if late else step).nodes.append(node)
            updated.update(node.results if late else ())
        needed = [*outputs, *(value for node in update.nodes for value in node.operands)]
        self._outputs = outputs
        self._shared = [value for value in dict.fromkeys(needed) if value not in updated]
        self._step = Code(Plan(step, self._shared), step, inputs, self._shared, in_place=False)
        self._update = Code(Plan(update, outputs), update, self._shared, outputs)

    def run_parts(
        self, feeds: Sequence[Mapping[str, Any]], scope: Scope, device: torch.device, average: bool
    ) -> list[list[Any]]:
        """For each fetch, its value in each part."""
        steps = [self._step(self._inputs(feed, scope, device)) for feed in feeds]
        parts = dict(zip(self._shared, map(list, zip(*steps, strict=True)), strict=True))
        for value, tensors in parts.items():
            if value.node is not None and value.node.role is Role.BACKWARD:
                total = torch.stack(tensors).sum(0)
                parts[value] = [total / len(feeds) if average else total] * len(feeds)
        outputs = self._update([parts[value][0] for value in self._shared])
        fetched = self._finish(outputs, scope)
        return [
            parts.get(value, [tensor] * len(feeds))
            for value, tensor in zip(self._outputs, fetched, strict=False)
        ]
