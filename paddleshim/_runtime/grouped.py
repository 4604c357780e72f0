"""Runs in which rows are grouped into sequences. Other runs call kernels with nothing between."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import torch

from paddleshim._core.arguments import leaves
from paddleshim._core.kernel import Kernel
from paddleshim._core.lod import Lod, lod_of, with_lod
from paddleshim._ir.node import Region, Value
from paddleshim._ir.scope import DenseTensor
from paddleshim._kernels.programs import GRAD
from paddleshim._runtime.binding import Feed
from paddleshim._runtime.plan import Plan


def feeds_sequences(feeds: Iterable[Feed]) -> bool:
    """Whether any feed has a LoD. As in Paddle, it counts whatever `lod_level` was declared."""
    return any(type(data) is DenseTensor and data._lod for feed in feeds for data in feed.values())


def handles_sequences(plan: Plan) -> bool:
    """Whether a plan makes sequences of dense tensors, or may find some in the scope."""
    makes = any(node.kernel.lod == "makes" for node in Region(plan.nodes).walk())
    return makes or any(v.variable.is_state and v.variable.lod_level for v in plan.inputs)


def _of_first(*arguments: Any) -> Lod:
    if arguments and type(arguments[0]) is torch.Tensor:  # the common case, without a generator
        return lod_of(arguments[0])
    return next(map(lod_of, leaves(arguments, torch.Tensor)), ())


def passing_lod(kernel: Kernel, function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, with the LoD that the kernel's trait says put on each result that it fits."""
    rule = _of_first if kernel.lod == "rows" else kernel.lod
    if isinstance(rule, str) or kernel.measures:
        return function

    def call(*arguments: Any) -> Any:
        results = function(*arguments)
        if lod := rule(*arguments):
            rows = lod[-1].total
            # Where all sequences are empty, some operators give one row, such as `[[-1]]`.
            fitting = (0, 1) if not rows and kernel.elementwise else (rows,)
            for result in (
                [results] if type(results) is torch.Tensor else leaves(results, torch.Tensor)
            ):
                if result.ndim and result.shape[0] in fitting:
                    with_lod(result, lod)
        return results

    return call


def _gradient_is_grouped(value: Value) -> bool:
    readers = [node for node in value.users if node.kernel is not GRAD]
    is_rows = not (value.spec.array or value.variable.is_parameter)
    return is_rows and all(node.kernel.lod_gradient for node in readers[-1:])


def grouped(plan: Plan) -> Plan:
    """The plan with LoD passing from operands to results, and from values to their gradients."""
    sources = {
        gradient: versions[0]
        for node in plan.gradients
        for gradient, versions in zip(node.returns, node["inputs"], strict=True)
        if _gradient_is_grouped(versions[0])
    }
    inner = plan.function_of
    return replace(plan, function_of=lambda k: passing_lod(k, inner(k)), lod_sources=sources)
