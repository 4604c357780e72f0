"""Operators that only initializers need."""

from __future__ import annotations

import torch

from paddleshim._core.kernel import kernel


@kernel(infer=lambda x, *_: x.bare(), shards="whole")
def set_every(x: torch.Tensor, stride: int, count: int, value: float) -> torch.Tensor:
    """`x` with `value` at the first `count` flat offsets that are multiples of `stride`."""
    flat = x.flatten().clone()
    flat[: stride * count : stride] = value
    return flat.view(x.shape)
