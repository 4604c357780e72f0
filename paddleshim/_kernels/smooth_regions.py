"""Pooling over regions of the surface that interpolates an image bilinearly."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from paddleshim._core.kernel import kernel
from paddleshim._core.lod import grouped_like
from paddleshim._core.spec import Spec
from paddleshim._kernels.boxes import cell_positions, check_shape, image_of_each_box
from paddleshim._kernels.fake_quantization import round_half_away

#: A point that is this near an edge is on it.
_NEAR = 1e-4


def _steps(count: int, like: torch.Tensor) -> torch.Tensor:
    return torch.arange(count, dtype=like.dtype, device=like.device)


def _mean_weights(start: torch.Tensor, end: torch.Tensor, bins: int, size: int) -> torch.Tensor:
    """`[boxes, bins, size]`: each pixel's share in the mean of the interpolant over each bin."""
    width = ((end - start).clamp(min=0) / bins)[:, None]
    edges = start[:, None] + width * _steps(bins + 1, start)
    past = (edges[..., None] - _steps(size, start)).clamp(-1, 1)
    integrals = past - past * past.abs() / 2  # of the hat function around each pixel
    return integrals.diff(dim=1) / torch.where(width > 0, width, 1)[..., None]


def _precise_spec(x: Any, boxes: Any, _: Any, height: int, width: int, *__: Any) -> Spec:
    check_shape("x", x, None, None, None, None)
    check_shape("rois", boxes, None, 4)
    return Spec((boxes.shape[0], x.shape[1], height, width), x.dtype)


@kernel(infer=_precise_spec, lod="none")
def legacy_prroi_pool(
    x: torch.Tensor,
    boxes: torch.Tensor,
    boxes_num: torch.Tensor | None,
    pooled_height: int,
    pooled_width: int,
    spatial_scale: float,
) -> torch.Tensor:
    """Precise pooling: the exact mean over each bin of the image, bilinearly interpolated."""
    _precise_spec(x, boxes, boxes_num, pooled_height, pooled_width)
    counts = image_of_each_box(boxes, boxes_num, len(x)).bincount(minlength=len(x)).tolist()
    x1, y1, x2, y2 = (boxes * spatial_scale).to(x.dtype).unbind(1)
    rows = _mean_weights(y1, y2, pooled_height, x.shape[2]).split(counts)
    columns = _mean_weights(x1, x2, pooled_width, x.shape[3]).split(counts)
    images = zip(rows, x, columns, strict=True)
    return torch.cat([torch.einsum("nph,chw,nqw->ncpq", *image) for image in images])


def _taps(places: torch.Tensor, size: int) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """The two pixels around each sample and their weights, along the last axis, and the count."""
    inside = (places >= -0.5) & (places <= size - 0.5)
    places = places.clamp(0, size - 1)
    low, high = places.detach().floor(), places.detach().ceil()
    weights = torch.cat([(1 - places + low) * inside, (places - low) * inside], -1)
    return torch.cat([low, high], -1).long(), weights, inside.sum(-1)


def _deformable_spec(x: Spec, boxes: Spec, *others: Any) -> tuple[Spec, Spec]:
    channels, _, height, width = others[3:7]
    return (x.with_shape((boxes.shape[0], channels, height, width)),) * 2


@kernel(infer=_deformable_spec, lod="none")
def legacy_deformable_psroi_pooling(
    input: torch.Tensor,
    boxes: torch.Tensor,
    trans: torch.Tensor,
    no_trans: bool,
    spatial_scale: float,
    output_dim: int,
    group_size: Sequence[int],
    pooled_height: int,
    pooled_width: int,
    part_size: Sequence[int],
    sample_per_part: int,
    trans_std: float,
) -> tuple[torch.Tensor, torch.Tensor]:
    """How many samples of each bin are inside the image, and their mean. `trans` moves the bins.

    Each group of bins has channels of its own, as in `psroi_pool`.
    """
    image, (height, width) = image_of_each_box(boxes, None, len(input)), input.shape[2:]
    corners = round_half_away(boxes.detach()).to(input.dtype)[..., None, None, None]
    start = corners[:, :2] * spatial_scale - 0.5
    size = ((corners[:, 2:] + 1) * spatial_scale - 0.5 - start).clamp(min=0.1)
    channel, row, column = (
        torch.arange(count, device=input.device).view(-1, *[1] * (2 - axis))
        for axis, count in enumerate((output_dim, pooled_height, pooled_width))
    )
    if not no_trans:
        kind = channel // (output_dim // (trans.shape[1] // 2))
        parts = row * part_size[0] // pooled_height, column * part_size[1] // pooled_width
        moves = trans.unflatten(1, (-1, 2)).transpose(1, 2)[:, :, kind, parts[0], parts[1]]
        start = start + moves * trans_std * size
    within = _steps(sample_per_part, input) / sample_per_part

    def taps(axis: int, bin: torch.Tensor, bins: int, pixels: int) -> tuple[torch.Tensor, ...]:
        step = size[:, axis, ..., None] / bins
        return _taps(start[:, axis, ..., None] + step * (bin[..., None] + within), pixels)

    xs, across, columns = taps(0, column, pooled_width, width)
    ys, down, rows = taps(1, row, pooled_height, height)
    group = row * group_size[0] // pooled_height, column * group_size[1] // pooled_width
    plane = ((channel * group_size[0] + group[0]) * group_size[1] + group[1])[..., None, None]
    pixels = input[image.view(-1, 1, 1, 1, 1, 1), plane, ys[..., None], xs[..., None, :]]
    total = (pixels * down[..., None] * across[..., None, :]).sum((-1, -2))
    count = (rows * columns).expand_as(total).to(total.dtype)
    return count, total / count.clamp(min=1)


