"""The compiled tier: a run whose forward and backward part is traced, and compiled by Inductor.

Tracing fixes sizes, so each set of feed shapes is compiled by itself. The update, and whatever
follows a node that runs Python, stay in plain code. Any doubt means plain code, and one warning.
"""

from __future__ import annotations

import os
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import torch

from paddleshim._core import errors
from paddleshim._core.arguments import READERS, leaves, map_tree
from paddleshim._core.place import current_device
from paddleshim._graph.codegen import Code
from paddleshim._graph.gradient import GRAD
from paddleshim._graph.ir import Node, Region, Role, Value
from paddleshim._graph.plan import Plan
from paddleshim._graph.run import Run

SWITCH = "PADDLESHIM_COMPILE"
#: Unless the switch is on, compiling waits until plain runs of one shape have taken this long.
PATIENCE_SECONDS = 5.0
MOST_SHAPES = 8

_Function = Callable[[Sequence[Any]], Sequence[Any]]


def switch() -> bool | None:
    """What the environment says: compile everything, compile nothing, or neither."""
    setting = os.environ.get(SWITCH, "")
    if setting not in ("", "0", "1"):
        raise ValueError(f"{SWITCH} must be 0 or 1, not {setting!r}")
    return setting == "1" if setting else None


def kind_of_run(asked: bool) -> type[Run]:
    """The tier for a caller that did or did not ask for compiling."""
    forced = switch()
    return CompiledRun if (asked if forced is None else forced) else Run


def _traceable(node: Node) -> bool:
    runs_python = node.kernel.effect or node.blocks or any(map(callable, node.arguments))
    return not runs_python and node.role is not Role.OPTIMIZE


def _sizes_read(nodes: Sequence[Node]) -> list[Value]:
    """The values that follow from shapes alone, and that some node reads as numbers."""
    sizes: set[Value] = set()
    read = []
    for node in nodes:
        for parameter, argument in zip(node.kernel.parameters, node.arguments, strict=True):
            if parameter.kind in READERS:
                read += [value for value in leaves(argument, Value) if value in sizes]
        exact = node.kernel.moves or node.kernel.elementwise or node.kernel.name == "full"
        if node.kernel.name in ("shape", "numel") or (exact and sizes.issuperset(node.operands)):
            sizes.update(v for v in node.results if not v.spec.dtype.is_floating_point)
    return list(dict.fromkeys(read))


def _with_numbers(node: Node, sizes: dict[Value, torch.Tensor]) -> Node:
    arguments = [
        parameter.read(map_tree(sizes.__getitem__, argument, Value))
        if parameter.kind in READERS and all(value in sizes for value in leaves(argument, Value))
        else argument
        for parameter, argument in zip(node.kernel.parameters, node.arguments, strict=True)
    ]
    return replace(node, arguments=arguments)


def _agree(got: torch.Tensor, want: torch.Tensor) -> bool:
    """Whether the difference could be rounding. An integer may flip where floats nearly tie."""
    if not (want.is_floating_point() or want.is_complex()):
        return int((got != want).sum()) <= want.numel() // 100
    scale = float(want.detach().abs().nan_to_num(0, 0).max()) if want.numel() else 0.0
    return torch.allclose(got, want, rtol=0, atol=2e-2 * scale + 1e-4, equal_nan=True)


