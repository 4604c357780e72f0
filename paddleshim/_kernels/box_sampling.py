"""The targets of Faster R-CNN and RetinaNet: which anchors and proposals to train on, and for what.

Boxes are in pixels, and a LoD says which are from which image. None of these has a gradient.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch

from paddleshim._core.kernel import kernel
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._kernels.boxes import boxes_in_each_image, by_image, encode, pixel_overlaps

#: Overlaps that differ by less than this are equally good.
_TIE = 1e-5


def for_each_image(
    im_info: torch.Tensor, *tensors: torch.Tensor
) -> Iterator[tuple[torch.Tensor, ...]]:
    """For each image, its row of `im_info` and its rows of each tensor."""
    parts = [x.detach().split(boxes_in_each_image(x, None)) for x in tensors]
    if any(len(part) != len(im_info) for part in parts):
        raise ValueError(
            f"(InvalidArgument) the LoD must have {len(im_info)} images, as im_info has"
        )
    return zip(im_info.detach(), *parts, strict=True)


def joined(images: Sequence[Sequence[torch.Tensor]]) -> tuple[torch.Tensor, ...]:
    """Each result for all the images."""
    results = zip(*images, strict=True)
    return tuple(by_image(torch.cat(parts), list(map(len, parts))) for parts in results)


def _sample(eligible: torch.Tensor, count: int | None, at_random: bool) -> torch.Tensor:
    """The indices of at most `count` of the true elements: random ones, or the first."""
    indices = eligible.nonzero().squeeze(1)
    if at_random and count is not None and count < len(indices):
        indices = indices[torch.randperm(len(indices), device=indices.device)]
    return indices[:count]


def _share(total: int, fraction: float) -> int:
    return int(np.float32(fraction) * np.float32(total))


def _anchor_targets(
    anchors: torch.Tensor,
    truth: torch.Tensor,
    limits: tuple[float, float],
    counts: tuple[int, int] | None = None,
    at_random: bool = False,
) -> tuple[torch.Tensor, ...]:
    """The anchors to move and to score, the deltas, the true box of each scored one, and weights.

    `limits` are the overlaps from which an anchor is an object and below which it is background.
    `counts` are the most objects and anchors to take. An object that is also drawn as background
    is scored as background, and a row of no weight takes its place among those to move.
    """
    iou = pixel_overlaps(anchors, truth)
    best, nearest = torch.nn.functional.pad(iou, (0, 1)).max(1)
    is_closest = ((iou - iou.amax(0)).abs() < _TIE).any(1) if len(iou) else best > 0
    is_object = (is_closest | (best >= limits[0])) & (len(truth) > 0)
    drawn = _sample(is_object, counts and counts[0], at_random)
    background = _sample(best < limits[1], counts and counts[1] - len(drawn), at_random).sort()[0]
    objects = drawn[~torch.isin(drawn, background)].sort().values
    lost = len(drawn) - len(objects)
    moved = torch.cat([drawn[:1].expand(lost) if lost else drawn[:0], objects])
    weights = anchors.new_ones(len(moved), 4)
    weights[:lost] = 0
    owners = torch.cat([nearest[objects], torch.full_like(background, -1)])
    deltas = encode(anchors[moved], truth[nearest[moved]])
    return moved, torch.cat([objects, background]), deltas, owners, weights


def _anchor_spec(anchor: Spec, *_: Any) -> tuple[Spec, ...]:
    indices, boxes = Spec((UNKNOWN,), torch.int32), Spec((UNKNOWN, 4), anchor.dtype)
    return indices, indices, boxes, Spec((UNKNOWN, 1), torch.int32), boxes


@kernel(infer=_anchor_spec, lod="makes")
def legacy_rpn_target_assign(
    anchor: torch.Tensor,
    gt_boxes: torch.Tensor,
    is_crowd: torch.Tensor,
    im_info: torch.Tensor,
    rpn_batch_size_per_im: int,
    rpn_straddle_thresh: float,
    rpn_positive_overlap: float,
    rpn_negative_overlap: float,
    rpn_fg_fraction: float,
    use_random: bool,
) -> tuple[torch.Tensor, ...]:
    """The flat indices of anchors to move and to score, their deltas and labels, and weights."""
    anchor, margin, total, found = anchor.detach(), rpn_straddle_thresh, rpn_batch_size_per_im, []
    counts = (_share(total, rpn_fg_fraction), total) if min(total, rpn_fg_fraction) > 0 else None
    options = (rpn_positive_overlap, rpn_negative_overlap), counts, use_random
    for image, (info, boxes, crowd) in enumerate(for_each_image(im_info, gt_boxes, is_crowd)):
        fits = (anchor[:, :2] >= -margin) & (anchor[:, 2:] < info[:2].flip(0) + margin)
        inside = (fits.all(1) | (margin < 0)).nonzero().squeeze(1)
        truth = boxes[crowd.flatten() == 0] * info[2]
        moved, scored, deltas, owners, weights = _anchor_targets(anchor[inside], truth, *options)
        flat = (inside + image * len(anchor)).int()
        found.append((flat[moved], flat[scored], deltas, (owners >= 0).int()[:, None], weights))
    return joined(found)


@kernel(infer=lambda *a: (*_anchor_spec(*a), Spec((UNKNOWN, 1), torch.int32)), lod="makes")
def legacy_retinanet_target_assign(
    anchor: torch.Tensor,
    gt_boxes: torch.Tensor,
    gt_labels: torch.Tensor,
    is_crowd: torch.Tensor,
    im_info: torch.Tensor,
    positive_overlap: float,
    negative_overlap: float,
) -> tuple[torch.Tensor, ...]:
    """As for proposals, but with all anchors, classes as labels, and the objects' count + 1."""
    anchor, limits, found = anchor.detach(), (positive_overlap, negative_overlap), []
    for image, (info, boxes, classes, crowd) in enumerate(
        for_each_image(im_info, gt_boxes, gt_labels, is_crowd)
    ):
        single = crowd.flatten() == 0
        moved, scored, deltas, owners, weights = _anchor_targets(
            anchor, boxes[single] * info[2], limits
        )
        labels = torch.nn.functional.pad(classes.flatten()[single], (0, 1))[owners].int()[:, None]
        moved, scored = ((indices + image * len(anchor)).int() for indices in (moved, scored))
        found.append((moved, scored, deltas, labels, weights, moved.new_tensor([[len(moved) + 1]])))
    return joined(found)


