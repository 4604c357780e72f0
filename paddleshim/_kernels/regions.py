"""Operators that read an image at places of the caller's choosing: regions, and moved taps.

Each result is a reduction over a bag of pixels. With the image as a table of one row for each
pixel that is `embedding_bag`, which never holds the pixels that it gathers.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

from paddleshim._core.kernel import kernel
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._kernels.boxes import check_shape, image_of_each_box, product
from paddleshim._kernels.higher_order import any_order

#: Something for the rows, and the same for the columns.
Pair = Sequence[torch.Tensor]


def _reduce_bags(
    table: torch.Tensor,
    rows: torch.Tensor,
    sizes: torch.Tensor,
    weights: torch.Tensor | None = None,
) -> torch.Tensor:
    """The weighted sum, or with no weights the maximum, of each run of `rows`. It is 0 if empty."""

    def fused(table: torch.Tensor, weights: torch.Tensor | None) -> torch.Tensor:
        mode, starts = "max" if weights is None else "sum", sizes.cumsum(0) - sizes
        return F.embedding_bag(rows, table, starts, mode=mode, per_sample_weights=weights)

    def composite(table: torch.Tensor, weights: torch.Tensor | None) -> torch.Tensor:
        bags = torch.repeat_interleave(sizes, output_size=len(rows))
        values, zeros = table[rows], table.new_zeros(len(sizes), table.shape[1])
        if weights is not None:
            return zeros.index_add(0, bags, values * weights[:, None])
        bags = bags[:, None].expand_as(values)
        return zeros.scatter_reduce(0, bags, values, "amax", include_self=False)

    if not (len(rows) and table.numel()):
        return table[:0].sum(0).repeat(len(sizes), 1)
    wide = _precise(table).contiguous()
    weights = None if weights is None else weights.to(wide.dtype)
    return any_order(fused, composite, wide, weights).to(table.dtype)


def _bilinear(
    image: torch.Tensor, points: Pair, shares: torch.Tensor, shape: Sequence[int]
) -> tuple[torch.Tensor, torch.Tensor]:
    """The rows of the four pixels round each point, and their weights, which are 0 outside."""
    taps = []
    for along, size in zip(points, shape, strict=True):
        low = along.detach().floor()
        part, low = along - low, low.long()
        pairs = (low, 1 - part), (low + 1, part)
        taps.append([(at.clamp(0, size - 1), w * ((at >= 0) & (at < size))) for at, w in pairs])
    lines = [((image * shape[0] + y) * shape[1], weight * shares) for y, weight in taps[0]]
    rows = [line + x for line, _ in lines for x, _ in taps[1]]
    weights = [above * beside for _, above in lines for _, beside in taps[1]]
    return torch.stack(rows, -1).flatten(), torch.stack(weights, -1).flatten()


def _cells(heights: torch.Tensor, widths: torch.Tensor) -> tuple[torch.Tensor, Pair]:
    """For every cell of these rectangles, in order: its rectangle, and its row and column there."""
    sizes = heights * widths
    owner = torch.repeat_interleave(sizes)
    place = torch.arange(len(owner), device=owner.device) - (sizes.cumsum(0) - sizes)[owner]
    width = widths[owner]
    return owner, (place // width, place % width)


def _per_bin(values: torch.Tensor, bins: Sequence[int]) -> torch.Tensor:
    """From `[boxes, 2]`, as x and y, to `[2, boxes * bins]`, as rows and columns."""
    return values.flip(1).T.repeat_interleave(bins[0] * bins[1], 1)


def _bin_positions(boxes: torch.Tensor, bins: Sequence[int]) -> torch.Tensor:
    """`[2, boxes * bins]`: the row and column of each bin in its box."""
    axes = [torch.arange(count, dtype=boxes.dtype, device=boxes.device) for count in bins]
    return torch.cartesian_prod(*axes).T.repeat(1, len(boxes))


def _precise(x: torch.Tensor) -> torch.Tensor:
    """Coordinates and sums need more than half precision."""
    return x.to(torch.promote_types(x.dtype, torch.float32))


def _scaled(boxes: torch.Tensor, scale: float) -> torch.Tensor:
    """Paddle's scale is a float32, which decides the pixel that an edge falls in."""
    return _precise(boxes.detach()) * float(np.float32(scale))


