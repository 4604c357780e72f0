"""The older operators that end in suppression. A LoD says which results are from which image."""

from __future__ import annotations

from typing import Any

import torch

from paddleshim._core.arguments import Tensors
from paddleshim._core.kernel import KERNELS, kernel
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._kernels import suppression
from paddleshim._kernels.boxes import by_image, check_shape, clipped, decode, original_extent
from paddleshim._kernels.suppression import best_first, candidates, first, overlap_of, survivors


def _rows_and_indices_spec(bboxes: Any, scores: Any, *_: Any) -> tuple[Spec, Spec]:
    return suppression.detections_spec(bboxes, scores, UNKNOWN)[:2]


def _rows_spec(bboxes: Any, scores: Any, *_: Any) -> Spec:
    return _rows_and_indices_spec(bboxes, scores)[0]


def _or_nothing(rows: torch.Tensor) -> torch.Tensor:
    """Where no image has a detection, these operators give the one number -1."""
    return rows if len(rows) else by_image(rows.new_full((1, 1), -1), [1])


@kernel(infer=_rows_and_indices_spec, lod="makes")
def legacy_multiclass_nms2(
    bboxes: torch.Tensor,
    scores: torch.Tensor,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    nms_threshold: float,
    normalized: bool,
    nms_eta: float,
    background_label: int,
) -> tuple[torch.Tensor, torch.Tensor]:
    """The rows and indices of `multiclass_nms3`."""
    options = nms_top_k, keep_top_k, nms_threshold, normalized, nms_eta, background_label
    suppress = KERNELS["multiclass_nms3"].function
    rows, indices, counts = suppress(bboxes, scores, None, score_threshold, *options)
    return by_image(rows, counts), by_image(indices, counts)


@kernel(infer=_rows_spec, lod="makes")
def legacy_multiclass_nms(
    bboxes: torch.Tensor,
    scores: torch.Tensor,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    nms_threshold: float,
    normalized: bool,
    nms_eta: float,
    background_label: int,
) -> torch.Tensor:
    """The rows of `multiclass_nms3`, or `[[-1]]` if there are none."""
    options = nms_top_k, keep_top_k, nms_threshold, normalized, nms_eta, background_label
    suppress = KERNELS["legacy_multiclass_nms2"].function
    return _or_nothing(suppress(bboxes, scores, score_threshold, *options)[0])


def _merge_runs(boxes: torch.Tensor, scores: torch.Tensor, threshold: float, overlap: Any) -> None:
    """Average each run of overlapping neighbours into its first box, which gets all their score."""
    head = 0
    for at in range(1, len(boxes)):
        if overlap(boxes[at, None], boxes[head, None]) > threshold:
            total = scores[head] + scores[at]
            boxes[head] = (boxes[at] * scores[at] + boxes[head] * scores[head]) / total
            scores[head], scores[at] = total, -torch.inf
        else:
            head = at


@kernel(infer=_rows_spec, lod="makes")
def legacy_locality_aware_nms(
    bboxes: torch.Tensor,
    scores: torch.Tensor,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    nms_threshold: float,
    normalized: bool,
    nms_eta: float,
    background_label: int,
) -> torch.Tensor:
    """EAST's suppression, which first merges boxes that follow one another and overlap.

    It is meant for one class. As in Paddle, further classes share the merged boxes.
    """
    check_shape("scores", scores, None, None, None)
    _rows_spec(bboxes, scores)
    overlap, found = overlap_of(bboxes, normalized), []
    images = (x.detach().to("cpu", copy=True) for x in (bboxes, scores))
    for boxes, image in zip(*images, strict=True):
        kept = [boxes.new_empty(0, 2, dtype=torch.int64)]
        for label in set(range(len(image))) - {background_label}:
            _merge_runs(boxes, image[label], nms_threshold, overlap)
            rows = candidates(image[label, None], score_threshold, nms_top_k, -1)[1]
            rows = rows[survivors(boxes[rows], nms_threshold, overlap, None, nms_eta)]
            kept.append(torch.stack([torch.full_like(rows, label), rows], 1))
        labels, rows = torch.cat(kept).unbind(1)
        best = first(best_first(image[labels, rows]), keep_top_k)
        best = best[labels[best].argsort(stable=True)]
        labels, rows = labels[best], rows[best]
        found.append(torch.column_stack([labels, image[labels, rows], boxes[rows]]))
    return _or_nothing(by_image(torch.cat(found).to(scores.device), list(map(len, found))))


