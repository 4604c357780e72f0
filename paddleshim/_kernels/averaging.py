"""Moving averages of parameters."""

from __future__ import annotations

import torch

from paddleshim._core.arguments import Scalar, Tensors
from paddleshim._core.kernel import kernel
from paddleshim._core.place import widest_float
from paddleshim._kernels.update import no_results

#: A longer sum would lose the digits of its last terms.
_LONGEST_SUM = 16384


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


@kernel(infer=no_results, writes=("copies", "slow", "step"))
def look_ahead_(
    copies: Tensors, slow: torch.Tensor, step: torch.Tensor, alpha: float, k: int
) -> None:
    """At the first step `slow` becomes the parameter. At every `k`th they meet, at `alpha`."""
    count, fast = step.add_(1).reshape(()), copies[0].detach()
    start = torch.where(count == 1, fast, slow)
    met, due = start.to(fast.dtype).lerp(fast, alpha), count % k == 0
    slow.copy_(torch.where(due, met, start))
    for copy in copies:
        copy.data.copy_(torch.where(due, met, copy.data))


@kernel(infer=no_results, writes=("sums", "counts"))
def average_accumulates_(
    sums: Tensors, counts: Tensors, param: torch.Tensor, rate: float, shortest: int, longest: int
) -> None:
    """Add a parameter to the open window. A full one replaces the last that was closed."""
    (recent, earlier, closed), (size, closed_size, steps) = sums, counts
    recent.add_(param.detach())
    length, step = size.add_(1).reshape(()), steps.add_(1).reshape(())
    full = length >= (step.to(widest_float(step.device)) * rate).long().clamp(shortest, longest)
    spill = full | (step % _LONGEST_SUM == 0)
    earlier.add_(recent * spill)
    recent.masked_fill_(spill, 0)
    for source, target in ((earlier, closed), (size, closed_size)):
        target.copy_(torch.where(full, source, target))
        source.masked_fill_(full, 0)


@kernel(infer=lambda param, *_: param.bare())
def window_average(param: torch.Tensor, sums: Tensors, counts: Tensors) -> torch.Tensor:
    """The mean over the open window and the last closed one, or `param` before any step."""
    count = (counts[0] + counts[1]).reshape(())
    return torch.where(count > 0, sum(sums) / count, param.detach()).to(param.dtype)
