"""The operators on boxes and label maps that only `paddle.fluid` offers."""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch

from paddleshim._core.kernel import kernel
from paddleshim._core.spec import Spec
from paddleshim._kernels.boxes import area, cell_positions, check_shape, corners


@kernel(infer=lambda x, y, _: x.with_shape((x.shape[0], y.shape[0])))
def iou_similarity(x: torch.Tensor, y: torch.Tensor, box_normalized: bool) -> torch.Tensor:
    """The intersection over union of each box of `x` with each of `y`."""
    check_shape("x", x, None, 4)
    check_shape("y", y, None, 4)
    offset, rows, columns = int(not box_normalized), x.detach().unsqueeze(1), y.detach()
    low = torch.maximum(rows[..., :2], columns[:, :2])
    high = torch.minimum(rows[..., 2:], columns[:, 2:])
    # Unlike in suppression, boxes less than `offset` apart overlap.
    shared = (high - low + offset).clamp(min=0).prod(-1)
    return shared / (area(rows, offset) + area(columns, offset) - shared + 1e-10)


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
