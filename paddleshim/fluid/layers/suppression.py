"""From a detector's scores to its boxes. The LoD of a result says which image each box is in."""

from __future__ import annotations

from collections.abc import Sequence

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim._core.versions import release
from paddleshim._kernels import legacy_detection, legacy_suppression, pyramids, shape
from paddleshim._kernels.average_precision import legacy_detection_map
from paddleshim._ops.append import store
from paddleshim.fluid.layers.detection import _fixed, box_coder
from paddleshim.nn.functional import softmax


def multiclass_nms(
    bboxes: TensorLike,
    scores: TensorLike,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    nms_threshold: float = 0.3,
    normalized: bool = True,
    nms_eta: float = 1.0,
    background_label: int = 0,
    name: str | None = None,
) -> TensorLike:
    """Rows of class, score and box that survive within their class, or `[[-1]]` if none does."""
    limits = score_threshold, nms_top_k, keep_top_k, nms_threshold
    options = normalized, nms_eta, background_label
    return _fixed(legacy_suppression.legacy_multiclass_nms(bboxes, scores, *limits, *options))[0]


def locality_aware_nms(
    bboxes: TensorLike,
    scores: TensorLike,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    nms_threshold: float = 0.3,
    normalized: bool = True,
    nms_eta: float = 1.0,
    background_label: int = -1,
    name: str | None = None,
) -> TensorLike:
    """`multiclass_nms` of one class, once the boxes that follow and overlap are merged."""
    limits = score_threshold, nms_top_k, keep_top_k, nms_threshold
    options = normalized, nms_eta, background_label
    return _fixed(legacy_suppression.legacy_locality_aware_nms(bboxes, scores, *limits, *options))[
        0
    ]


def matrix_nms(
    bboxes: TensorLike,
    scores: TensorLike,
    score_threshold: float,
    post_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    use_gaussian: bool = False,
    gaussian_sigma: float = 2.0,
    background_label: int = 0,
    normalized: bool = True,
    return_index: bool = False,
    name: str | None = None,
) -> TensorLike | tuple[TensorLike, ...]:
    """See `paddle.vision.ops.matrix_nms`."""
    limits = score_threshold, nms_top_k, keep_top_k, post_threshold
    options = use_gaussian, gaussian_sigma, background_label, normalized
    rows, index, _ = legacy_suppression.legacy_matrix_nms(bboxes, scores, *limits, *options)
    return _fixed(rows, index) if return_index else _fixed(rows)[0]


def detection_output(
    loc: TensorLike,
    scores: TensorLike,
    prior_box: TensorLike,
    prior_box_var: TensorLike,
    background_label: int = 0,
    nms_threshold: float = 0.3,
    nms_top_k: int = 400,
    keep_top_k: int = 200,
    score_threshold: float = 0.01,
    nms_eta: float = 1.0,
    return_index: bool = False,
) -> TensorLike | tuple[TensorLike, ...]:
    """SSD's detections: `multiclass_nms` of the decoded boxes and the softmax of the scores."""
    boxes = box_coder(prior_box, prior_box_var, loc, "decode_center_size")
    operands = boxes, shape.transpose(softmax(scores), [0, 2, 1])
    options = score_threshold, nms_top_k, keep_top_k, nms_threshold, True, nms_eta, background_label
    if return_index:
        return _fixed(*legacy_suppression.legacy_multiclass_nms2(*operands, *options))
    return _fixed(legacy_suppression.legacy_multiclass_nms(*operands, *options))[0]


def retinanet_detection_output(
    bboxes: Sequence[TensorLike],
    scores: Sequence[TensorLike],
    anchors: Sequence[TensorLike],
    im_info: TensorLike,
    score_threshold: float = 0.05,
    nms_top_k: int = 1000,
    keep_top_k: int = 100,
    nms_threshold: float = 0.3,
    nms_eta: float = 1.0,
) -> TensorLike:
    """Rows of class, score and box, from the deltas and scores of each pyramid level."""
    operands = bboxes, scores, anchors, im_info
    options = score_threshold, nms_top_k, keep_top_k, nms_threshold, nms_eta
    return _fixed(legacy_suppression.legacy_retinanet_detection_output(*operands, *options))[0]


def generate_proposals(
    scores: TensorLike,
    bbox_deltas: TensorLike,
    im_info: TensorLike,
    anchors: TensorLike,
    variances: TensorLike,
    pre_nms_top_n: int = 6000,
    post_nms_top_n: int = 1000,
    nms_thresh: float = 0.5,
    min_size: float = 0.1,
    eta: float = 1.0,
    return_rois_num: bool = False,
    name: str | None = None,
) -> tuple[TensorLike, ...]:
    """Faster R-CNN's proposals and their scores, and perhaps how many are from each image.

    Before release 2.0 those numbers are running totals.
    """
    operands = scores, bbox_deltas, im_info, anchors, variances
    options = pre_nms_top_n, post_nms_top_n, nms_thresh, min_size, eta
    *found, counts, ends = legacy_suppression.legacy_generate_proposals(*operands, *options)
    return _fixed(*found, counts if release.counts_boxes else ends)[: 2 + bool(return_rois_num)]


def distribute_fpn_proposals(
    fpn_rois: TensorLike,
    min_level: int,
    max_level: int,
    refer_level: int,
    refer_scale: int,
    rois_num: TensorLike | None = None,
    name: str | None = None,
) -> tuple[TensorLike | list[TensorLike], ...]:
    """The boxes of each pyramid level, where each box went, and if given the counts per image."""
    levels = min_level, max_level, refer_level, refer_scale
    rois, counts, places = pyramids.distribute_fpn_proposals(fpn_rois, rois_num, *levels, True)
    return (rois, places) if rois_num is None else (rois, places, counts)


def collect_fpn_proposals(
    multi_rois: Sequence[TensorLike],
    multi_scores: Sequence[TensorLike],
    min_level: int,
    max_level: int,
    post_nms_top_n: int,
    rois_num_per_level: Sequence[TensorLike] | None = None,
    name: str | None = None,
) -> TensorLike | tuple[TensorLike, ...]:
    """The best boxes of all levels, grouped by image, and if given the counts per image."""
    operands = (levels[: max_level - min_level + 1] for levels in (multi_rois, multi_scores))
    found = _fixed(*pyramids.collect_fpn_proposals(*operands, rois_num_per_level, post_nms_top_n))
    return found[0] if rois_num_per_level is None else found


def box_clip(input: TensorLike, im_info: TensorLike, name: str | None = None) -> TensorLike:
    """The boxes, moved into their images as those were before they were resized."""
    return legacy_detection.box_clip(input, im_info)


def detection_map(
    detect_res: TensorLike,
    label: TensorLike,
    class_num: int,
    background_label: int = 0,
    overlap_threshold: float = 0.3,
    evaluate_difficult: bool = True,
    has_state: TensorLike | None = None,
    input_states: Sequence[TensorLike] | None = None,
    out_states: Sequence[TensorLike] | None = None,
    ap_version: str = "integral",
) -> TensorLike:
    """The mean average precision. Three states carry it from batch to batch while `has_state`."""
    operands = detect_res, label, has_state, *(input_states or [None] * 3)
    options = class_num, background_label, overlap_threshold, evaluate_difficult, ap_version
    *states, mean = legacy_detection_map(*operands, *options)
    for target, state in zip(out_states or (), states, strict=False):
        store(target, state)
    return mean


export(globals())
