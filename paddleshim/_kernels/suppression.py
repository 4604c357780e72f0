"""Non-maximum suppression, and the operators that end in it. None has a gradient."""

from __future__ import annotations

import collections
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from paddleshim._core.kernel import kernel
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._kernels.axes import unknown
from paddleshim._kernels.boxes import (
    boxes_in_each_image,
    check_shape,
    clipped,
    decode,
    overlaps,
    polygon_overlaps,
    product,
)

Triple = tuple[torch.Tensor, torch.Tensor, torch.Tensor]

#: Boxes whose overlaps are computed at once.
_BLOCK = 256
#: How many numbers a polygon may have. A box has 4.
_POLYGONS = (8, 16, 24, 32)
#: A proposal grows to at most 1000/16 times its anchor, as in Detectron.
_MOST_GROWTH = math.log(1000 / 16)


def survivors(
    boxes: torch.Tensor,
    threshold: float,
    overlap: Callable[[torch.Tensor, torch.Tensor], torch.Tensor],
    labels: torch.Tensor | None = None,
    eta: float = 1.0,
    limit: int = -1,
) -> torch.Tensor:
    """The indices of the first `limit` boxes that no earlier survivor of their label overlaps.

    The overlaps are computed a block at a time on the boxes' device, and only the choice is made
    on the host. Each survivor multiplies its label's threshold by `eta`, while that is above 0.5.
    """
    everything = torch.arange(len(boxes), device=boxes.device)
    kept = everything[:0]
    thresholds: dict[int, Any] = collections.defaultdict(lambda: np.float32(threshold))

    def between(rows: torch.Tensor, columns: torch.Tensor) -> torch.Tensor:
        found = overlap(boxes[rows], boxes[columns])
        if labels is not None:
            found = found.masked_fill(labels[rows, None] != labels[columns], -math.inf)
        return found.to(torch.promote_types(found.dtype, torch.float32))

    for block in everything.split(_BLOCK):
        if 0 <= limit <= len(kept):
            break
        worst = np.full(len(block), -np.inf)
        if len(kept):
            worst = between(block, kept).amax(1).cpu().numpy()
        alive = np.flatnonzero(worst <= np.float32(threshold))
        block, worst = block[alive], worst[alive]
        among, chosen = between(block, block).cpu().numpy(), []
        for row, label in enumerate([0] * len(block) if labels is None else labels[block].tolist()):
            if worst[row] <= thresholds[label]:
                chosen.append(row)
                np.maximum(worst, among[row], out=worst)
                if eta < 1 and thresholds[label] > 0.5:
                    thresholds[label] *= np.float32(eta)
        kept = torch.cat([kept, block[chosen]])
    return first(kept, limit)


def first(x: torch.Tensor, count: int) -> torch.Tensor:
    """The first `count` rows, or all if that is negative."""
    return x if count < 0 else x[:count]


def best_first(scores: torch.Tensor) -> torch.Tensor:
    """The order of falling scores, in which equals keep their places."""
    return scores.argsort(descending=True, stable=True)


def _nms_spec(x: Any, *_: Any) -> Spec:
    check_shape("boxes", x, None, 4)
    return unknown(1, torch.int64)


