"""Dropout inside a GPU's fused attention, which never stores the weights or their mask.

A higher derivative needs the mask. It is read back then, by replaying the same random numbers on
values that are rows of an identity matrix.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from paddleshim._kernels.higher_order import any_order, transformed


def fuses_dropout(query: torch.Tensor) -> bool:
    """Whether there is such a kernel."""
    return query.is_cuda and not transformed()


def attend_with_dropout(
    fused: Callable[..., torch.Tensor],
    weighted: Callable[..., torch.Tensor],
    p: float,
    *operands: Any,
) -> torch.Tensor:
    """`fused(*operands)`, which drops weights. `weighted` takes a factor for each one too."""
    if type(operands[0]) is not torch.Tensor or torch.compiler.is_compiling():
        return fused(*operands)  # a trace cannot hold a generator's state
    index = operands[0].device.index
    generator = torch.default_generator if index is None else torch.cuda.default_generators[index]
    start = generator.get_state()

    def replayed(*given: Any) -> torch.Tensor:
        now = generator.get_state()
        generator.set_state(start)
        try:
            return fused(*given).detach()
        finally:
            generator.set_state(now)

    def composite(query: Any, key: Any, value: Any, mask: Any) -> torch.Tensor:
        length, size = value.shape[2:]
        blank = [torch.zeros_like(x, requires_grad=x.requires_grad) for x in (query, key)]
        columns = []
        for first in range(0, length, size):
            rows = torch.zeros_like(value)
            rows[:, :, first:].diagonal(0, 2, 3).fill_(1)
            columns.append(replayed(*blank, rows.requires_grad_(value.requires_grad), mask) > 0)
        kept = torch.cat(columns, -1)[..., :length]
        result = weighted(query, key, value, mask, kept.to(query.dtype) / (1 - p))
        want = replayed(query, key, value, mask).float()
        if (result.detach() - want).norm() > 0.03 * want.norm():
            raise NotImplementedError("this fused attention with dropout has no second derivative")
        return result

    return any_order(fused, composite, *operands)
