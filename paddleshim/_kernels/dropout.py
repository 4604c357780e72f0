"""Zeroing elements at random."""

from __future__ import annotations

import torch

from paddleshim._core.arguments import Int, Scalar
from paddleshim._core.kernel import kernel
from paddleshim._kernels.activation import like_first
from paddleshim._kernels.generators import get_random_seed_generator

#: What SELU tends to for very negative inputs.
_SELU_FLOOR = -1.7580993408473766


def _kept(
    x: torch.Tensor, p: float, axes: list[int] | None, generator: torch.Generator | None = None
) -> torch.Tensor:
    """Ones and zeros that vary along `axes`, or along every axis, and broadcast to `x`."""
    shape = [size if axes is None or axis in axes else 1 for axis, size in enumerate(x.shape)]
    # On the CPU this takes about half the time of `bernoulli_`.
    uniform = torch.rand(shape, generator=generator, dtype=torch.float32, device=x.device)
    return (uniform >= p).to(x.dtype)


def dropped(
    x: torch.Tensor,
    p: float,
    upscale: bool = True,
    seed: int = 0,
    rng_name: str | None = None,
    axes: list[int] | None = None,
) -> torch.Tensor:
    """What the `dropout` kernel does in training."""
    if not 0 <= p <= 1:
        raise ValueError(f"p must be between 0 and 1, but it is {p}")
    if p == 1:
        return x.masked_fill(x.new_ones((), dtype=torch.bool), 0)
    generator = None
    if rng_name:
        generator = get_random_seed_generator(rng_name).on(x.device)
    elif seed:
        generator = torch.Generator(x.device).manual_seed(seed)
    elif upscale and axes is None and x.is_cuda and p and x.numel():
        return torch.dropout(x, p, True)
    kept = _kept(x, p, axes, generator)
    return x * (kept.div_(1 - p) if upscale else kept)


@kernel(infer=like_first, shards="dropout")
def dropout(
    x: torch.Tensor,
    p: Scalar = 0.5,
    is_test: bool = False,
    mode: str = "upscale_in_train",
    seed: Int = 0,
    rng_name: str | None = None,
    axes: list[int] | None = None,
) -> torch.Tensor:
    """Zero each element, or each slice indexed by `axes`, with probability `p`.

    The mask comes from the generator called `rng_name`, if there is one. Otherwise a `seed` other
    than 0 gives the same mask on every call.
    """
    upscale = mode == "upscale_in_train"
    if is_test:
        return x.clone() if upscale else x * (1 - p)
    return dropped(x, p, upscale, seed, rng_name, axes)


@kernel(infer=like_first)
def alpha_dropout(
    x: torch.Tensor, p: float, is_test: bool, axes: list[int] | None = None
) -> torch.Tensor:
    """Dropout that keeps the zero mean and unit variance of a SELU network."""
    if is_test:
        return x.clone()
    if p == 1:
        return x * 0
    scale = ((1 - p) * (1 + p * _SELU_FLOOR**2)) ** -0.5
    return (x.masked_fill(_kept(x, p, axes) == 0, _SELU_FLOOR) - p * _SELU_FLOOR) * scale
