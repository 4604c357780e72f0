"""Exponential moving averages of parameters."""

from __future__ import annotations

import torch

from paddleshim._core.arguments import Scalar, Tensors
from paddleshim._core.kernel import kernel
from paddleshim._kernels.update import no_results


@kernel(infer=no_results, writes=("averages", "rate", "steps"))
def moving_average_(
    averages: Tensors,
    rate: torch.Tensor,
    steps: torch.Tensor,
    params: Tensors,
    decay: float,
    thres_steps: Scalar | None,
) -> None:
    """Move each average towards its parameter. `rate` is left holding the decay that was used."""
    if thres_steps is not None:
        decay = min(decay, (thres_steps + 1) / (thres_steps + 10))
    rate.fill_(decay)
    steps.add_(1)
    for average, param in zip(averages, params, strict=True):
        average.lerp_(param.detach(), 1 - decay)


@kernel(infer=no_results, writes=("params",))
def apply_moving_average_(
    params: Tensors, averages: Tensors, rate: torch.Tensor, steps: torch.Tensor
) -> None:
    """Overwrite each parameter with its average, corrected for having started at zero."""
    weight = torch.where(steps > 0, 1 - rate**steps, 1.0).reshape(())
    for param, average in zip(params, averages, strict=True):
        param.data.copy_(average / weight)