def _rounded(x: torch.Tensor) -> torch.Tensor:
    """Halves go away from zero, as in C."""
    whole = x.trunc()
    return whole + (2 * (x - whole)).trunc()


def _pooled_spec(x: Any, boxes: Any, _: Any, height: int, width: int, *__: Any) -> Spec:
    check_shape("x", x, None, None, None, None)
    check_shape("boxes", boxes, None, 4)
    if min(height, width) <= 0:
        raise ValueError(f"(InvalidArgument) output_size must be positive, not {[height, width]}")
    return Spec((boxes.shape[0], x.shape[1], height, width), x.dtype)


def _pixel_table(x: torch.Tensor) -> torch.Tensor:
    return x.movedim(1, -1).flatten(0, -2)


def _as_images(pooled: torch.Tensor, shape: Sequence[int]) -> torch.Tensor:
    boxes, channels, *bins = shape
    return pooled.view(boxes, *bins, channels).movedim(-1, 1).contiguous()


@kernel(infer=_pooled_spec, lod="none")
def roi_align(
    x: torch.Tensor,
    boxes: torch.Tensor,
    boxes_num: torch.Tensor | None,
    pooled_height: int = 1,
    pooled_width: int = 1,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
) -> torch.Tensor:
    """The mean of a grid of bilinear samples in each bin of each box.

    The grid has `sampling_ratio` points a side, or if that is not positive, one for each pixel.
    """
    bins = pooled_height, pooled_width
    shape = _pooled_spec(x, boxes, boxes_num, *bins).shape
    image = image_of_each_box(boxes, boxes_num, len(x))
    boxes = _scaled(boxes, spatial_scale) - 0.5 * aligned
    sides = boxes[:, 2:] - boxes[:, :2]
    steps = (sides if aligned else sides.clamp(min=1)) / boxes.new_tensor(bins[::-1])
    starts, steps = _per_bin(boxes[:, :2], bins), _per_bin(steps, bins)
    starts = starts + _bin_positions(boxes, bins) * steps
    grids = torch.full_like(steps, sampling_ratio) if sampling_ratio > 0 else steps.ceil()
    counts = grids.long().clamp(min=0)
    owner, places = _cells(*counts)
    shares, points = (1 / grids.prod(0))[owner], []
    for start, gap, place, size in zip(starts, steps / grids, places, x.shape[2:], strict=True):
        point = start[owner] + (place.to(gap.dtype) + 0.5) * gap[owner]
        shares = shares * ((point >= -1) & (point <= size))
        points.append(point.clamp(0, size - 1))
    image = image.repeat_interleave(pooled_height * pooled_width)[owner]
    rows, weights = _bilinear(image, points, shares, x.shape[2:])
    return _as_images(_reduce_bags(_pixel_table(x), rows, 4 * counts.prod(0), weights), shape)


def _windows(
    plane: torch.Tensor, starts: torch.Tensor, ends: torch.Tensor, shape: Sequence[int]
) -> tuple[torch.Tensor, torch.Tensor]:
    """The table rows of the pixels in each bin, cut to its `plane`, and how many each bin has."""
    limits = plane.new_tensor(shape)[:, None]
    starts, ends = (edge.long().clamp(min=0).minimum(limits) for edge in (starts, ends))
    sides = (ends - starts).clamp(min=0)
    owner, (down, across) = _cells(*sides)
    corner = (plane * shape[0] + starts[0]) * shape[1] + starts[1]
    return corner[owner] + down * shape[1] + across, sides.prod(0)