def _labels_spec(rois: Spec, *others: Any) -> tuple[Spec, ...]:
    by_class = rois.with_shape((None, 4 * others[-4]))
    labels, overlaps = Spec((UNKNOWN, 1), torch.int32), rois.with_shape((None,))
    return rois.with_shape((None, 4)), labels, by_class, by_class, by_class, overlaps


def _new_proposals(rois: torch.Tensor, overlaps: torch.Tensor) -> torch.Tensor:
    """Without empty boxes and the true ones that an earlier stage added; or one box of zeros."""
    rois = rois[(rois[:, 2:] - rois[:, :2] + 1 > 0).all(1) & (overlaps.flatten() < 1)]
    return rois if len(rois) else rois.new_zeros(1, 4)


@kernel(infer=_labels_spec, lod="makes")
def legacy_generate_proposal_labels(
    rpn_rois: torch.Tensor,
    gt_classes: torch.Tensor,
    is_crowd: torch.Tensor,
    gt_boxes: torch.Tensor,
    im_info: torch.Tensor,
    max_overlap: torch.Tensor | None,
    batch_size_per_im: int,
    fg_fraction: float,
    fg_thresh: float,
    bg_thresh_hi: float,
    bg_thresh_lo: float,
    bbox_reg_weights: Sequence[float],
    class_nums: int,
    use_random: bool,
    is_cascade_rcnn: bool,
    is_cls_agnostic: bool,
) -> tuple[torch.Tensor, ...]:
    """Objects and then background, drawn from the true boxes and the proposals.

    Gives the boxes, their classes, their deltas in the columns of those classes, the weights of
    the deltas twice, and each box's best overlap. A cascade takes all that are eligible.
    """
    if is_cascade_rcnn and max_overlap is None:
        raise ValueError("(InvalidArgument) a cascade needs the MaxOverlap of its earlier stage")
    found, start = [], 0
    for info, rois, classes, crowd, truth in for_each_image(
        im_info, rpn_rois, gt_classes, is_crowd, gt_boxes
    ):
        proposals, start = rois / info[2], start + len(rois)
        if is_cascade_rcnn and max_overlap is not None:
            proposals = _new_proposals(proposals, max_overlap[start - len(rois) : start])
        boxes = torch.cat([truth, proposals])
        iou = torch.nn.functional.pad(pixel_overlaps(boxes, truth), (0, 1))
        best = iou.amax(1)
        quality = best.clone()
        quality[: len(truth)].masked_fill_(crowd.flatten() != 0, -1)
        is_object = (quality >= fg_thresh) & (len(truth) > 0) & (len(rois) > 0)
        is_background = ~is_object & (quality >= bg_thresh_lo) & (quality < bg_thresh_hi)
        most = None if is_cascade_rcnn else _share(batch_size_per_im, fg_fraction)
        objects = _sample(is_object, most, use_random)
        most = None if is_cascade_rcnn else batch_size_per_im - len(objects)
        rows = torch.cat([objects, _sample(is_background & (len(rois) > 0), most, use_random)])

        nearest = (best[objects, None] - iou[objects] < _TIE).int().argmax(1)
        deltas = encode(boxes[objects], truth[nearest]) / boxes.new_tensor(bbox_reg_weights)
        labels = torch.zeros_like(rows)
        labels[: len(objects)] = classes.flatten()[nearest]
        labelled = (labels > 0).nonzero().squeeze(1)
        places = labelled, labels[labelled].clamp(max=1 if is_cls_agnostic else None, min=0)
        targets, weights = boxes.new_zeros(2, len(rows), class_nums, 4)
        targets[places], weights[places] = deltas[labelled], 1
        columns = targets.flatten(1), weights.flatten(1), weights.flatten(1)
        found.append((boxes[rows] * info[2], labels.int()[:, None], *columns, best[rows]))
    return joined(found)
