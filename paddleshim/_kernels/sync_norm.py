"""Batch normalisation by the statistics of every process's batch."""

from __future__ import annotations

import torch

from paddleshim._core.kernel import KERNELS, kernel
from paddleshim._job.group import _or_world
from paddleshim._kernels.model_parallel import _Exchange, add
from paddleshim._kernels.norm import _affine, _track
from paddleshim._kernels.windows import along, channels_first, in_format


def _total(x: torch.Tensor) -> torch.Tensor:
    """The sum over all processes. Each has a loss of its own, so the gradients are summed too."""
    return _Exchange.apply(x, add, add, 0, _or_world(None))


@kernel(infer=lambda x, *_: x.bare(), writes=("mean", "variance"), amp_casts=1)
def sync_batch_norm(
    x: torch.Tensor,
    mean: torch.Tensor,
    variance: torch.Tensor,
    scale: torch.Tensor | None,
    bias: torch.Tensor | None,
    momentum: float,
    epsilon: float,
    data_format: str,
    is_test: bool = False,
) -> torch.Tensor:
    """Normalise each channel over the batches of the whole job, which may differ in size."""
    if is_test:
        options = True, momentum, epsilon, data_format, True, False
        return KERNELS["batch_norm"].function(x, mean, variance, scale, bias, *options)
    x = channels_first(x, data_format)
    wide, axes = x.to(torch.promote_types(x.dtype, torch.float32)), [0, *range(2, x.ndim)]
    sums = _total(torch.cat([wide.sum(axes), wide.new_full([1], x.numel() // x.shape[1])]))
    count = sums[-1].detach()
    batch_mean = sums[:-1] / count
    centred = wide - along(batch_mean, 1, x.ndim)
    batch_variance = _total(centred.square().sum(axes)) / count
    _track(mean, batch_mean.detach().to(mean.dtype), momentum)
    _track(variance, batch_variance.detach().to(variance.dtype), momentum)
    y = centred * along(torch.rsqrt(batch_variance + epsilon), 1, x.ndim)
    return in_format(_affine(y, scale, bias).to(x.dtype), data_format)
