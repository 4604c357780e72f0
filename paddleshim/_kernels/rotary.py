"""Rotary position embedding."""

from __future__ import annotations

import torch

from paddleshim._core.kernel import kernel
from paddleshim._core.tensor import describe


def _angles(positions: torch.Tensor, size: int, base: float, adjacent: bool) -> torch.Tensor:
    steps = torch.arange(0, size, 2, dtype=positions.dtype, device=positions.device)
    angles = positions.unsqueeze(-1) * base ** (-steps / size)
    return angles.repeat_interleave(2, -1) if adjacent else torch.cat([angles, angles], -1)


def _rows(table: torch.Tensor, positions: torch.Tensor | None, x: torch.Tensor) -> torch.Tensor:
    """`[batch or 1, length, size]`, from a table of sines or cosines."""
    length, size = x.shape[1], x.shape[3]
    rows = table.unsqueeze(0) if table.ndim == 2 else table.squeeze(2) if table.ndim == 4 else None
    if rows is not None and rows.ndim == 3 and rows.shape[2] == size:
        if positions is None and rows.shape[1] >= length:
            return rows[:, :length]
        if positions is not None and len(rows) == 1:
            return torch.nn.functional.embedding(positions, rows[0])
    raise ValueError(
        f"(InvalidArgument) sin and cos must be [{length}, {size}] or [1, {length}, 1, {size}], "
        f"but one is {describe(table)}"
    )


@kernel(infer=lambda x, *_: x.bare())
def rotary_position_embedding(
    x: torch.Tensor,
    sin: torch.Tensor | None,
    cos: torch.Tensor | None,
    position_ids: torch.Tensor | None,
    adjacent: bool,
    time_major: bool,
    base: float,
) -> torch.Tensor:
    """Turn pairs of the last axis, which are `adjacent` or half of the axis apart."""
    if x.ndim != 4 or x.shape[3] % 2:
        raise ValueError(
            f"(InvalidArgument) expected four axes, the last of even size, but got {describe(x)}"
        )
    wide = x.to(torch.promote_types(x.dtype, torch.float32))
    wide = wide.transpose(0, 1) if time_major else wide
    if position_ids is not None and position_ids.shape != wide.shape[:2]:
        raise ValueError(
            f"(InvalidArgument) position_ids must have the shape {list(wide.shape[:2])}, "
            f"but it has {list(position_ids.shape)}"
        )
    if sin is None or cos is None:
        steps = torch.arange(wide.shape[1], device=x.device).unsqueeze(0)
        positions = (steps if position_ids is None else position_ids).to(wide.dtype)
        angles = _angles(positions, x.shape[3], base, adjacent)
        sin, cos = angles.sin(), angles.cos()
    else:
        sin, cos = (_rows(table, position_ids, wide) for table in (sin, cos))
    if adjacent:
        turned = torch.stack([-wide[..., 1::2], wide[..., ::2]], -1).flatten(-2)
    else:
        first, second = wide.chunk(2, -1)
        turned = torch.cat([-second, first], -1)
    y = (wide * cos.unsqueeze(2) + turned * sin.unsqueeze(2)).to(x.dtype)
    return y.transpose(0, 1).contiguous() if time_major else y