class _Head:
    """The traceable nodes, as a function that is plain at first and compiled when that pays."""

    def __init__(self, nodes: Sequence[Node], inputs: list[Value], outputs: list[Value]) -> None:
        self._nodes, self._inputs, self._outputs = nodes, inputs, outputs
        self._sizes = _sizes_read(nodes)
        self._plain = self._code(nodes, [*outputs, *self._sizes])
        self._patience = 0.0 if switch() else PATIENCE_SECONDS
        self._spent: dict[Any, float] = defaultdict(float)
        self._compiled: dict[Any, _Function] = {}
        self._failed = False

    def _code(self, nodes: Sequence[Node], outputs: list[Value]) -> Code:
        # Every node is kept: one whose size depends on values must stop the trace, not vanish.
        region = Region(nodes)
        return Code(Plan(region, outputs, nodes), region, self._inputs, outputs, in_place=False)

    def __call__(self, inputs: Sequence[torch.Tensor]) -> Sequence[Any]:
        key = tuple((x.shape, x.stride(), x.device) for x in inputs)
        if compiled := self._compiled.get(key):
            return compiled(inputs)
        has_room = not self._failed and len(self._compiled) < MOST_SHAPES
        if has_room and self._spent.get(key, -1.0) >= self._patience:
            return self._try_compiling(key, inputs)
        start = time.perf_counter()
        results = self._plain(inputs)[: len(self._outputs)]
        self._spent[key] += time.perf_counter() - start
        return [result.detach().clone() if result._is_view() else result for result in results]

    def _try_compiling(self, key: Any, inputs: Sequence[torch.Tensor]) -> Sequence[Any]:
        """Give plain results, and keep the compiled function if it agrees with them."""
        gpus = [] if (device := current_device()).type == "cpu" else [device.index]
        with torch.random.fork_rng(gpus):
            want = self._plain(inputs)
        sizes = dict(zip(self._sizes, want[len(self._outputs) :], strict=True))
        try:
            with torch.random.fork_rng(gpus):
                compiled = self._compile(inputs, sizes)
            with torch.random.fork_rng(gpus):
                if not all(map(_agree, compiled(inputs), want)):
                    raise ValueError("the compiled code gave other numbers")
            self._compiled[key] = compiled
        except Exception as error:
            self._failed = True
            reason = next(iter(str(error).strip().splitlines()), type(error).__name__)
            errors.warn(f"the program runs uncompiled: {reason}")
        return [result.detach().clone() for result in self._plain(inputs)[: len(self._outputs)]]

    def _compile(self, inputs: Sequence[torch.Tensor], sizes: dict[Value, Any]) -> _Function:
        from torch.fx.experimental.proxy_tensor import make_fx

        code = self._code([_with_numbers(node, sizes) for node in self._nodes], self._outputs)
        trace = make_fx(
            lambda *xs: [result.detach().clone() for result in code(xs)],
            tracing_mode="fake",
            _allow_non_fake_inputs=True,
        )
        on_gpu = current_device().type == "cuda"
        options: Any = {"fallback_random": True, "triton.cudagraphs": on_gpu}
        function = torch.compile(trace(*inputs), fullgraph=True, dynamic=False, options=options)
        function(*inputs)

        def replay(inputs: Sequence[torch.Tensor]) -> list[torch.Tensor]:
            torch.compiler.cudagraph_mark_step_begin()
            return [result.clone() for result in function(*inputs)]  # the next replay overwrites

        return replay if on_gpu else lambda inputs: function(*inputs)


class CompiledRun(Run):
    """A run with a compiled head and a plain tail."""

    def _compile(
        self, plan: Plan, block: Region, inputs: list[Value], outputs: list[Value]
    ) -> None:
        steps = plan.steps[block]
        cut = next((at for at, node in enumerate(steps) if not _traceable(node)), len(steps))
        head, tail = steps[:cut], steps[cut:]
        rest = Region(tail)
        arrays = any(value.spec.array for node in head for value in node.results)
        if arrays or any(n.kernel is GRAD for n in rest.walk()):
            obstacle = "a tensor array" if arrays else tail[0].kernel.name
            errors.warn(f"the program runs uncompiled: {obstacle} cannot be traced")
            head = []
        made = {value for node in head for value in node.results}
        needed = dict.fromkeys([*outputs, *(value for node in tail for value in node.operands)])
        passed = [value for value in needed if value in made]
        if not passed:
            super()._compile(plan, block, inputs, outputs)
            return
        used = {value for node in head for value in node.operands}
        chosen = [at for at, value in enumerate(inputs) if value in used]
        first = _Head(head, [inputs[at] for at in chosen], passed)
        then = Code(Plan(rest, outputs, tail), rest, [*inputs, *passed], outputs)
        self._code = lambda given: then([*given, *first([given[at] for at in chosen])])
