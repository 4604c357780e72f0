"""The operators on boxes and label maps that only `paddle.fluid` offers."""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch

from paddleshim._core.kernel import kernel
from paddleshim._core.spec import Spec
from paddleshim._kernels.boxes import (
    cell_positions,
    check_shape,
    clipped,
    corners,
    decode,
    image_of_each_box,
    original_extent,
    pixel_overlaps,
    product,
)


@kernel(infer=lambda x, y, _: x.with_shape((x.shape[0], y.shape[0])))
def iou_similarity(x: torch.Tensor, y: torch.Tensor, box_normalized: bool) -> torch.Tensor:
    """The intersection over union of each box of `x` with each of `y`."""
    check_shape("x", x, None, 4)
    check_shape("y", y, None, 4)
    return pixel_overlaps(x.detach(), y.detach(), int(not box_normalized))


def _nearest(number: float) -> int:
    return math.floor(number + 0.5)


@kernel
def anchor_generator(
    x: torch.Tensor,
    sizes: Sequence[float],
    ratios: Sequence[float],
    variance: Sequence[float],
    stride: Sequence[float],
    offset: float,
) -> tuple[torch.Tensor, torch.Tensor]:
    """Faster R-CNN's anchors, `[height, width, ratios * sizes, 4]`, and their variances."""
    check_shape("input", x, None, None, None, None)
    shapes = []
    for ratio in ratios:
        width = _nearest(math.sqrt(stride[0] * stride[1] / ratio))
        height = _nearest(width * ratio)
        shapes += [[size * width / stride[0], size * height / stride[1]] for size in sizes]
    step = x.new_tensor(stride)
    centres = cell_positions(x, *x.shape[2:]) * step + offset * (step - 1)
    anchors = corners(centres.unsqueeze(2), x.new_tensor(shapes) - 1)
    return anchors, x.new_tensor(variance).expand_as(anchors).clone()


@kernel(lod="none")
def density_prior_box(
    input: torch.Tensor,
    image: torch.Tensor,
    variances: Sequence[float],
    clip: bool,
    flatten_to_2d: bool,
    step_w: float,
    step_h: float,
    offset: float,
    fixed_sizes: Sequence[float],
    fixed_ratios: Sequence[float],
    densities: Sequence[int],
) -> tuple[torch.Tensor, torch.Tensor]:
    """As `prior_box`, with each size at `density ** 2` places in a cell."""
    for name, x in (("input", input), ("image", image)):
        check_shape(name, x, None, None, None, None)
    if len(variances) != 4 or len(fixed_sizes) != len(densities) or min(densities, default=1) < 1:
        raise ValueError("(InvalidArgument) there must be 4 variances, and a density for each size")
    (rows, columns), (height, width) = input.shape[2:], image.shape[2:]
    if not (step_w and step_h):
        step_w, step_h = width / max(columns, 1), height / max(rows, 1)
    step, shapes = int((step_w + step_h) / 2), []
    for size, density in zip(fixed_sizes, densities, strict=True):
        shifts = [(at + 0.5) * (step // density) - step / 2 for at in range(density)]
        for root in map(math.sqrt, fixed_ratios):
            shapes += [[dx, dy, size * root, size / root] for dy in shifts for dx in shifts]
    moves, sizes = input.new_tensor(shapes).reshape(-1, 4).split(2, 1)
    centres = (cell_positions(input, rows, columns) + offset) * input.new_tensor([step_w, step_h])
    boxes = corners(centres[:, :, None] + moves, sizes) / input.new_tensor([width, height] * 2)
    boxes = torch.cat([boxes[..., :2].clamp(min=0), boxes[..., 2:].clamp(max=1)], -1)
    boxes = boxes.clamp(0, 1) if clip else boxes
    boxes = boxes.reshape(-1, 4) if flatten_to_2d else boxes
    return boxes, input.new_tensor(variances).expand_as(boxes).clone()


@kernel(infer=lambda input, _: input.bare())
def box_clip(input: torch.Tensor, im_info: torch.Tensor) -> torch.Tensor:
    """The boxes, moved into their images as those were before they were resized."""
    check_shape("im_info", im_info, None, 3)
    boxes = input.detach().flatten(1).unflatten(1, (-1, 4))
    extents = original_extent(im_info.detach())[image_of_each_box(input, None, len(im_info))]
    return clipped(boxes, extents.unsqueeze(1).to(boxes.dtype)).reshape(input.shape)


@kernel
def polygon_box_transform(input: torch.Tensor) -> torch.Tensor:
    """EAST's corners, from each cell's offsets to them. A cell is 4 pixels wide."""
    check_shape("input", input, None, None, None, None)
    cells = cell_positions(input, *input.shape[2:]).permute(2, 0, 1)
    return (4 * cells - input.detach().unflatten(1, (-1, 2))).flatten(1, 2)


@kernel
def box_decoder_and_assign(
    prior_box: torch.Tensor,
    prior_box_var: torch.Tensor,
    target_box: torch.Tensor,
    box_score: torch.Tensor,
    box_clip: float,
) -> tuple[torch.Tensor, torch.Tensor]:
    """Each prior box as decoded for every class, and for its best class but the background."""
    check_shape("target_box", target_box, len(prior_box), product(4, box_score.shape[1]))
    priors, deltas = prior_box.detach().unsqueeze(1), target_box.detach().unflatten(1, (-1, 4))
    boxes = decode(priors, deltas * prior_box_var.detach().flatten()[:4], 1, box_clip)
    scores = torch.nn.functional.pad(box_score.detach()[:, 1:], (1, 0), value=-1)
    choices = torch.cat([priors, boxes[:, 1:]], 1)
    return boxes.flatten(1), choices.take_along_dim(scores.argmax(1)[:, None, None], 1).squeeze(1)


def _iou_spec(predictions: Spec, labels: Spec, classes: int) -> tuple[Spec, ...]:
    return Spec((1,), torch.float32), *[Spec((classes,), torch.int32)] * 2


@kernel(infer=_iou_spec)
def mean_iou(
    predictions: torch.Tensor, labels: torch.Tensor, num_classes: int
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """The mean over the classes that occur, and the wrong and right counts of each class."""
    pairs = torch.stack([predictions.flatten(), labels.flatten()])
    if pairs.is_floating_point():
        raise TypeError("mean_iou takes integer predictions and labels")
    if ((pairs < 0) | (pairs >= num_classes)).any():
        raise ValueError(f"(InvalidArgument) every class must be in [0, {num_classes})")
    same = pairs[0] == pairs[1]
    right = pairs[0, same].bincount(minlength=num_classes)
    wrong = pairs[:, ~same].flatten().bincount(minlength=num_classes)
    return (right / (right + wrong)).nanmean(0, keepdim=True).float(), wrong.int(), right.int()
