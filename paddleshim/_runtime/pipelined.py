"""Running a pipeline's section: forward and backward for each micro-batch, then one update."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
import torch

from paddleshim._core.spec import UNKNOWN
from paddleshim._ir.node import Node, Role, Value
from paddleshim._ir.program import Program
from paddleshim._ir.scope import DenseTensor, Scope
from paddleshim._ir.variable import Variable
from paddleshim._job.stages import Stages
from paddleshim._job.transfers import finish_transfers
from paddleshim._runtime.binding import Binding, Feed
from paddleshim._runtime.codegen import Code
from paddleshim._runtime.plan import Plan


class Section(Protocol):
    """One process's stage of a pipeline."""

    #: The program before it was cut, and what is left of it here.
    whole: Program
    program: Program
    stages: Stages
    #: The number of micro-batches in a step.
    batches: int


class _Phase:
    """The code for some nodes of a plan. It gives those of their values that are `wanted` later."""

    def __init__(
        self, plan: Plan, nodes: list[Node], wanted: Collection[Value], in_place: bool = False
    ) -> None:
        made = dict.fromkeys(value for node in nodes for value in node.results)
        read = dict.fromkeys(value for node in nodes for value in node.operands)
        self.inputs = [value for value in read if value not in made]
        # A gradient is taken with respect to the very tensor that the forward pass read.
        tracked = (value for value in self.inputs if value in plan.tracked)
        self.outputs = [value for value in (*made, *tracked) if value in wanted]
        part = replace(plan, nodes=nodes, inputs=self.inputs, outputs=self.outputs)
        self._code = Code(replace(part, in_place=in_place))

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


class Pipelined:
    """It fetches the last micro-batch's values. Its phases share autograd's graph, so are plain."""

    def __init__(self, binding: Binding, plan: Plan, section: Section) -> None:
        self._binding, self._section, self._batches = binding, section, section.batches
        own = section.program.global_block().vars
        #: The parameters of other stages, whose values here would be stale after one run.
        self._foreign = [p.name for p in section.whole.all_parameters() if p.name not in own]
        forward, backward, update = ([n for n in plan.nodes if n.role is r] for r in Role)
        untracked, outputs = replace(plan, tracked=set(), cut_by={}), plan.outputs
        self._order, self._outputs = plan.inputs, outputs
        self._update = _Phase(untracked, update, set(outputs), in_place=True)
        self._lasting = {*outputs, *self._update.inputs}
        self._backward = _Phase(untracked, backward, self._lasting)
        self._forward = _Phase(plan, forward, {*self._lasting, *self._backward.inputs})

    def _split(self, feed: Feed) -> list[Feed]:
        """A started loader gives a micro-batch at a time, and a feed gives them all at once."""
        readers, count = self._section.program.readers, self._batches
        later = [{k: v for r in readers for k, v in r.next_feed().items()} for _ in range(1, count)]
        parts: list[Any] = [dict(feed), *later]
        for variable in self._binding.feeds:
            if later and variable.name not in later[0]:
                pieces = _micro_batches(variable, feed[variable.name], count)
                for part, piece in zip(parts, pieces, strict=True):
                    part[variable.name] = piece
        return parts

    def __call__(self, feeds: Sequence[Feed], scope: Scope, device: torch.device) -> list[Any]:
        scope.erase(self._foreign)
        parts, waiting = iter(self._split(feeds[0])), deque[dict[Value, Any]]()
        carried: dict[Value, Any] = {}  # state that the forward pass changes, such as statistics
        totals: dict[Value, Any] = {}
        stored = self._binding.stored
        for goes_forward in self._section.stages.passes(self._batches):
            if goes_forward:
                given = self._binding.inputs(next(parts), scope, device)
                values = dict(zip(self._order, given, strict=True)) | carried
                values |= self._forward(values)
                carried = {v.variable.versions[0]: values[v] for v in stored if v in values}
                carried = {value: tensor.detach() for value, tensor in carried.items()}
                waiting.append(values)
                continue
            for value, grad in self._backward(waiting.popleft()).items():
                totals[value] = totals[value] + grad if value in totals else grad
        values |= {value: total / self._batches for value, total in totals.items()}
        values |= self._update(values)
        finish_transfers()
        return self._binding.finish([values[value] for value in self._outputs], scope)
