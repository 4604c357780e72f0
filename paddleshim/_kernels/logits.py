"""Softmax as Paddle computes it: on the CPU, no logit counts as more than 64 below the largest.

So a probability is never 0 and its logarithm is never infinite, which programs rely on when they
write `log(softmax(x))` or take the entropy of masked logits. Paddle's gradient is the usual formula
applied to that result, so a logit that was raised still receives one. Its GPU kernels are exact,
and they are the only ones for 16-bit floats.
"""

from __future__ import annotations

import math
from typing import Any

import torch
from torch.compiler import is_dynamo_compiling

from paddleshim._kernels.higher_order import just_runs
from paddleshim._kernels.torch_private import is_batched_gradient, softmax_backward

_DEPTH = 64.0
#: How many float32 numbers Paddle's vectorised softmax takes at a time.
_LANES = 8
#: Smaller gradients soon become subnormal numbers, which many processors multiply very slowly.
_NEGLIGIBLE = 1e-30


def softmax(x: torch.Tensor, axis: int) -> torch.Tensor:
    """`exp(x)`, scaled to sum to one along `axis`."""
    if not _may_need_floor(x):
        return torch.softmax(x, axis)
    if just_runs(x):
        return _FlooredSoftmax.apply(x, axis)
    return torch.softmax(_floored(x, axis, as_softmax=True), axis)


def log_softmax(x: torch.Tensor, axis: int, as_softmax: bool = False) -> torch.Tensor:
    """The logarithm of the softmax.

    `as_softmax` is for operators that Paddle builds on its softmax kernel, such as cross entropy.
    It only matters for a row that is all `-inf`, which the log-softmax kernel always makes NaN.
    """
    return torch.log_softmax(_floored(x, axis, as_softmax) if _may_need_floor(x) else x, axis)


def spreads_hidden_rows(like: torch.Tensor, length: int) -> bool:
    """Whether a last axis that is all `-inf`, such as a padded query's, gets equal weights.

    It does where Paddle's vector instructions cover the whole row. Elsewhere it gives NaN.
    """
    known = isinstance(length, int)  # an exported model must not depend on an open size
    return like.is_cpu and like.dtype is torch.float32 and known and length % _LANES == 0


def _may_need_floor(x: torch.Tensor) -> bool:
    if not x.is_cpu or x.dtype not in (torch.float32, torch.float64) or not x.numel():
        return False
    if not just_runs(x):
        return True
    least, most = torch.aminmax(x.detach())  # one pass, which usually saves the others
    return not most.item() - least.item() <= _DEPTH


def _floored(x: torch.Tensor, axis: int, as_softmax: bool) -> torch.Tensor:
    """`x` minus its largest element along `axis`, and at least -64. Gradients pass unchanged."""
    peak = x.detach().amax(axis, keepdim=True)
    if as_softmax and x.ndim and axis in (-1, x.ndim - 1):
        if is_dynamo_compiling() and x.dtype is torch.float32:  # the code must suit every length
            spreads = torch.full((), x.shape[-1] % _LANES, device=x.device) == 0
            peak = peak.masked_fill((peak == -math.inf) & spreads, 0)
        elif spreads_hidden_rows(x, x.shape[-1]):
            peak = peak.masked_fill(peak == -math.inf, 0)
    shifted = x - peak
    # Autograd does not see a write through a detached alias. The usual way to hide a change,
    # `x + (changed - x).detach()`, would give NaN for -inf.
    shifted.detach().clamp_min_(-_DEPTH)
    return shifted


class _FlooredSoftmax(torch.autograd.Function):
    """The softmax of `_floored`, with no copy of the logits: masked attention has many of them."""

    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, axis: int) -> torch.Tensor:
        result = torch.softmax(x, axis)
        floor = result.amax(axis, keepdim=True) * math.exp(-_DEPTH)
        if floor.isnan().any():
            result = torch.softmax(_floored(x, axis, as_softmax=True), axis)
        else:
            result.clamp_min_(floor)
        ctx.axis = axis
        ctx.save_for_backward(result)
        return result

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor) -> tuple[torch.Tensor, None]:
        (result,) = ctx.saved_tensors
        found = softmax_backward(grad, result, ctx.axis, result.dtype)
        if just_runs(found) and not (torch.is_grad_enabled() or is_batched_gradient(found)):
            torch.hardshrink(found, _NEGLIGIBLE, out=found)
        return found, None