@kernel(infer=lambda bboxes, *_: bboxes[0].with_shape((None, 6)), lod="makes")
def legacy_retinanet_detection_output(
    bboxes: Tensors,
    scores: Tensors,
    anchors: Tensors,
    im_info: torch.Tensor,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    nms_threshold: float,
    nms_eta: float,
) -> torch.Tensor:
    """Rows of class, score and box, best first, from the deltas and scores of each pyramid level.

    Classes count from 1, and the last level has no threshold.
    """
    thresholds, found = [*[score_threshold] * (len(scores) - 1), 0], []
    for image, info in enumerate(im_info.detach()):
        levels = []
        for deltas, level, priors, least in zip(bboxes, scores, anchors, thresholds, strict=True):
            _, places, values = candidates(
                level.detach()[image].reshape(1, -1), least, nms_top_k, -1
            )
            rows, labels = places // level.shape[2], places % level.shape[2]
            boxes = decode(priors.detach().reshape(-1, 4)[rows], deltas.detach()[image, rows], 1)
            boxes = clipped(boxes / info[2], original_extent(info))
            levels.append(torch.column_stack([labels + 1, values, boxes]))
        rows = torch.cat(levels)
        rows = rows[rows[:, 0].argsort(stable=True)]
        rows = rows[best_first(rows[:, 1])]
        options = overlap_of(rows[:, 2:], False), rows[:, 0].long(), nms_eta, keep_top_k
        found.append(rows[survivors(rows[:, 2:], nms_threshold, *options)])
    return by_image(torch.cat(found), list(map(len, found)))


def _proposals_spec(scores: Spec, *_: Any) -> tuple[Spec, ...]:
    rois, probabilities = (Spec((UNKNOWN, size), scores.dtype) for size in (4, 1))
    counts, ends = (Spec(scores.shape[:1], dtype) for dtype in (torch.int32, torch.int64))
    return rois, probabilities, counts, ends


@kernel(infer=_proposals_spec, lod="makes")
def legacy_generate_proposals(
    scores: torch.Tensor,
    bbox_deltas: torch.Tensor,
    im_info: torch.Tensor,
    anchors: torch.Tensor,
    variances: torch.Tensor,
    pre_nms_top_n: int,
    post_nms_top_n: int,
    nms_thresh: float,
    min_size: float,
    eta: float,
) -> tuple[torch.Tensor, ...]:
    """The results of `generate_proposals` for resized images, and where each image's rows end."""
    check_shape("im_info", im_info, None, 3)
    options = pre_nms_top_n, post_nms_top_n, nms_thresh, min_size, eta
    rois, probabilities, counts = KERNELS["generate_proposals"].function(
        scores, bbox_deltas, im_info, anchors, variances, *options, rescaled=True
    )
    return by_image(rois, counts), by_image(probabilities, counts), counts, counts.cumsum(0)


@kernel(infer=KERNELS["matrix_nms"].infer, lod="makes")
def legacy_matrix_nms(
    bboxes: torch.Tensor,
    scores: torch.Tensor,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    post_threshold: float,
    use_gaussian: bool,
    gaussian_sigma: float,
    background_label: int,
    normalized: bool,
) -> tuple[torch.Tensor, ...]:
    """The results of `matrix_nms`, with a LoD on the rows and their indices."""
    limits = score_threshold, nms_top_k, keep_top_k, post_threshold
    options = use_gaussian, gaussian_sigma, background_label, normalized
    rows, index, counts = KERNELS["matrix_nms"].function(bboxes, scores, *limits, *options)
    return by_image(rows, counts), by_image(index, counts), counts
