"""Resizing images, and sampling them at arbitrary points."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F

from paddleshim._core.arguments import Ints, Tree, leaves
from paddleshim._core.kernel import kernel
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._core.versions import release
from paddleshim._kernels.higher_order import any_order, just_runs
from paddleshim._kernels.kinks import clipped, differentiated
from paddleshim._kernels.windows import along, channels_first, in_format, spec_in_format, split_spec

#: The pixels that a point takes its value from, each with its weight.
Taps = list[tuple[torch.Tensor, Any]]

_CUBIC = -0.75  # the free parameter of Keys' kernel


def _linear_taps(points: torch.Tensor) -> Taps:
    left = points.detach().floor()
    return [(left, 1 - (points - left)), (left + 1, points - left)]


def _cubic_taps(points: torch.Tensor) -> Taps:
    left, taps = points.floor(), []
    for offset in range(-1, 3):
        t = (points - left - offset).abs()
        if offset in (0, 1):
            weight = ((_CUBIC + 2) * t - (_CUBIC + 3)) * t * t + 1
        else:
            weight = _CUBIC * (((t - 5) * t + 8) * t - 4)
        taps.append((left + offset, weight))
    return taps


def _resize_axis(
    x: torch.Tensor, axis: int, size: int, step: float, method: str, centred: bool, rounded: bool
) -> torch.Tensor:
    """Take `size` samples `step` pixels apart, from the first pixel's centre or from its edge."""
    last = x.shape[axis] - 1
    dtype = torch.float64 if x.dtype is torch.float64 and method != "nearest" else torch.float32
    points = torch.arange(size, dtype=dtype, device=x.device)
    if method == "nearest":
        return x.index_select(axis, (points * step + 0.5 * rounded).long().clamp(max=last))
    points = (points + 0.5) * step - 0.5 if centred else points * step
    taps = _cubic_taps(points) if method == "bicubic" else _linear_taps(points.clamp(0, last))
    first, *others = (
        x.index_select(axis, pixels.long().clamp(0, last)) * along(weights, axis, x.ndim)
        for pixels, weights in taps
    )
    return sum(others, first)


def _factors(scale: Any, count: int) -> list[float]:
    """A factor for each axis, from numbers or tensors."""
    items = scale if isinstance(scale, (list, tuple)) else [scale]
    factors = [
        float(number)
        for item in items
        for number in (item.flatten().tolist() if isinstance(item, torch.Tensor) else [item])
    ]
    if len(factors) not in (1, count) or min(factors) <= 0:
        raise ValueError(f"scale_factor must be 1 or {count} positive numbers, not {factors}")
    return factors if len(factors) == count else factors * count


def _scaled(sizes: Sequence[int], factors: Sequence[float]) -> list[int]:
    return [
        n if n == UNKNOWN else n * int(f) if f.is_integer() else int(n * f)
        for n, f in zip(sizes, factors, strict=True)
    ]


def _is_ratio(factor: float, old: int, new: int) -> bool:
    """Whether `factor` is `new / old`. An exported model cannot depend on a ratio of open sizes."""
    if factor.is_integer():
        return new == old * int(factor)
    return isinstance(old, int) and factor == new / old


def _interpolate(
    x: torch.Tensor,
    size: Ints,
    scale: Tree,
    data_format: str,
    interp_method: str,
    align_corners: bool,
    align_mode: int,
    recompute_scale: bool = False,
    antialias: bool = False,
) -> torch.Tensor:
    """Resize to `size`, or by `scale`. With both, `scale` only sets the distance between samples.

    `align_mode` 1 measures from the first pixel's centre.
    """
    x, method = channels_first(x, data_format), interp_method
    old = list(x.shape[2:])
    factors = None if size and scale is None else _factors(scale, len(old))
    size = size or _scaled(old, factors or ())
    if min(size) <= 0:
        raise ValueError(f"(InvalidArgument) every size must be positive, but they are {size}")
    if size == old:
        return in_format(x.clone(), data_format)
    if not x.numel():
        return in_format(x.sum() + x.new_zeros(*x.shape[:2], *size), data_format)
    if recompute_scale or all(map(_is_ratio, factors or (), old, size)):
        factors = None
    if antialias:
        y = F.interpolate(
            x, None if factors else size, factors, method, align_corners, antialias=True
        )
        return in_format(y, data_format)

    centred = not align_corners and (align_mode == 0 or method == "bicubic")
    # Paddle's step is 0 where an image shrinks to one pixel.
    to_first = len(old) == 2 or not release.resizes_to_middle
    collapses = [m == 1 and (align_corners or to_first) for m in size]
    like_torch = not align_corners if method == "nearest" else align_corners or centred
    if like_torch and x.is_floating_point() and not factors and not any(collapses):
        corners = None if method == "nearest" else align_corners
        return in_format(F.interpolate(x, size, None, method, corners), data_format)
    y = x
    for index, (n, m) in enumerate(zip(old, size, strict=True)):
        step = 1 / factors[index] if factors else n / m
        step = 0 if collapses[index] else (n - 1) / (m - 1) if align_corners else step
        y = _resize_axis(y, index + 2, m, step, method, centred, align_corners)
    return in_format(y.to(x.dtype), data_format)


