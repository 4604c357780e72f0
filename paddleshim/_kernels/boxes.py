"""Boxes as `[x1, y1, x2, y2]`: anchors, their offsets, overlaps and pyramid levels.

Where an operator takes pixel boxes, both corners are inside, so `offset` adds 1 to each side.
As in Paddle, none of these operators has a gradient.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import torch

from paddleshim._core.errors import check_choice
from paddleshim._core.kernel import kernel
from paddleshim._core.lod import Level, Lod, lod_of, with_lod
from paddleshim._core.spec import UNKNOWN, Spec


def check_shape(name: str, x: torch.Tensor | Spec, *sizes: int | None) -> None:
    """Refuse a tensor that cannot have these sizes. None stands for any."""
    wanted = Spec(tuple(UNKNOWN if size is None else size for size in sizes), x.dtype)
    if not wanted.admits(x.shape):
        raise ValueError(
            f"(InvalidArgument) {name} must have the shape {list(wanted.shape)}, "
            f"but it has {list(x.shape)}"
        )


def product(*sizes: int) -> int:
    """The product of sizes, which is unknown if any of them is."""
    return UNKNOWN if UNKNOWN in sizes else math.prod(sizes)


def boxes_per_image(counts: torch.Tensor, boxes: int, images: int | None = None) -> list[int]:
    """`counts` as numbers, which must account for every box and image."""
    check_shape("the number of boxes in each image", counts, images)
    numbers = counts.tolist()
    if sum(numbers) != boxes or min(numbers, default=0) < 0:
        raise ValueError(f"(InvalidArgument) there are {boxes} boxes, but the counts are {numbers}")
    return numbers


def boxes_in_each_image(boxes: torch.Tensor, counts: torch.Tensor | None) -> list[int]:
    """What `counts` says, or else the LoD of the boxes. With neither, there is one image."""
    if counts is not None:
        return boxes_per_image(counts, len(boxes))
    return lod_of(boxes)[-1].lengths.tolist() if lod_of(boxes) else [len(boxes)]


def by_image(rows: torch.Tensor, counts: Sequence[int] | torch.Tensor) -> torch.Tensor:
    """New rows, with the LoD which says that each image has so many of them."""
    lengths = counts.tolist() if isinstance(counts, torch.Tensor) else counts
    return with_lod(rows, [Level.of_lengths(lengths)])


def image_of_each_box(
    boxes: torch.Tensor, counts: torch.Tensor | None, images: int | None = None
) -> torch.Tensor:
    """The index of each box's image. Without `counts` or a LoD there must be one image."""
    if counts is None and lod_of(boxes):
        counts = boxes.new_tensor(boxes_in_each_image(boxes, None), dtype=torch.int64)
    if counts is None:
        if images not in (None, 1):
            raise ValueError(f"(InvalidArgument) boxes_num is needed for a batch of {images}")
        return boxes.new_zeros(len(boxes), dtype=torch.int64)
    boxes_per_image(counts, len(boxes), images)
    return torch.repeat_interleave(counts.to(boxes.device, torch.int64), output_size=len(boxes))


def area(boxes: torch.Tensor, offset: int = 0) -> torch.Tensor:
    """The area of each box, or 0 if it is inside out."""
    width, height = (boxes[..., 2:] - boxes[..., :2]).unbind(-1)
    return torch.where((width < 0) | (height < 0), 0, (width + offset) * (height + offset))


def overlaps(a: torch.Tensor, b: torch.Tensor, offset: int = 0) -> torch.Tensor:
    """Intersection over union, `[..., M, N]`, for boxes `[..., M, 4]` and `[..., N, 4]`."""
    rows, columns = a[..., None, :].unbind(-1), b.mT.contiguous()[..., None, :].unbind(-3)
    width, height = (
        torch.minimum(rows[i + 2], columns[i + 2]).sub_(torch.maximum(rows[i], columns[i]))
        for i in (0, 1)
    )
    apart = torch.minimum(width, height) < 0
    shared = width.add_(offset).mul_(height.add_(offset))
    union = (area(a, offset)[..., None] + area(b, offset)[..., None, :]).sub_(shared)
    return shared.div_(union).masked_fill_(apart, 0)


