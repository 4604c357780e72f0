"""Long elementwise programs on large tensors, run a tile at a time.

Their derivatives keep dozens of temporaries. Those of one tile stay in the processor's cache.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence

import torch

from paddleshim._ir.node import Node
from paddleshim._kernels.programs import GRAD
from paddleshim._runtime.plan import Function, Plan, Tier
from paddleshim._runtime.split import Split

#: Elements for each thread. With fewer, the time goes to Python.
TILE = 2**16
FEWEST_TILES = 4


def _is_pointwise(node: Node) -> bool:
    return node.kernel.elementwise or node.kernel is GRAD


def _tile_size(tensors: Sequence[torch.Tensor]) -> int:
    """0 unless the tensors are large and alike: nothing may broadcast, or a gradient would sum."""
    first, size = tensors[0], TILE * torch.get_num_threads()
    large = first.is_cpu and first.numel() >= FEWEST_TILES * size
    return size * (large and all(x.shape == first.shape and x.is_contiguous() for x in tensors))


def _by_tiles(code: Function, inputs: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    size, like = _tile_size(inputs), inputs[0]
    wholes: list[torch.Tensor] = []
    for at, tiles in enumerate(zip(*(x.view(-1).split(size) for x in inputs), strict=True)):
        parts = code(tiles)
        wholes = wholes or [like.new_empty(like.shape, dtype=part.dtype) for part in parts]
        for whole, part in zip(wholes, parts, strict=True):
            whole.view(-1)[at * size : (at + 1) * size] = part.detach()
    return wholes


def tiled_tier(plan: Plan, inner: Tier) -> Function:
    """Where it pays, take the plan's leading elementwise nodes tile by tile."""
    whole = inner(plan)
    if not plan.gradients or any(value.variable.is_state for value in plan.outputs):
        return whole
    split = Split(plan, _is_pointwise)
    if split.cuts_a_gradient() or any(value.spec.array for value in split.read):
        return whole
    head = inner(plan.part(split.head, split.read, split.passed, in_place=False))
    tiled = split.joined(functools.partial(_by_tiles, head), inner)
    return lambda given: (tiled if _tile_size(split.for_head(given)) else whole)(given)
