"""The head of YOLOv3 (Redmon and Farhadi, 2018): its boxes, and its loss.

For each anchor, the channels hold a centre, a size, the objectness and a score for each class.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F

from paddleshim._core.kernel import kernel
from paddleshim._core.spec import Spec
from paddleshim._kernels.boxes import cell_positions, check_shape, corners, overlaps, product


def _check_head(x: Any, anchors: Sequence[int], used: int, class_num: int, extra: int = 0) -> None:
    if not anchors or len(anchors) % 2:
        raise ValueError(f"(InvalidArgument) anchors must be pairs of sizes, not {list(anchors)}")
    if class_num <= 0:
        raise ValueError(f"(InvalidArgument) class_num must be positive, but it is {class_num}")
    check_shape("x", x, None, used * (5 + class_num + extra), None, None)


def _by_anchor(x: torch.Tensor, class_num: int) -> torch.Tensor:
    """`[image, anchor, row, column, 5 + class_num]`."""
    return x.unflatten(1, (x.shape[1] // (5 + class_num), 5 + class_num)).movedim(2, -1)


def _decode(
    head: torch.Tensor, anchors: torch.Tensor, scale_x_y: float
) -> tuple[torch.Tensor, torch.Tensor]:
    """Each prediction's centre, in cells, and its size, in the anchors' unit."""
    inside = head[..., :2].sigmoid() * scale_x_y - 0.5 * (scale_x_y - 1)
    centres = cell_positions(head, *head.shape[2:4]) + inside
    return centres, head[..., 2:4].exp() * anchors[:, None, None]


def _box_spec(x: Any, img_size: Any, anchors: Sequence[int], class_num: int, *options: Any) -> Any:
    *_, iou_aware, factor = options
    _check_head(x, anchors, len(anchors) // 2, class_num, int(iou_aware))
    check_shape("img_size", img_size, x.shape[0], 2)
    if iou_aware and not 0 <= factor <= 1:
        raise ValueError(f"(InvalidArgument) iou_aware_factor must be from 0 to 1, not {factor}")
    count = product(len(anchors) // 2, *x.shape[2:])
    return tuple(Spec((x.shape[0], count, size), x.dtype) for size in (4, class_num))


@kernel(infer=_box_spec)
def yolo_box(
    x: torch.Tensor,
    img_size: torch.Tensor,
    anchors: Sequence[int] = (),
    class_num: int = 1,
    conf_thresh: float = 0.01,
    downsample_ratio: int = 32,
    clip_bbox: bool = True,
    scale_x_y: float = 1.0,
    iou_aware: bool = False,
    iou_aware_factor: float = 0.5,
) -> tuple[torch.Tensor, torch.Tensor]:
    """Each prediction's box, in pixels, and its class scores. Both are 0 below `conf_thresh`.

    With `iou_aware`, the channels start with a predicted overlap for each anchor.
    """
    _box_spec(x, img_size, anchors, class_num, iou_aware, iou_aware_factor)
    x, leading = x.detach(), len(anchors) // 2 if iou_aware else 0
    head = _by_anchor(x[:, leading:], class_num)
    confidence = head[..., 4:5].sigmoid()
    if iou_aware:
        quality = x[:, :leading, ..., None].sigmoid()
        confidence = confidence ** (1 - iou_aware_factor) * quality**iou_aware_factor
    centres, sizes = _decode(head, x.new_tensor(anchors).view(-1, 2), scale_x_y)
    extent, grid = img_size.to(x).flip(1)[:, None, None, None], x.new_tensor(x.shape[:1:-1])
    boxes = corners(centres * extent / grid, sizes * extent / (grid * downsample_ratio))
    if clip_bbox:
        boxes = torch.cat([boxes[..., :2].clamp(min=0), boxes[..., 2:].minimum(extent - 1)], -1)
    scores, faint = confidence * head[..., 5:].sigmoid(), confidence < conf_thresh
    return boxes.masked_fill(faint, 0).flatten(1, 3), scores.masked_fill(faint, 0).flatten(1, 3)


def _loss_spec(x: Any, gt_box: Any, gt_label: Any, gt_score: Any, *options: Any) -> Any:
    anchors, anchor_mask, class_num = options[:3]
    _check_head(x, anchors, len(anchor_mask), class_num)
    check_shape("x", x, None, None, x.shape[3], x.shape[2])
    check_shape("gt_box", gt_box, x.shape[0], None, 4)
    check_shape("gt_label", gt_label, *gt_box.shape[:2])
    if gt_score is not None:
        check_shape("gt_score", gt_score, *gt_box.shape[:2])
    if any(not 0 <= index < len(anchors) // 2 for index in anchor_mask):
        raise ValueError(f"(InvalidArgument) anchor_mask {anchor_mask} must index the anchors")
    objectness = Spec((x.shape[0], len(anchor_mask), *x.shape[2:]), x.dtype)
    return Spec(tuple(x.shape[:1]), x.dtype), objectness, Spec(tuple(gt_label.shape), torch.int32)


def _entropy(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    return F.binary_cross_entropy_with_logits(logits, targets, reduction="none")


@kernel(infer=_loss_spec, amp="reduction")
def yolo_loss(
    x: torch.Tensor,
    gt_box: torch.Tensor,
    gt_label: torch.Tensor,
    gt_score: torch.Tensor | None,
    anchors: Sequence[int] = (),
    anchor_mask: Sequence[int] = (),
    class_num: int = 1,
    ignore_thresh: float = 0.7,
    downsample_ratio: int = 32,
    use_label_smooth: bool = True,
    scale_x_y: float = 1.0,
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """The loss for each image, each prediction's objectness target, and each true box's anchor.

    `gt_box` holds centres and sizes as shares of the image, and is padded with empty boxes. A true
    box belongs to the anchor of the closest shape, if `anchor_mask` has that; -1 marks the others,
    and the predictions that are ignored because they overlap a true box by `ignore_thresh`.
    """
    _loss_spec(x, gt_box, gt_label, gt_score, anchors, anchor_mask, class_num)
    head, side = _by_anchor(x, class_num), x.shape[2]
    shapes = x.new_tensor(anchors).view(-1, 2) / (downsample_ratio * side)
    # One more empty box lets every reduction over the true boxes have an element.
    centres, sizes = F.pad(gt_box.detach(), (0, 0, 0, 1)).split(2, -1)
    labels, real = F.pad(gt_label, (0, 1)), (sizes >= 1e-6).all(-1)
    scores = real.to(x.dtype) if gt_score is None else F.pad(gt_score.detach(), (0, 1))

    places, guesses = _decode(head.detach(), shapes[list(anchor_mask)], scale_x_y)
    near = overlaps(corners(places / side, guesses).flatten(1, 3), corners(centres, sizes))
    ignored = ((near > ignore_thresh) & real[:, None]).any(-1)

    shared = torch.minimum(sizes[..., None, :], shapes).prod(-1)
    best = (shared / (sizes.prod(-1, keepdim=True) + shapes.prod(-1) - shared)).argmax(-1)
    slots = [anchor_mask.index(i) if i in anchor_mask else -1 for i in range(len(shapes))]
    slot = best.new_tensor(slots)[best].masked_fill(~real, -1)
    matched, cell = slot >= 0, (centres * side).long().clamp(0, side - 1)
    owner = (slot.clamp(min=0) * side + cell[..., 1]) * side + cell[..., 0]

    head = head.flatten(1, 3)
    chosen = head.take_along_dim(owner[..., None], 1)
    growth = torch.where(matched[..., None], sizes / shapes[best], 1).log()
    location = _entropy(chosen[..., :2], centres * side - cell) + (chosen[..., 2:4] - growth).abs()
    smoothing = min(1 / class_num, 1 / 40) if use_label_smooth else 0
    one_hot = (labels[..., None] == torch.arange(class_num, device=x.device)).to(x.dtype)
    classes = _entropy(chosen[..., 5:], one_hot * (1 - 2 * smoothing) + smoothing)
    per_box = (location.sum(-1) * (2 - sizes.prod(-1)) + classes.sum(-1)) * scores

    # Where true boxes share a prediction, the last one's score is its target.
    numbers = torch.arange(slot.shape[1], device=x.device).where(matched, -1)
    last = owner.new_full(ignored.shape, -1).scatter_reduce(1, owner, numbers, "amax")
    target = scores.gather(1, last.clamp(min=0)).where(last >= 0, -ignored.to(x.dtype))
    positive = target > 1e-5
    weight = target.where(positive, (target > -0.5).to(x.dtype))
    objectness = _entropy(head[..., 4], positive.to(x.dtype)) * weight
    loss = per_box.where(matched, 0).sum(1) + objectness.sum(1)
    return loss, target.unflatten(1, (len(anchor_mask), side, side)), slot[:, :-1].int()
