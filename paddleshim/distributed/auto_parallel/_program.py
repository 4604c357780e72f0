"""Programs with sharded variables. A run shards the state as it finds it in the scope."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import torch

from paddleshim._ir.node import Region, Value
from paddleshim._ir.scope import DenseTensor, Scope
from paddleshim._ir.variable import Parameter
from paddleshim._runtime.codegen import Code
from paddleshim._runtime.plan import Plan
from paddleshim._runtime.run import Run, _loaded
from paddleshim.distributed._recomputation import regroup

#: The parameters that every process is known to hold the same values of.
_agreed = weakref.WeakSet[DenseTensor]()


@dataclass(frozen=True, eq=False)
class Layouts:
    """The runner of such a program."""

    #: The mesh and the placements of each piece of state that has any, by its name.
    state: dict[str, Any] = field(default_factory=dict)
    checkpoints: frozenset[str] = frozenset()

    def __call__(self, *args: Any) -> Run:
        return _ShardedRun(self, *args)


class _ShardedRun(Run):
    def __init__(self, layouts: Layouts, *args: Any) -> None:
        self._layouts = layouts
        super().__init__(*args)

    def _compile(
        self, plan: Plan, block: Region, inputs: list[Value], outputs: list[Value]
    ) -> None:
        from paddleshim.distributed.auto_parallel import _dispatch

        regroup(plan, block, outputs, self._layouts.checkpoints)
        for steps in plan.steps.values():
            for at, node in enumerate(steps):
                if node.kernel.shards != "itself" and not node.blocks:
                    function = functools.partial(_dispatch.run, node.kernel)
                    steps[at] = replace(node, kernel=replace(node.kernel, function=function))
        self._code = Code(plan, block, inputs, outputs)

    def _inputs(self, feed: Mapping[str, Any], scope: Scope, device: torch.device) -> list[Any]:
        from paddleshim.distributed.auto_parallel import _dtensor, _eager
        from paddleshim.distributed.auto_parallel.api import _own_shard

        for variable in sorted(self._state, key=lambda variable: variable.name):
            layout = self._layouts.state.get(variable.name)
            if not (layout or isinstance(variable, Parameter)):
                continue
            tensor, slot = _loaded(variable, scope, device), variable.get_value(scope)
            if isinstance(tensor, _dtensor.DTensor):
                continue
            if isinstance(variable, Parameter) and slot not in _agreed:
                _eager.agree_on(tensor)
                _agreed.add(slot)
            slot._held = tensor if layout is None else _own_shard(tensor, *layout)
        return super()._inputs(feed, scope, device)
