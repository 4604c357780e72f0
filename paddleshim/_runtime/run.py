"""One way of running a program, put together from its parts.

A `Binding` says what goes in and comes out, and gives the plan. Recomputation, sharding, LoD and
the NaN checker each change that plan. A *schedule* then runs it whole, once for each replica, or as
a pipeline. A *tier* turns what the schedule runs into a function: compiled, tiled or plain.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal

import torch

from paddleshim._core.mode import mode, outside_torch_autocast
from paddleshim._ir.node import Node
from paddleshim._ir.program import Program
from paddleshim._ir.scope import Scope
from paddleshim._ir.variable import Variable
from paddleshim._kernels.numerics import watcher
from paddleshim._runtime.binding import Binding, Feed
from paddleshim._runtime.codegen import Code
from paddleshim._runtime.compiled import compiled_tier
from paddleshim._runtime.grouped import feeds_sequences, grouped, handles_sequences
from paddleshim._runtime.pipelined import Pipelined
from paddleshim._runtime.plan import Plan, Tier
from paddleshim._runtime.recomputed import recomputed
from paddleshim._runtime.replicated import Replicated
from paddleshim._runtime.tiled import tiled_tier

_Schedule = Callable[[Sequence[Feed], Scope, torch.device], list[Any]]


def _whole(binding: Binding, plan: Plan, tier: Tier) -> _Schedule:
    function = tier(plan)
    if isinstance(function, Code):
        binding.skip_storing(function.overwritten)
    return lambda feeds, scope, device: binding.finish(
        function(binding.inputs(feeds[0], scope, device)), scope
    )


def _wrapping(plan: Plan, wrap: Callable[..., Callable[..., Any]]) -> Plan:
    """The plan with `wrap(kernel, function)` in place of each function that it calls."""
    return replace(plan, function_of=lambda kernel: wrap(kernel, plan.function_of(kernel)))


class Run:
    """Runs a program for given feeds and fetches. Several threads may call it at once.

    `keep` is as for `Binding`. With `replicas`, which says how their gradients are combined, each
    of several feeds goes to a replica, and each fetch is a list with an item for each.
    """

    def __init__(
        self,
        program: Program,
        feeds: Sequence[str],
        fetches: Sequence[Variable],
        keep: Sequence[Node] | None = None,
        compiled: bool = False,
        replicas: Literal["sum", "mean"] | None = None,
    ) -> None:
        self._strategy, self._compiled, self._replicas = program.strategy, compiled, replicas
        section = program.strategy.pipeline
        self._section = section if section and section.runs(program) else None
        if replicas and (self._section or program.strategy.layouts):
            raise NotImplementedError("a sharded or pipelined program has one place")
        if self._section:  # the variables of other stages are not fetched
            program, own = section.program, section.program.global_block().vars
            fetches = [own[variable.name] for variable in fetches if variable.name in own]
        self._bind = functools.partial(Binding, program, feeds, fetches, keep)
        #: By whether operators are being checked or counted, and whether sequences are fed.
        self._schedules = {(watcher.is_on, False): self._schedule(False)}

    def _schedule(self, fed_sequences: bool) -> _Schedule:
        binding, layouts = self._bind(), self._strategy.layouts
        plan = recomputed(binding.plan, self._strategy.checkpoints)
        tier: Tier = Code
        if layouts:
            plan = _wrapping(plan, layouts.on_shards)
        if has_lod := fed_sequences or handles_sequences(plan):
            plan = grouped(plan)
        if watcher.is_on:
            plan = _wrapping(plan, watcher.watching)
        elif not (layouts or has_lod):
            tier = functools.partial(tiled_tier, inner=tier)
            tier = functools.partial(compiled_tier, inner=tier) if self._compiled else tier
        if self._section:
            return Pipelined(binding, plan, self._section)
        if self._replicas:
            return Replicated(binding, plan, tier, average=self._replicas == "mean")
        return _whole(binding, plan, tier)

    def __call__(self, feeds: Sequence[Feed], scope: Scope, device: torch.device) -> list[Any]:
        """Store the new state in `scope`, and return the fetches."""
        key = watcher.is_on, feeds_sequences(feeds)
        if key not in self._schedules:
            self._schedules[key] = self._schedule(key[1])
        with mode.using(device=device, recorder=None, autocast=None), outside_torch_autocast():
            return self._schedules[key](feeds, scope, device)