def polygon_overlaps(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """Intersection over union, `[M, N]`, for polygons `[x1, y1, x2, y2, ...]`, convex or not.

    A polygon is the signed sum of the regions under its edges. So the area that two share is half
    the signed sum, over all pairs of their edges, of the area between the two edges.
    """

    def edges(polygons: torch.Tensor) -> tuple[torch.Tensor, ...]:
        x, y = polygons.double().unflatten(1, (-1, 2)).unbind(-1)
        run, rise = x.roll(-1, 1) - x, y.roll(-1, 1) - y
        size = (run * (2 * y + rise)).sum(1).abs() / 2
        slope = torch.where(run == 0, 0, rise / run)
        return size, x.minimum(x + run), x.maximum(x + run), run.sign(), slope, x, y

    (size_a, *of_a), (size_b, *of_b) = edges(a), edges(b)
    pairs = ((p[:, None, :, None], q[None, :, None, :]) for p, q in zip(of_a, of_b, strict=True))
    starts, ends, signs, slopes, xs, ys = pairs
    low, high = torch.maximum(*starts), torch.minimum(*ends)
    first, last = (
        ys[0] + slopes[0] * (at - xs[0]) - ys[1] - slopes[1] * (at - xs[1]) for at in (low, high)
    )
    crossing = (first**2 + last**2) / (first - last).abs()
    gaps = torch.where(first * last < 0, crossing, (first + last).abs()) * (high - low).clamp(min=0)
    shared = (gaps * signs[0] * signs[1]).sum((2, 3)).abs() / 4
    return (shared / (size_a[:, None] + size_b - shared)).nan_to_num(0, 0, 0).to(a.dtype)


def pixel_overlaps(a: torch.Tensor, b: torch.Tensor, offset: int = 1) -> torch.Tensor:
    """As `overlaps`, but boxes less than `offset` apart overlap, and areas have signs."""
    rows = a.unsqueeze(1)
    low, high = torch.maximum(rows[..., :2], b[:, :2]), torch.minimum(rows[..., 2:], b[:, 2:])
    shared = (high - low + offset).clamp(min=0).prod(-1)
    own, other = ((x[..., 2:] - x[..., :2] + offset).prod(-1) for x in (rows, b))
    return shared / (own + other - shared + 1e-10)


def clipped(boxes: torch.Tensor, extent: torch.Tensor, offset: int = 1) -> torch.Tensor:
    """The boxes, moved into images whose last axis holds a width and a height."""
    return boxes.minimum(torch.cat([extent, extent], -1) - offset).clamp(min=0)


def original_extent(im_info: torch.Tensor) -> torch.Tensor:
    """The width and height before resizing, from rows of a height, a width and the scale."""
    return (im_info[..., :2].flip(-1) / im_info[..., 2:3] + 0.5).floor()


def corners(centres: torch.Tensor, sizes: torch.Tensor, offset: int = 0) -> torch.Tensor:
    """The boxes that have these `[..., 2]` centres and sizes."""
    return torch.cat([centres - sizes / 2, centres + sizes / 2 - offset], -1)


def _centres_and_sizes(boxes: torch.Tensor, offset: int) -> tuple[torch.Tensor, torch.Tensor]:
    sizes = boxes[..., 2:] - boxes[..., :2] + offset
    return boxes[..., :2] + sizes / 2, sizes


def decode(
    anchors: torch.Tensor, deltas: torch.Tensor, offset: int, most_growth: float = math.inf
) -> torch.Tensor:
    """Move each anchor by a share of its size, and scale it by an exponential."""
    centres, sizes = _centres_and_sizes(anchors, offset)
    growth = deltas[..., 2:].clamp(max=most_growth).exp()
    return corners(deltas[..., :2] * sizes + centres, growth * sizes, offset)


def encode(anchors: torch.Tensor, boxes: torch.Tensor) -> torch.Tensor:
    """The deltas with which `decode` turns each anchor, in pixels, into its box."""
    (centres, sizes), (targets, extents) = (_centres_and_sizes(x, 1) for x in (anchors, boxes))
    return torch.cat([(targets - centres) / sizes, (extents / sizes).log()], -1)


def _box_coder_spec(
    prior_box: Any,
    prior_box_var: Any,
    target_box: Any,
    code_type: str,
    _: bool,
    axis: int,
    *__: Any,
) -> Spec:
    check_choice("code_type", code_type, ("encode_center_size", "decode_center_size"))
    check_choice("axis", axis, (0, 1))
    check_shape("prior_box", prior_box, None, 4)
    count = prior_box.shape[0]
    if prior_box_var is not None:
        check_shape("prior_box_var", prior_box_var, count, 4)
    if code_type == "encode_center_size":
        check_shape("target_box", target_box, None, 4)
        return Spec((target_box.shape[0], count, 4), target_box.dtype)
    check_shape("target_box", target_box, *((count, None) if axis else (None, count)), 4)
    return Spec(tuple(target_box.shape), target_box.dtype)


def _box_coder_lod(
    priors: Any, _: Any, targets: Any, code_type: str, __: bool, axis: int, *___: Any
) -> Lod:
    return lod_of(priors if code_type == "decode_center_size" and axis == 1 else targets)


@kernel(infer=_box_coder_spec, lod=_box_coder_lod)
def box_coder(
    prior_box: torch.Tensor,
    prior_box_var: torch.Tensor | None,
    target_box: torch.Tensor,
    code_type: str = "encode_center_size",
    box_normalized: bool = True,
    axis: int = 0,
    variance: Sequence[float] = (),
) -> torch.Tensor:
    """Each target as offsets from each prior box, or the boxes that such offsets stand for.

    In decoding, the prior boxes are shared along `axis` of the targets.
    """
    _box_coder_spec(prior_box, prior_box_var, target_box, code_type, box_normalized, axis)
    priors, targets, offset = prior_box.detach(), target_box.detach(), int(not box_normalized)
    if prior_box_var is None:
        spread = targets.new_tensor([list(variance) or [1] * 4])
    else:
        spread = prior_box_var.detach()
    if code_type == "decode_center_size":
        return decode(priors.unsqueeze(axis), spread.unsqueeze(axis) * targets, offset)
    centres, sizes = _centres_and_sizes(priors, offset)
    low, high = targets[:, None].split(2, -1)
    moves, growth = ((low + high) / 2 - centres) / sizes, (high - low + offset) / sizes
    return torch.cat([moves, growth.abs().log()], -1) / spread


def _prior_sizes(
    min_sizes: Sequence[float],
    max_sizes: Sequence[float],
    aspect_ratios: Sequence[float],
    flip: bool,
    squares_first: bool,
) -> list[tuple[float, float]]:
    """The width and height of each of the boxes at one position."""
    if max_sizes and len(max_sizes) != len(min_sizes):
        raise ValueError("(InvalidArgument) there must be one of max_sizes for each of min_sizes")
    if any(large <= small for small, large in zip(min_sizes, max_sizes, strict=False)):
        raise ValueError("(InvalidArgument) each of max_sizes must be above its min_size")
    ratios = [1.0]
    for ratio in aspect_ratios:
        if all(abs(ratio - seen) >= 1e-6 for seen in ratios):
            ratios += [ratio, 1 / ratio] if flip else [ratio]
    sizes = []
    for index, small in enumerate(min_sizes):
        group = [(small * math.sqrt(ratio), small / math.sqrt(ratio)) for ratio in ratios]
        if max_sizes:
            side = math.sqrt(small * max_sizes[index])
            group.insert(1 if squares_first else len(group), (side, side))
        sizes += group
    return sizes


def cell_positions(x: torch.Tensor, height: int, width: int) -> torch.Tensor:
    """`[height, width, 2]`: the column and row of each cell, in the dtype of `x`."""
    columns, rows = (torch.arange(n, dtype=x.dtype, device=x.device) for n in (width, height))
    return torch.stack(torch.meshgrid(columns, rows, indexing="xy"), -1)


@kernel
def prior_box(
    input: torch.Tensor,
    image: torch.Tensor,
    min_sizes: Sequence[float],
    max_sizes: Sequence[float] = (),
    aspect_ratios: Sequence[float] = (),
    variances: Sequence[float] = (),
    flip: bool = True,
    clip: bool = True,
    step_w: float = 0.0,
    step_h: float = 0.0,
    offset: float = 0.5,
    min_max_aspect_ratios_order: bool = False,
) -> tuple[torch.Tensor, torch.Tensor]:
    """SSD's anchors for each cell of `input`, as shares of `image`, and `variances` for each."""
    for name, x in (("input", input), ("image", image)):
        check_shape(name, x, None, None, None, None)
    if len(variances) != 4:
        raise ValueError(f"(InvalidArgument) there must be 4 variances, not {list(variances)}")
    like = input if input.is_floating_point() else input.new_empty(0, dtype=torch.float32)
    (rows, columns), (height, width) = input.shape[2:], image.shape[2:]
    if not (step_w and step_h):
        step_w, step_h = width / max(columns, 1), height / max(rows, 1)
    centres = (cell_positions(like, rows, columns) + offset) * like.new_tensor([step_w, step_h])
    sizes = _prior_sizes(min_sizes, max_sizes, aspect_ratios, flip, min_max_aspect_ratios_order)
    boxes = corners(centres[:, :, None], like.new_tensor(sizes))
    boxes = boxes / like.new_tensor([width, height] * 2)
    return boxes.clamp(0, 1) if clip else boxes, like.new_tensor(variances).expand_as(boxes).clone()