def _pixels_in_bins(
    x: torch.Tensor,
    boxes: torch.Tensor,
    boxes_num: torch.Tensor | None,
    bins: tuple[int, int],
    spatial_scale: float,
) -> tuple[torch.Tensor, torch.Tensor]:
    """The `_windows` of `roi_pool`."""
    image = image_of_each_box(boxes, boxes_num, len(x))
    boxes = _rounded(_scaled(boxes, spatial_scale)).float()
    steps = (boxes[:, 2:] - boxes[:, :2] + 1).clamp(min=1) / boxes.new_tensor(bins[::-1])
    corner, steps = _per_bin(boxes[:, :2], bins), _per_bin(steps, bins)
    position = _bin_positions(boxes, bins)
    starts, ends = (position * steps).floor() + corner, ((position + 1) * steps).ceil() + corner
    image = image.repeat_interleave(bins[0] * bins[1])
    return _windows(image, starts, ends, x.shape[2:])


@kernel(infer=_pooled_spec, lod="none")
def roi_pool(
    x: torch.Tensor,
    boxes: torch.Tensor,
    boxes_num: torch.Tensor | None,
    pooled_height: int = 1,
    pooled_width: int = 1,
    spatial_scale: float = 1.0,
) -> torch.Tensor:
    """The largest pixel in each bin of each box, whose corners are rounded to pixels."""
    bins = pooled_height, pooled_width
    shape = _pooled_spec(x, boxes, boxes_num, *bins).shape
    rows, sizes = _pixels_in_bins(x, boxes, boxes_num, bins, spatial_scale)
    return _as_images(_reduce_bags(_pixel_table(x), rows, sizes), shape)


@kernel(infer=lambda *arguments: Spec(_pooled_spec(*arguments).shape, torch.int64))
def roi_argmax(
    x: torch.Tensor,
    boxes: torch.Tensor,
    boxes_num: torch.Tensor | None,
    pooled_height: int,
    pooled_width: int,
    spatial_scale: float,
) -> torch.Tensor:
    """Where in its plane each result of `roi_pool` first occurs, or -1 for an empty bin."""
    bins, table, plane = (
        (pooled_height, pooled_width),
        _pixel_table(x.detach()),
        x.shape[2:].numel(),
    )
    rows, sizes = _pixels_in_bins(x, boxes, boxes_num, bins, spatial_scale)
    owners, largest = torch.repeat_interleave(sizes), _reduce_bags(table, rows, sizes)
    places = torch.where(table[rows] == largest[owners], (rows % plane)[:, None], plane)
    found = places.new_full(largest.shape, -1).scatter_reduce(
        0, owners[:, None].expand_as(places), places, "amin", include_self=False
    )
    return _as_images(found, _pooled_spec(x, boxes, boxes_num, *bins).shape)


def _psroi_spec(
    x: Any, boxes: Any, _: Any, height: int, width: int, channels: int, *__: Any
) -> Spec:
    spec = _pooled_spec(x, boxes, None, height, width)
    check_shape("x", x, None, product(channels, height, width), None, None)
    return spec.with_shape([boxes.shape[0], channels, height, width])


@kernel(infer=_psroi_spec, lod="none")
def psroi_pool(
    x: torch.Tensor,
    boxes: torch.Tensor,
    boxes_num: torch.Tensor | None,
    pooled_height: int = 1,
    pooled_width: int = 1,
    output_channels: int = 1,
    spatial_scale: float = 1.0,
) -> torch.Tensor:
    """R-FCN's pooling: the mean over each bin of each box, of channels that are that bin's own."""
    bins, count = (pooled_height, pooled_width), pooled_height * pooled_width
    shape = _psroi_spec(x, boxes, boxes_num, *bins, output_channels).shape
    image = image_of_each_box(boxes, boxes_num, len(x))
    boxes = _rounded(_precise(boxes.detach()))
    low, high = _scaled(boxes[:, :2], spatial_scale), _scaled(boxes[:, 2:] + 1, spatial_scale)
    steps = (high - low).clamp(min=0.1) / boxes.new_tensor(bins[::-1])
    corner, steps, position = (
        _per_bin(low, bins),
        _per_bin(steps, bins),
        _bin_positions(boxes, bins),
    )
    starts, ends = (position * steps + corner).floor(), ((position + 1) * steps + corner).ceil()
    plane = (image[:, None] * count + torch.arange(count, device=x.device)).flatten()
    rows, sizes = _windows(plane, starts, ends, x.shape[2:])
    weights = (1 / sizes.to(boxes.dtype)).repeat_interleave(sizes, output_size=len(rows))
    table = _pixel_table(x.unflatten(1, (output_channels, count)))
    return _as_images(_reduce_bags(table, rows, sizes, weights), shape)


