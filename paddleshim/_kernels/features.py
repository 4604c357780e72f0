"""Comparing and marking feature maps."""

from __future__ import annotations

import itertools

import torch
import torch.nn.functional as F

from paddleshim._core.kernel import kernel
from paddleshim._core.lod import beside, sequences_of
from paddleshim._core.spec import Spec

#: The longest wavelength of a position encoding, over 2 pi.
_SLOWEST = 10000.0


def _same(x: Spec, *_: object) -> Spec:
    return x.bare()


@kernel(infer=_same)
def greedy_focus(x: torch.Tensor, axis: int, indexes: list[int]) -> torch.Tensor:
    """Ones at the largest elements of each chosen slice that share no row or column.

    The marks of all the slices are repeated along `axis`.
    """
    if x.ndim != 4 or axis not in (1, 2, 3) or not indexes:
        raise ValueError("(InvalidArgument) expected a 4-D input, an axis from 1 to 3, and indexes")
    left = x.detach().movedim(axis, 1)[:, indexes].double()
    rows, columns = (torch.arange(size, device=x.device) for size in left.shape[2:])
    marks = torch.zeros_like(left, dtype=torch.bool)
    for _ in range(min(left.shape[2:])):
        best = left.flatten(2).argmax(2)[..., None, None]
        in_row, in_column = rows[:, None] == best // len(columns), columns == best % len(columns)
        marks |= in_row & in_column
        left = left.masked_fill(in_row | in_column, -torch.inf)
    return marks.any(1).unsqueeze(axis).expand_as(x).to(x.dtype)


@kernel(infer=_same)
def position_encoded(x: torch.Tensor, alpha: float, beta: float) -> torch.Tensor:
    """`alpha * x`, plus `beta` times the sines and then the cosines of each step's position.

    `x` is `[batch, time, features]`, or a matrix of sequences.
    """
    if x.ndim not in (2, 3) or x.shape[-1] % 2:
        raise ValueError(
            f"(InvalidArgument) expected an even number of features, not {list(x.shape)}"
        )
    if x.ndim == 2:
        steps = beside(x, sequences_of(x, level=0).positions).double()
    else:
        steps = torch.arange(x.shape[1], dtype=torch.float64, device=x.device)
    half = torch.arange(x.shape[-1] // 2, dtype=torch.float64, device=x.device)
    angles = steps[:, None] / (_SLOWEST ** (half / (len(half) - 1)) if len(half) > 1 else _SLOWEST)
    return alpha * x + (beta * torch.cat([angles.sin(), angles.cos()], 1)).to(x.dtype)


@kernel
def correlation(
    input1: torch.Tensor,
    input2: torch.Tensor,
    pad_size: int,
    kernel_size: int,
    max_displacement: int,
    stride1: int,
    stride2: int,
) -> torch.Tensor:
    """FlowNet's cost volume: a channel for each displacement, of the patches' mean products."""
    radius, reach = (kernel_size - 1) // 2, max_displacement // stride2 * stride2
    first, second = (F.pad(x, [pad_size + radius] * 4) for x in (input1, input2))
    height, width = (size - 2 * (max_displacement + radius) for size in first.shape[2:])

    def window(x: torch.Tensor, down: int, right: int) -> torch.Tensor:
        top, left = max_displacement + down, max_displacement + right
        return x[:, :, top : top + height, left : left + width]

    moves = itertools.product(range(-reach, reach + 1, stride2), repeat=2)
    products = [(window(first, 0, 0) * window(second, *move)).mean(1) for move in moves]
    return F.avg_pool2d(torch.stack(products, 1), 2 * radius + 1, stride1)
