"""Operators that only initializers need."""

from __future__ import annotations

import torch

from paddleshim._core.kernel import kernel


@kernel(elementwise=True)
def set_every(x: torch.Tensor, stride: int, count: int, value: float) -> torch.Tensor:
    """`x` with `value` at the first `count` flat offsets that are multiples of `stride`."""
    flat = x.flatten().clone()
    flat[: stride * count : stride] = value
    return flat.view(x.shape)


@kernel(elementwise=True)
def orthonormalize(x: torch.Tensor, gain: float) -> torch.Tensor:
    """`gain` times the Q of `x` as a matrix. If `x` is normal, Q is uniformly distributed."""
    matrix = x.flatten(1)
    wide = matrix.shape[0] < matrix.shape[1]
    q, r = torch.linalg.qr(matrix.mT if wide else matrix)
    q = q * (gain * r.diagonal().sgn())
    return (q.mT if wide else q).reshape(x.shape).contiguous()
