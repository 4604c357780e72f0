"""A quicker forward pass for batch normalisation in training, on large row-major CPU images.

Torch takes the statistics element by element. Two vectorised sums give them several times as fast.
Only the rounding changes.
"""

from __future__ import annotations

from typing import Any

import torch

from paddleshim._kernels.cpu_images import _is_plain
from paddleshim._kernels.torch_private import wanted_gradients

#: With fewer elements, or shorter planes, the gain goes to Python.
_FEWEST_ELEMENTS, _SHORTEST_PLANE = 2**17, 16
#: Each float32 sum is over at most this many elements. Those sums are added in float64.
_LONGEST_SUM = 2**12
#: The mean square minus the squared mean loses digits once the mean is this many deviations.
_FARTHEST_MEAN = 4


class _Normalise(torch.autograd.Function):
    """Normalises by statistics that it is told are those of `x`."""

    @staticmethod
    def forward(ctx: Any, x: Any, scale: Any, bias: Any, statistics: Any, epsilon: float) -> Any:
        ctx.save_for_backward(x, scale)
        ctx.statistics, ctx.epsilon = statistics, epsilon
        mean, variance = statistics
        return torch.batch_norm(x, scale, bias, mean, variance, False, 0.0, epsilon, False)

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor) -> Any:
        (x, scale), (mean, variance) = ctx.saved_tensors, ctx.statistics
        saved = mean, torch.rsqrt(variance + ctx.epsilon)
        wanted = wanted_gradients(ctx)
        gradients = torch.ops.aten.native_batch_norm_backward(
            grad.contiguous(), x, scale, None, None, *saved, True, ctx.epsilon, wanted
        )
        return *gradients, None, None


def normalise(
    x: torch.Tensor, scale: torch.Tensor | None, bias: torch.Tensor | None, epsilon: float
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor] | None:
    """The result, with the batch's mean and biased variance, or None if `x` does not suit."""
    if x.numel() < _FEWEST_ELEMENTS or scale is None or bias is None or not _is_plain(x):
        return None
    plane = x.shape[2] * x.shape[3]
    if plane < _SHORTEST_PLANE or x.shape[1] == 1 or x.shape[3] > _LONGEST_SUM:
        return None
    rows = x.detach() if plane > _LONGEST_SUM else x.detach().flatten(2).unsqueeze(2)
    count = len(x) * plane
    mean = rows.sum(3).sum((0, 2), dtype=torch.float64) / count
    squares = torch.linalg.vector_norm(rows, dim=3).double().square_().sum((0, 2)) / count
    variance = squares - mean * mean
    if not ((mean * mean <= _FARTHEST_MEAN**2 * variance) & variance.isfinite()).all():
        return None
    statistics = mean.float(), variance.float()
    return _Normalise.apply(x, scale, bias, statistics, epsilon), *statistics
