"""Runs in which rows are grouped into sequences. Other runs call kernels with nothing between."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import torch

from paddleshim._core.arguments import leaves
from paddleshim._core.kernel import Kernel
from paddleshim._core.lod import Lod, lod_of, with_lod
from paddleshim._ir.node import Region
from paddleshim._ir.scope import DenseTensor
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
    first = next(leaves(arguments, torch.Tensor), None)
    return () if first is None else lod_of(first)


def passing_lod(kernel: Kernel, function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, with the LoD that the kernel's trait says put on each result that it fits."""
    rule = _of_first if kernel.lod == "rows" else kernel.lod
    if isinstance(rule, str) or kernel.measures:
        return function

    def call(*arguments: Any) -> Any:
        results = function(*arguments)
        if lod := rule(*arguments):
            rows = lod[-1].total
            for result in leaves(results, torch.Tensor):
                if result.ndim and result.shape[0] == rows:
                    with_lod(result, lod)
        return results

    return call
