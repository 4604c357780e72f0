"""Draws for distributions. Each result's shape is a sample shape followed by a batch shape."""

from __future__ import annotations

import math
from typing import Any

import torch

from paddleshim._core.arguments import Ints
from paddleshim._core.kernel import kernel
from paddleshim._core.spec import Spec
from paddleshim._kernels.axes import viewable


def _noise_spec(like: Spec, shape: Any, *_: Any) -> Spec:
    return like.with_shape([*shape, *like.shape])


@kernel(infer=_noise_spec)
def standard_noise(like: torch.Tensor, shape: Ints, normal: bool, seed: int = 0) -> torch.Tensor:
    """Standard normal numbers, or uniform ones in [0, 1). A seed of 0 is the global generator."""
    generator = torch.Generator(like.device).manual_seed(seed) if seed else None
    draw = torch.randn if normal else torch.rand
    return draw([*shape, *like.shape], generator=generator, dtype=like.dtype, device=like.device)


def _category_spec(logits: Spec, shape: Any) -> Spec:
    return Spec(logits.with_shape([*shape, *logits.shape[:-1]]).shape, torch.int64)


@kernel(infer=_category_spec)
def sample_categories(logits: torch.Tensor, shape: Ints) -> torch.Tensor:
    """Indices along the last axis, with the chances that the softmax of `logits` gives."""
    chances = logits.detach().reshape(-1, logits.shape[-1]).softmax(-1)
    draws = torch.multinomial(chances, math.prod(shape), replacement=True)
    return draws.T.contiguous().view([*shape, *logits.shape[:-1]])


@kernel(infer=_noise_spec)
def for_each_sample(parameter: torch.Tensor, shape: Ints) -> torch.Tensor:
    """A view that repeats a parameter for each sample."""
    return viewable(parameter).expand([*shape, *parameter.shape])


@kernel(infer=_noise_spec)
def sample_counts(probs: torch.Tensor, shape: Ints, total_count: int) -> torch.Tensor:
    """How often each index of the last axis comes up in `total_count` trials."""
    law = torch.distributions.Multinomial(total_count, probs.detach(), validate_args=False)
    return law.sample(shape)


@kernel(infer=lambda alpha: alpha.bare())
def dirichlet(alpha: torch.Tensor) -> torch.Tensor:
    """Points of the simplex along the last axis, with the concentrations `alpha`."""
    wide = alpha.detach().to(torch.promote_types(alpha.dtype, torch.float32))
    return torch.distributions.Dirichlet(wide, validate_args=False).sample().to(alpha.dtype)
