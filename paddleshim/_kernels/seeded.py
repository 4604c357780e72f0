"""Random operators that take their seed as a tensor, and give the seed for their next run."""

from __future__ import annotations

from typing import Any

import torch

from paddleshim._core.arguments import Int
from paddleshim._core.kernel import kernel
from paddleshim._core.spec import Spec

_SEED = Spec((1,), torch.int64)


def _generator(seed: torch.Tensor, startup_seed: int) -> torch.Generator:
    """The tensor is empty until the first run has filled it."""
    return torch.Generator().manual_seed(int(seed.flatten()[0]) if seed.numel() else startup_seed)


def _below(limit: int, shape: Any, generator: torch.Generator, like: torch.Tensor) -> torch.Tensor:
    return torch.randint(limit, shape, generator=generator, device="cpu").to(like.device)


@kernel(infer=lambda count, *_: (_SEED.with_shape([count]), _SEED))
def seeded_permutation(
    count: Int, seed: torch.Tensor, startup_seed: int
) -> tuple[torch.Tensor, torch.Tensor]:
    """The numbers below `count`, shuffled."""
    generator = _generator(seed, startup_seed)
    order = torch.randperm(count, generator=generator, device="cpu")
    return order.to(seed.device), _below(2**31, [1], generator, seed)


@kernel(infer=lambda x, seed, shape, _: (x.with_shape([*x.shape[: -len(shape)], *shape]), _SEED))
def seeded_crop(
    x: torch.Tensor, seed: torch.Tensor, shape: list[int], startup_seed: int
) -> tuple[torch.Tensor, torch.Tensor]:
    """A window of `shape` over the last axes, at its own random place in each sample."""
    generator, batch = _generator(seed, startup_seed), x.shape[: -len(shape)]
    for axis, size in enumerate(shape, len(batch)):
        if size > x.shape[axis]:
            raise ValueError(f"(InvalidArgument) cannot crop {shape} from {list(x.shape)}")
        starts = _below(x.shape[axis] - size + 1, [*batch, *[1] * len(shape)], generator, x)
        steps = torch.arange(size, device=x.device).view(-1, *[1] * (x.ndim - 1 - axis))
        x = x.take_along_dim(starts + steps, axis)
    return x, _below(2**31, [1], generator, seed)
