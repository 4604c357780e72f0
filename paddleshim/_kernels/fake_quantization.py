"""Rounding floats to the levels that integers could hold. A scale is the largest magnitude."""

from __future__ import annotations

import torch

from paddleshim._core.kernel import KERNELS, kernel
from paddleshim._kernels.activation import like_first
from paddleshim._kernels.update import no_results

#: The 8-bit floats, by their largest value, which stands where an integer's bound would.
FLOAT8 = {448: torch.float8_e4m3fn, 57344: torch.float8_e5m2}


def round_half_away(x: torch.Tensor) -> torch.Tensor:
    """C's `round`."""
    return x.trunc() + (2 * x.frac()).trunc()


def _wide(x: torch.Tensor) -> torch.Tensor:
    return x.detach().to(torch.promote_types(x.dtype, torch.float32))


def _spread(scale: torch.Tensor, x: torch.Tensor, axis: int) -> torch.Tensor:
    """One scale, one for each index of `axis`, or a matrix for groups of rows: to suit `x`."""
    if scale.ndim == 2:
        return scale.repeat_interleave(len(x) // len(scale), 0)
    return scale.reshape([-1 if at == axis else 1 for at in range(x.ndim)])


def _inverse(scale: torch.Tensor) -> torch.Tensor:
    return 1 / torch.where(scale <= 1e-30, scale + 1e-6, scale)


@kernel
def abs_max(x: torch.Tensor, axis: int = -1) -> torch.Tensor:
    """A vector of the largest magnitude at each index of `axis`, or overall if that is -1."""
    rows = x.detach().reshape(1, -1) if axis < 0 else x.detach().movedim(axis, 0)
    return rows.reshape(len(rows), -1).abs().amax(1)


@kernel(infer=no_results, writes=("scale", "accum", "state"))
def moving_abs_max_(
    scale: torch.Tensor, accum: torch.Tensor, state: torch.Tensor, x: torch.Tensor, rate: float
) -> None:
    """Make `scale` the decaying mean of the largest magnitudes so far, `accum / state`."""
    state.data.mul_(rate).add_(1)
    accum.data.mul_(rate).add_(x.detach().abs().max())
    scale.data.copy_(accum / state)


@kernel
def moving_scale(
    x: torch.Tensor,
    scale: torch.Tensor,
    accum: torch.Tensor,
    state: torch.Tensor,
    rate: float,
    is_test: bool,
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """What `moving_abs_max_` would leave in `scale`, `state` and `accum`."""
    scale, accum, state = (tensor.detach().clone() for tensor in (scale, accum, state))
    if not is_test:
        KERNELS["moving_abs_max_"].function(scale, accum, state, x, rate)
    return scale, state, accum


@kernel(infer=lambda x, scale, window, *_: (scale.bare(), window.bare()))
def window_scale(
    x: torch.Tensor, scale: torch.Tensor, window: torch.Tensor, step: torch.Tensor, is_test: bool
) -> tuple[torch.Tensor, torch.Tensor]:
    """The next scale, and the ring `window` of recent largest magnitudes with that of `x` in it.

    The scale falls only when the magnitude that set it leaves the window.
    """
    scale, window, step = scale.detach(), window.detach(), step.reshape(1).long()
    if is_test:
        return scale.clone(), window.clone()
    current, place = x.detach().abs().max().reshape(1), step % len(window)
    expired = (window[place] - scale).abs() < 1e-6
    window = window.index_copy(0, place, current)
    filled = torch.arange(len(window), device=x.device) < step.clamp(min=1)
    kept = torch.where(expired, (window.abs() * filled).max(), scale)
    return torch.where(scale < current, current, kept), window


def _levels(x: torch.Tensor, scale: torch.Tensor, bound: int, away: bool) -> torch.Tensor:
    """Halves go `away` from zero within a symmetric range, or else to even."""
    if away:
        return round_half_away(bound * _inverse(scale) * _wide(x).clamp(-scale, scale))
    levels = bound * _inverse(scale) * _wide(x)
    if bound in FLOAT8:
        return levels.clamp(-bound, bound).to(FLOAT8[bound]).to(levels.dtype)
    return levels.round().clamp(-bound - 1, bound)


@kernel(infer=like_first)
def fake_quantize(
    x: torch.Tensor, scale: torch.Tensor, bits: int, axis: int = -1, away: bool = True
) -> torch.Tensor:
    """`x` clipped to the scale and rounded. The gradient passes straight through."""
    bound, scale = 2 ** (bits - 1) - 1, _spread(_wide(scale), x, axis)
    return (_levels(x, scale, bound, away) * scale / bound).to(x.dtype) + (
        x - x.detach()
    ).nan_to_num()


@kernel(infer=like_first)
def quantize_linear(
    x: torch.Tensor, scale: torch.Tensor, axis: int, bound: int, away: bool = False
) -> torch.Tensor:
    """The levels, up to `bound`, in the dtype of `x`."""
    return _levels(x, _spread(scale.detach(), x, axis), bound, away).to(x.dtype)


@kernel
def dequantize_linear(x: torch.Tensor, scale: torch.Tensor, axis: int, bound: int) -> torch.Tensor:
    """What the levels stand for. Integer levels give the dtype of the scale."""
    values = _wide(x) * _spread(scale.detach(), x, axis) / bound
    return values.to(x.dtype if x.is_floating_point() else scale.dtype)


@kernel
def saturate_to_int8(
    x: torch.Tensor, gain: float, away: bool, low: float, high: float
) -> torch.Tensor:
    """`x * gain`, with halves rounded `away` from zero or to even, from `low` to `high`."""
    levels = _wide(x) * gain
    if high in FLOAT8:
        return levels.clamp(low, high).to(FLOAT8[int(high)])
    return (round_half_away(levels) if away else levels.round()).clamp(low, high).to(torch.int8)
