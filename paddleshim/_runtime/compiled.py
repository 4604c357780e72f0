"""The compiled tier: a run whose forward and backward part is traced, and compiled by Inductor.

Tracing fixes sizes, so each set of feed shapes is compiled by itself. The update, and whatever
follows a node that runs Python, stay in plain code. Any doubt means plain code, and one warning.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch

from paddleshim._core import errors
from paddleshim._core.arguments import READERS, leaves, map_tree
from paddleshim._core.place import current_device
from paddleshim._ir.node import Node, Role, Value
from paddleshim._ir.sizes import on_host, read_as_numbers
from paddleshim._runtime import compiling
from paddleshim._runtime.codegen import Code
from paddleshim._runtime.compiling import same_draws
from paddleshim._runtime.plan import Function, Plan, Tier
from paddleshim._runtime.split import Split


def _traceable(node: Node) -> bool:
    runs_python = node.kernel.effect or node.blocks or any(map(callable, node.arguments))
    return not runs_python and node.role is not Role.OPTIMIZE


def _replays() -> bool:
    return current_device().type == "cuda" and compiling.may_replay()


def _sizes_read(nodes: Sequence[Node]) -> list[Value]:
    known = on_host(nodes)
    return list({value: None for n in nodes for value in read_as_numbers(n) if value in known})


def _with_numbers(node: Node, sizes: dict[Value, torch.Tensor]) -> Node:
    arguments = [
        parameter.read(map_tree(sizes.__getitem__, argument, Value))
        if parameter.kind in READERS and all(value in sizes for value in leaves(argument, Value))
        else argument
        for parameter, argument in zip(node.kernel.parameters, node.arguments, strict=True)
    ]
    return replace(node, arguments=arguments)


class _Head:
    """The traceable nodes, as a function that is plain at first and compiled when that pays.

    Every node is kept: one whose size depends on values must stop the trace, not vanish.
    """

    def __init__(self, plan: Plan, split: Split, inner: Tier) -> None:
        self._plan, self._nodes = plan, split.head
        self._inputs, self._outputs = split.read, split.passed
        self._sizes = _sizes_read(split.head)
        self._plain = inner(plan.part(split.head, split.read, split.passed + self._sizes, False))
        self._ledger = compiling.Ledger("the program")
        #: What the compiled functions call back, kept for as long as they are.
        self._opaque: list[object] = []

    def __call__(self, inputs: Sequence[torch.Tensor]) -> Sequence[Any]:
        shapes = _replays(), *((x.shape, x.stride(), x.device) for x in inputs)
        if compiled := self._ledger.compiled.get(shapes):
            return compiled(inputs)
        if self._ledger.is_due(shapes):
            with compiling.one_at_a_time, compiling.progress("the program"):
                self._try_compiling(shapes, inputs)
        with self._ledger.timing(shapes):
            results = self._plain(inputs)[: len(self._outputs)]
        return [result.detach().clone() if result._is_view() else result for result in results]

    def _try_compiling(self, shapes: Any, inputs: Sequence[torch.Tensor]) -> None:
        """Keep the compiled function if it agrees with the plain one."""
        with same_draws():
            want = self._plain(inputs)
        sizes = dict(zip(self._sizes, want[len(self._outputs) :], strict=True))
        try:
            with same_draws():
                compiled = self._compile(inputs, sizes)
            with same_draws():
                compiling.check_agreement(compiled(inputs), want)
            self._ledger.compiled[shapes] = compiled
        except Exception as error:
            self._ledger.close(error)

    def _compile(self, inputs: Sequence[torch.Tensor], sizes: dict[Value, Any]) -> Function:
        from torch.fx.experimental.proxy_tensor import make_fx

        from paddleshim._runtime.opaque import OpaqueCalls  # it imports Dynamo

        nodes = [_with_numbers(node, sizes) for node in self._nodes]
        plan = self._plan.part(nodes, self._inputs, self._outputs, in_place=False)
        self._opaque.append(calls := OpaqueCalls(plan.function_of))
        code = Code(replace(plan, function_of=calls.function_of))
        trace = make_fx(
            lambda *xs: [result.detach().clone() for result in code(xs)],
            tracing_mode="fake",
            _allow_non_fake_inputs=True,
        )
        trains_on_cpu = bool(plan.gradients) and current_device().type == "cpu"
        options = compiling.inductor_options(_replays(), trains_on_cpu)
        function = torch.compile(trace(*inputs), fullgraph=True, dynamic=False, options=options)
        function(*inputs)

        def replay(inputs: Sequence[torch.Tensor]) -> list[torch.Tensor]:
            torch.compiler.cudagraph_mark_step_begin()
            return [result.clone() for result in function(*inputs)]  # the next replay overwrites

        return replay if _replays() else lambda inputs: function(*inputs)


def compiled_tier(plan: Plan, inner: Tier) -> Function:
    """Compile a plan up to its first node that cannot be traced. The rest is left to `inner`."""
    split = Split(plan, _traceable)
    arrays = any(value.spec.array for node in split.head for value in node.results)
    if arrays or split.cuts_a_gradient():
        obstacle = "a tensor array" if arrays else split.tail[0].kernel.name
        errors.warn(f"the program runs uncompiled: {obstacle} cannot be traced")
    elif split.passed:
        return split.joined(_Head(plan, split, inner), inner)
    return inner(plan)
