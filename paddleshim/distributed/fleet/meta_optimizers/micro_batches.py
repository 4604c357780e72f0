"""Running a pipeline's section: forward and backward for each micro-batch, then one update."""

from __future__ import annotations

import copy
from collections import deque
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from paddleshim._core.spec import UNKNOWN
from paddleshim._ir.node import Node, Region, Role, Value
from paddleshim._ir.scope import DenseTensor, Scope
from paddleshim._ir.variable import Variable
from paddleshim._job.transfers import finish_transfers
from paddleshim._runtime.codegen import Code
from paddleshim._runtime.plan import Plan
from paddleshim._runtime.run import Run
from paddleshim.distributed._recomputation import regroup

if TYPE_CHECKING:
    from paddleshim.distributed.fleet.meta_optimizers.section import Section


class _Phase:
    """The code for some steps of a plan. It gives those of their values that are `wanted` later."""

    def __init__(
        self, plan: Plan, nodes: list[Node], wanted: Collection[Value], in_place: bool = False
    ) -> None:
        made = dict.fromkeys(value for node in nodes for value in node.results)
        read = dict.fromkeys(value for node in nodes for value in node.operands)
        self.inputs = [value for value in read if value not in made]
        # A gradient is taken with respect to the very tensor that the forward pass read.
        tracked = (value for value in self.inputs if value in plan.tracked)
        self.outputs = [value for value in (*made, *tracked) if value in wanted]
        plan.steps[region := Region()] = nodes
        self._code = Code(plan, region, self.inputs, self.outputs, in_place)

    def __call__(self, values: Mapping[Value, Any]) -> dict[Value, Any]:
        results = self._code([values[value] for value in self.inputs])
        return dict(zip(self.outputs, results, strict=True))


def _micro_batches(variable: Variable, data: Any, count: int) -> list[Any]:
    """A feed in `count` parts. One that has its declared, fixed length goes to each whole."""
    data = data._t if isinstance(data, DenseTensor) else data
    rows = (data.shape if hasattr(data, "shape") else np.shape(data))[:1]
    declared = variable.versions[0].spec.shape[:1]
    if not rows or not declared or (declared[0] != UNKNOWN and declared[0] == rows[0]):
        parts = [data] * count
    elif rows[0] % count:
        raise ValueError(
            f"the feed {variable.name!r} has {rows[0]} rows, "
            f"which do not make {count} equal micro-batches (accumulate_steps)"
        )
    else:
        size = rows[0] // count
        parts = [data[at * size : (at + 1) * size] for at in range(count)]
    return [DenseTensor(part) if isinstance(part, torch.Tensor) else part for part in parts]


class SectionRun(Run):
    """It fetches the last micro-batch's values, and leaves out those of other stages."""

    def __init__(
        self, section: Section, feeds: Sequence[str], fetches: Sequence[Variable], *options: Any
    ) -> None:
        self._section, self._batches = section, section.batches
        own = section.program.global_block().vars
        #: The parameters of other stages, whose values here would be stale after one run.
        self._foreign = [p.name for p in section.whole.all_parameters() if p.name not in own]
        fetches = [own[variable.name] for variable in fetches if variable.name in own]
        super().__init__(section.program, feeds, fetches, *options)

    def _compile(
        self, plan: Plan, block: Region, inputs: list[Value], outputs: list[Value]
    ) -> None:
        regroup(plan, block, outputs, self._section.checkpoints)
        forward, backward, update = ([n for n in plan.steps[block] if n.role is r] for r in Role)
        untracked = copy.copy(plan)
        untracked.tracked, untracked.cut_by = set(), {}
        self._order, self._outputs = inputs, outputs
        self._update = _Phase(untracked, update, set(outputs), in_place=True)
        self._lasting = {*outputs, *self._update.inputs}
        self._backward = _Phase(untracked, backward, self._lasting)
        self._forward = _Phase(plan, forward, {*self._lasting, *self._backward.inputs})

    def _split(self, feed: Mapping[str, Any]) -> list[Mapping[str, Any]]:
        """A started loader gives a micro-batch at a time, and a feed gives them all at once."""
        readers, count = self._section.program.readers, self._batches
        later = [{k: v for r in readers for k, v in r.next_feed().items()} for _ in range(1, count)]
        parts: list[Any] = [dict(feed), *later]
        for variable in self._feeds:
            if later and variable.name not in later[0]:
                pieces = _micro_batches(variable, feed[variable.name], count)
                for part, piece in zip(parts, pieces, strict=True):
                    part[variable.name] = piece
        return parts

    def __call__(self, feed: Mapping[str, Any], scope: Scope, device: torch.device) -> list[Any]:
        scope.erase(self._foreign)
        parts, waiting = iter(self._split(feed)), deque[dict[Value, Any]]()
        carried: dict[Value, Any] = {}  # state that the forward pass changes, such as statistics
        totals: dict[Value, Any] = {}
        for goes_forward in self._section.stages.passes(self._batches):
            if goes_forward:
                given = self._inputs(next(parts), scope, device)
                values = dict(zip(self._order, given, strict=True)) | carried
                values |= self._forward(values)
                carried = {v.variable.versions[0]: values[v] for v in self._stored if v in values}
                carried = {value: tensor.detach() for value, tensor in carried.items()}
                waiting.append(values)
                continue
            for value, grad in self._backward(waiting.popleft()).items():
                totals[value] = totals[value] + grad if value in totals else grad
        values |= {value: total / self._batches for value, total in totals.items()}
        values |= self._update(values)
        finish_transfers()
        return self._finish([values[value] for value in self._outputs], scope)