def _deformable_spec(x: Any, offset: Any, filter: Any, mask: Any, *options: Any) -> Spec:
    strides, paddings, dilations, deformable_groups, groups = options[:5]
    check_shape("weight", filter, None, None, None, None)
    outputs, inputs, *window = filter.shape
    if min(*strides, *dilations, groups, deformable_groups) <= 0:
        raise ValueError("(InvalidArgument) strides, dilations and groups must be positive")
    check_shape("x", x, None, inputs * groups, None, None)
    if outputs % groups or inputs * groups % deformable_groups:
        raise ValueError("(InvalidArgument) the channels must be divisible by the groups")
    sizes = [
        UNKNOWN if size == UNKNOWN else (size + 2 * pad - gap * (taps - 1) - 1) // stride + 1
        for size, taps, stride, pad, gap in zip(
            x.shape[2:], window, strides, paddings, dilations, strict=True
        )
    ]
    check_shape("offset", offset, x.shape[0], None, *sizes)
    return Spec((x.shape[0], outputs, *sizes), x.dtype)


@kernel(infer=_deformable_spec)
def deformable_conv(
    x: torch.Tensor,
    offset: torch.Tensor,
    filter: torch.Tensor,
    mask: torch.Tensor | None,
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0),
    dilations: Sequence[int] = (1, 1),
    deformable_groups: int = 1,
    groups: int = 1,
    im2col_step: int = 64,
) -> torch.Tensor:
    """A convolution whose taps are moved by `offset` and scaled by `mask`, at each position."""
    options = strides, paddings, dilations, deformable_groups, groups
    images, outputs, *sizes = _deformable_spec(x, offset, filter, mask, *options).shape
    channels, window = x.shape[1], filter.shape[2:]
    positions, taps = images * sizes[0] * sizes[1], window[0] * window[1]
    check_shape("offset", offset, images, 2 * deformable_groups * taps, *sizes)
    if mask is not None:
        check_shape("mask", mask, images, deformable_groups * taps, *sizes)
    # Samples are laid out as [image, row, column, tap's row, tap's column, deformable group].
    layout = 0, 4, 5, 2, 3, 1
    moves = _precise(offset).unflatten(1, (deformable_groups, *window, 2)).unbind(4)
    shares: Any = 1 if mask is None else mask.unflatten(1, (deformable_groups, *window))
    shares, points = shares if mask is None else shares.permute(layout), []
    for axis, move in enumerate(moves):
        at, tap = (torch.arange(n, device=x.device) for n in (sizes[axis], window[axis]))
        grid = at[:, None, None] * strides[axis] - paddings[axis] + tap * dilations[axis]
        points.append(move.permute(layout) + grid[(..., *[None] * (2 - axis))])
        shares = shares * ((points[-1] > -1) & (points[-1] < x.shape[2 + axis]))
    plane = torch.arange(images * deformable_groups, device=x.device)
    plane = plane.view(images, 1, 1, 1, 1, deformable_groups)
    rows, weights = _bilinear(plane, points, shares, x.shape[2:])
    table = _pixel_table(x.unflatten(1, (deformable_groups, -1)).flatten(0, 1))
    fours = torch.full((len(rows) // 4,), 4, device=x.device)
    samples = _reduce_bags(table, rows, fours, weights)
    samples = samples.view(positions, taps, groups, channels // groups).movedim(2, 0).flatten(2)
    result = samples @ filter.to(x.dtype).movedim(1, -1).flatten(1).unflatten(0, (groups, -1)).mT
    return _as_images(result.movedim(0, 1).contiguous(), (images, outputs, *sizes))