def _homographies(corners: torch.Tensor, height: int, width: int) -> torch.Tensor:
    """`[boxes, 3, 3]`: from a rectangle of this height and of each box's shape, to the box."""
    a, b, c, d = corners.unbind(1)
    top, right, bottom, left = (corners - corners.roll(-1, 1)).norm(dim=-1).unbind(1)
    rows = max(height, 2) - 1
    columns = (
        round_half_away((top + bottom) * rows / (right + left)).clamp(max=width - 1).clamp(min=1)
    )

    def cross(u: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
        return u[:, :1] * v[:, 1:] - u[:, 1:] * v[:, :1]

    skew, scale = a - b + c - d, cross(b - c, d - c) + 1e-5
    g, h = cross(skew, d - c) / scale, cross(b - c, skew) / scale
    across = torch.cat([b - a + g * b, g], 1) / columns[:, None]
    down = torch.cat([d - a + h * d, h], 1) / rows
    return torch.stack([across, down, torch.nn.functional.pad(a, (0, 1), value=1)], -1)


def _is_within(points: torch.Tensor, corners: torch.Tensor) -> torch.Tensor:
    """Whether `[boxes, points, 2]` are inside their polygons, or within `_NEAR` of an edge."""
    x, y = points[:, :, None].unbind(-1)
    (x0, y0), (x1, y1) = (ends[:, None].unbind(-1) for ends in (corners, corners.roll(-1, 1)))
    is_level, low, high = (y0 - y1).abs() < _NEAR, y0.minimum(y1), y0.maximum(y1)
    ahead = (y - y0) * (x1 - x0) / (y1 - y0) + x0 - x
    beside = (y > low - _NEAR) & (y < high + _NEAR)
    between = (x > x0.minimum(x1) - _NEAR) & (x < x0.maximum(x1) + _NEAR)
    touches = beside & torch.where(is_level, between, ahead.abs() < _NEAR)
    crosses = ~is_level & beside & (y >= low + _NEAR) & (ahead > _NEAR)
    return touches.any(-1) | (crosses.sum(-1) % 2 == 1)


def _perspective_spec(x: Any, boxes: Any, _: Any, height: int, width: int) -> tuple[Spec, ...]:
    check_shape("x", x, None, None, None, None)
    check_shape("rois", boxes, None, 8)
    count = boxes.shape[0]
    mask = Spec((count, 1, height, width), torch.int32)
    return Spec((count, x.shape[1], height, width), x.dtype), mask, Spec((count, 9), x.dtype)


@kernel(infer=_perspective_spec, lod="itself")
def legacy_roi_perspective_transform(
    x: torch.Tensor,
    boxes: torch.Tensor,
    spatial_scale: float,
    transformed_height: int,
    transformed_width: int,
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Each quadrilateral, straightened; 1 where that has pixels of it; and the map back to it."""
    size = transformed_height, transformed_width
    _perspective_spec(x, boxes, None, *size)
    corners = boxes.detach().to(x.dtype).unflatten(1, (4, 2)) * spatial_scale
    matrices = _homographies(corners, *size)
    cells = torch.nn.functional.pad(cell_positions(x, *size).flatten(0, 1), (0, 1), value=1)
    points = cells @ matrices.mT
    points, extent = points[..., :2] / points[..., 2:], x.new_tensor([x.shape[3], x.shape[2]])
    mask = _is_within(points, corners) & (
        (points > _NEAR - 0.5) & (points < extent - 0.5 - _NEAR)
    ).all(-1)
    points = torch.where(mask[..., None], points, 0)
    (xs, across, _), (ys, down, _) = (
        _taps(points[..., at, None], x.shape[3 - at]) for at in (0, 1)
    )
    image = image_of_each_box(boxes, None, len(x)).view(-1, 1, 1, 1)
    weights = (down[..., None] * across[..., None, :] * mask[..., None, None])[..., None]
    y = (x[image, :, ys[..., None], xs[..., None, :]] * weights).sum((2, 3)).mT
    y = grouped_like(y.unflatten(2, size), boxes)
    return y, mask[:, None].unflatten(2, size).int(), matrices.flatten(1)