def _interpolate_spec(x: Spec, size: Any, scale: Any, data_format: str, *_: Any) -> Spec:
    channels, old = split_spec(x, data_format)
    if not size and any(leaves(scale, Spec)):
        size = [None] * len(old)
    size = size or _scaled(old, _factors(scale, len(old)))
    return spec_in_format(x, channels, size, data_format)


_resizing = partial(kernel, infer=_interpolate_spec, amp="always_black", shards="batch")
#: The kernel for each `interp_method`.
INTERPOLATE = {
    method: _resizing(name=f"{method}_interp")(_interpolate)
    for method in ("nearest", "linear", "bilinear", "trilinear", "bicubic")
}


def _pixel_coordinates(
    points: torch.Tensor, size: int, padding_mode: str, align_corners: bool
) -> torch.Tensor:
    """From [-1, 1] to pixels, with the points outside the image reflected if that is asked for."""
    low, span = (0.0, size - 1) if align_corners else (-0.5, size)
    points = (points + 1) * (span / 2)
    if padding_mode == "reflection" and span:
        points = points.remainder(2 * span)
        points = torch.where(points > span, 2 * span - points, points)
    return points + low


def _moves_along_edge(
    x: torch.Tensor, grid: torch.Tensor, padding_mode: str, align_corners: bool
) -> bool:
    """Whether a point that needs a gradient may lie exactly on an outermost pixel.

    Paddle's CPU kernel gives such a point a gradient. Its GPU kernel and torch's give none.
    """
    if padding_mode == "zeros" or not (grid.is_cpu and differentiated(grid)):
        return False
    if not just_runs(grid):
        return True
    for size, points in zip(x.shape[2:], reversed(grid.detach().unbind(-1)), strict=True):
        pixels = _pixel_coordinates(points, size, padding_mode, align_corners)
        if ((pixels == 0) | (pixels == size - 1)).any():
            return True
    return False


def _sample(
    x: torch.Tensor, grid: torch.Tensor, mode: str, padding_mode: str, align_corners: bool
) -> torch.Tensor:
    """`grid_sample` from gathers and arithmetic."""
    sizes, taps = x.shape[2:], []
    for size, points in zip(sizes, reversed(grid.flatten(1, -2).unbind(-1)), strict=True):
        points = _pixel_coordinates(points, size, padding_mode, align_corners)
        points = points if padding_mode == "zeros" else clipped(points, 0, size - 1)
        taps.append([(points.detach().round(), 1)] if mode == "nearest" else _linear_taps(points))
    total: Any = 0
    for corner in itertools.product(*taps):
        index: Any = 0
        share: Any = 1
        for size, (pixels, weights) in zip(sizes, corner, strict=True):
            index = index * size + pixels.long().clamp(0, size - 1)
            share = share * weights * ((pixels >= 0) & (pixels < size))
        values = x.flatten(2).gather(2, index[:, None].expand(-1, x.shape[1], -1))
        total = total + values * share[:, None]
    return total.unflatten(2, grid.shape[1:-1])


@kernel
def grid_sample(
    x: torch.Tensor, grid: torch.Tensor, mode: str, padding_mode: str, align_corners: bool
) -> torch.Tensor:
    """The values of `x` at the points of `grid`, whose coordinates start with the width's."""
    if mode == "bilinear" and _moves_along_edge(x, grid, padding_mode, align_corners):
        return _sample(x, grid, mode, padding_mode, align_corners)
    return any_order(
        lambda x, grid: F.grid_sample(x, grid, mode, padding_mode, align_corners),
        lambda x, grid: _sample(x, grid, mode, padding_mode, align_corners),
        *(x, grid),
    )


def _affine_grid_spec(input: Spec, output_shape: list[int | None], align_corners: bool) -> Spec:
    return input.with_shape([input.shape[0], *output_shape[2:], len(output_shape) - 2])


@kernel(infer=_affine_grid_spec)
def affine_grid(input: torch.Tensor, output_shape: Ints, align_corners: bool) -> torch.Tensor:
    """Each pixel's coordinates in [-1, 1], mapped by each of a batch of affine matrices."""
    dims = len(output_shape) - 2
    if dims not in (2, 3) or input.shape[1:] != (dims, dims + 1):
        raise ValueError(
            "(InvalidArgument) theta must be [N, 2, 3] for an out_shape of 4 sizes or [N, 3, 4] "
            f"for one of 5, but they are {list(input.shape)} and {output_shape}"
        )
    axes = []
    for size in output_shape[2:]:
        reach = 1 if align_corners and size > 1 else 1 - 1 / max(size, 1)
        axes.append(torch.linspace(-reach, reach, size, dtype=input.dtype, device=input.device))
    coordinates = torch.meshgrid(*axes, indexing="ij")[::-1]
    points = torch.stack([*coordinates, torch.ones_like(coordinates[0])], -1)
    return (points.flatten(0, -2) @ input.mT).unflatten(1, output_shape[2:])