def _plain_overlaps(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return overlaps(a, b).nan_to_num(0)  # two boxes without area leave each other alone


@kernel(infer=_nms_spec)
def nms(x: torch.Tensor, threshold: float = 1.0) -> torch.Tensor:
    """The indices of the boxes that no earlier kept box overlaps by more than `threshold`."""
    _nms_spec(x)
    return survivors(x.detach(), threshold, _plain_overlaps)


def candidates(scores: torch.Tensor, threshold: float, top_k: int, background: int) -> Triple:
    """The class, box and score of the best of each class in `[classes, boxes]`, best first."""
    passed = scores > threshold
    if 0 <= background < len(scores):
        passed[background] = False
    labels, rows = passed.nonzero().unbind(1)
    values = scores[labels, rows]
    order = best_first(values)
    if 0 <= top_k < len(order):
        # `labels` is sorted, so it also describes the candidates once they are grouped by class.
        grouped = labels[order].argsort(stable=True)
        labels = labels.contiguous()
        rank = torch.arange(len(order), device=scores.device) - torch.searchsorted(labels, labels)
        order = order[grouped[rank < top_k].sort().values]
    return labels[order], rows[order], values[order]


def overlap_of(boxes: torch.Tensor, normalized: bool) -> Callable[..., torch.Tensor]:
    """The function that compares boxes such as these, which may be polygons."""
    if boxes.shape[-1] in _POLYGONS:
        return polygon_overlaps
    return functools.partial(overlaps, offset=int(not normalized))


def detections_spec(bboxes: Any, scores: Any, images: int) -> tuple[Spec, Spec, Spec]:
    """The shapes of the rows that suppression keeps, of their indices and of their counts."""
    size = bboxes.shape[2] if bboxes.ndim == 3 and bboxes.shape[2] in _POLYGONS else 4
    if scores.ndim == 2:
        check_shape("bboxes", bboxes, *scores.shape, size)
    else:
        check_shape("scores", scores, None, None, None)
        check_shape("bboxes", bboxes, scores.shape[0], scores.shape[2], size)
    indices, counts = Spec((UNKNOWN, 1), torch.int32), Spec((images,), torch.int32)
    return Spec((UNKNOWN, 2 + size), scores.dtype), indices, counts


def _detections(bboxes: torch.Tensor, found: list[Triple]) -> Triple:
    """Rows of class, score and box, the boxes' flat indices, and the count for each image."""
    nothing = bboxes.new_empty(0)
    empty = nothing.long(), nothing.long(), nothing
    labels, indices, scores = map(torch.cat, zip(empty, *found, strict=True))
    rows = torch.column_stack([labels.to(scores.dtype), scores, bboxes.flatten(0, 1)[indices]])
    counts = bboxes.new_tensor([len(image[0]) for image in found], dtype=torch.int32)
    return rows, indices.int()[:, None], counts


def _multiclass_spec(bboxes: Any, scores: Any, rois_num: Any, *_: Any) -> tuple[Spec, Spec, Spec]:
    images = UNKNOWN if rois_num is None else rois_num.shape[0]
    return detections_spec(bboxes, scores, images if scores.ndim == 2 else bboxes.shape[0])


@kernel(infer=_multiclass_spec, lod="none")
def multiclass_nms3(
    bboxes: torch.Tensor,
    scores: torch.Tensor,
    rois_num: torch.Tensor | None,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    nms_threshold: float = 0.3,
    normalized: bool = True,
    nms_eta: float = 1.0,
    background_label: int = 0,
) -> Triple:
    """Suppress within each class. Gives `[class, score, *box]` rows, their indices and counts.

    The boxes and scores are `[images, M, 4]` and `[images, classes, M]`, or, with a box for each
    class, `[M, classes, 4]` and `[M, classes]`, which `rois_num` divides among the images.
    """
    _multiclass_spec(bboxes, scores, rois_num)
    scores, shared = scores.detach(), scores.ndim == 3
    if shared:
        images = list(scores)
    else:
        counts = boxes_in_each_image(bboxes, rois_num)
        images = [part.T for part in scores.split(counts)]
    bboxes = bboxes.detach()
    flat, found, start = bboxes.flatten(0, 1), [], 0
    overlap = overlap_of(bboxes, normalized)
    for image in images:
        labels, rows, values = candidates(image, score_threshold, nms_top_k, background_label)
        indices = start + rows if shared else (start + rows) * len(image) + labels
        kept = survivors(flat[indices], nms_threshold, overlap, labels, nms_eta, keep_top_k)
        kept = kept if shared else kept[rows[kept].argsort()]
        kept = kept[labels[kept].argsort(stable=True)]
        found.append((labels[kept], indices[kept], values[kept]))
        start += image.shape[1]
    return _detections(bboxes, found)


def _decay(boxes: torch.Tensor, offset: int, sigma: float | None) -> torch.Tensor:
    """What is left of each score, given the better boxes and how far those are suppressed."""
    iou = overlaps(boxes, boxes, offset).tril(-1)
    most = iou.nan_to_num(0).amax(1)
    decay = (1 - iou) / (1 - most) if sigma is None else ((most**2 - iou**2) * sigma).exp()
    return (decay.nan_to_num(1).clamp(max=1).tril(-1) + torch.ones_like(decay).triu()).amin(1)


def _matrix_nms_spec(bboxes: Any, scores: Any, *_: Any) -> tuple[Spec, Spec, Spec]:
    check_shape("scores", scores, None, None, None)
    check_shape("bboxes", bboxes, None, None, 4)
    return detections_spec(bboxes, scores, scores.shape[0])


@kernel(infer=_matrix_nms_spec)
def matrix_nms(
    bboxes: torch.Tensor,
    scores: torch.Tensor,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    post_threshold: float = 0.0,
    use_gaussian: bool = False,
    gaussian_sigma: float = 2.0,
    background_label: int = 0,
    normalized: bool = True,
) -> Triple:
    """SOLOv2's suppression, which lowers scores. The results are as for `multiclass_nms3`."""
    _matrix_nms_spec(bboxes, scores)
    bboxes, found = bboxes.detach(), []
    sigma = gaussian_sigma if use_gaussian else None
    for number, image in enumerate(scores.detach()):
        labels, rows, values = candidates(image, score_threshold, nms_top_k, background_label)
        sizes = [size for size in labels.bincount().tolist() if size]
        for members in labels.argsort(stable=True).split(sizes):
            values[members] *= _decay(bboxes[number, rows[members]], int(not normalized), sigma)
        order = best_first(values)
        kept = first(order[values[order] > post_threshold], keep_top_k)
        found.append((labels[kept], number * image.shape[1] + rows[kept], values[kept]))
    return _detections(bboxes, found)


def _proposals_spec(scores: Any, deltas: Any, im_shape: Any, *_: Any) -> tuple[Spec, Spec, Spec]:
    check_shape("scores", scores, None, None, None, None)
    images, anchors, *grid = scores.shape
    check_shape("bbox_deltas", deltas, images, product(4, anchors), *grid)
    check_shape("img_size", im_shape, images, None)
    rois, probabilities = (Spec((UNKNOWN, size), scores.dtype) for size in (4, 1))
    return rois, probabilities, Spec((images,), torch.int32)


@kernel(infer=_proposals_spec)
def generate_proposals(
    scores: torch.Tensor,
    bbox_deltas: torch.Tensor,
    im_shape: torch.Tensor,
    anchors: torch.Tensor,
    variances: torch.Tensor,
    pre_nms_top_n: int,
    post_nms_top_n: int,
    nms_thresh: float,
    min_size: float,
    eta: float,
    pixel_offset: bool = True,
    rescaled: bool = False,
) -> Triple:
    """Faster R-CNN's proposals, their scores, and how many are from each image.

    An image that has none gets one box of zeros. If `rescaled`, the third column of `im_shape` is
    the factor by which the image was resized, and `min_size` is a size in the original.
    """
    _proposals_spec(scores, bbox_deltas, im_shape)
    offset, overlap = int(pixel_offset), functools.partial(overlaps, offset=int(pixel_offset))
    anchors, variances = anchors.detach().reshape(-1, 4), variances.detach().reshape(-1, 4)
    all_scores, all_deltas = (x.detach().permute(0, 2, 3, 1) for x in (scores, bbox_deltas))
    extents = im_shape.detach()[:, :2].flip(1).to(scores)
    rois, probabilities = [scores.new_empty(0, 4)], [scores.new_empty(0)]
    scales = im_shape.detach()[:, 2].tolist() if rescaled else [1] * len(extents)
    images = zip(all_scores.flatten(1), all_deltas, extents, scales, strict=True)
    for values, deltas, extent, scale in images:
        best = first(best_first(values), pre_nms_top_n or -1)
        deltas = variances[best] * deltas.reshape(-1, 4)[best]
        boxes = decode(anchors[best], deltas, offset, _MOST_GROWTH)
        boxes = clipped(boxes, extent, offset)
        large = ((boxes[:, 2:] - boxes[:, :2]) / scale + offset >= max(min_size, 1)).all(1)
        boxes, values = boxes[large], values[best[large]]
        if not len(boxes):
            boxes, values = boxes.new_zeros(1, 4), values.new_zeros(1)
        elif nms_thresh > 0:
            kept = survivors(boxes, nms_thresh, overlap, None, eta, post_nms_top_n or -1)
            boxes, values = boxes[kept], values[kept]
        rois.append(boxes)
        probabilities.append(values)
    counts = scores.new_tensor([len(boxes) for boxes in rois[1:]], dtype=torch.int32)
    return torch.cat(rois), torch.cat(probabilities)[:, None], counts
