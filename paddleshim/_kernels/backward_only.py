"""Kernels that pass their operand on, and change only its gradient."""

from __future__ import annotations

import torch

from paddleshim._core.kernel import kernel


@kernel(elementwise=True, amp_casts=0)
def clip_gradient(x: torch.Tensor, low: float, high: float) -> torch.Tensor:
    """`x`, with each element of the gradient that comes back limited to a range."""
    y = x.clone()
    if y.requires_grad:
        y.register_hook(lambda grad: grad.clamp(low, high))
    return y


@kernel(infer=lambda rows, index: rows.bare(), amp_casts=0)
def last_gradient_wins(rows: torch.Tensor, index: torch.Tensor) -> torch.Tensor:
    """The rows that `index` has gathered. Of those that repeat, only the last has a gradient."""
    ordered, order = index.flatten().sort(stable=True)
    is_last = torch.ones_like(ordered, dtype=torch.bool)
    is_last[order[:-1]] = ordered[:-1] != ordered[1:]
    return torch.where(is_last.view(-1, *[1] * (rows.ndim - 1)), rows, rows.detach())


@kernel(elementwise=True, amp_casts=0)
def sharing_gradient(y: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
    """`y`, whose gradient `x` gets too, as if it had been added."""
    return y + torch.where(x.isfinite(), x - x.detach(), 0)
