"""What a detector is trained towards. The LoD of the true boxes says which image each is in."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.errors import check_choice
from paddleshim._core.kernel import cast
from paddleshim._core.namespace import export
from paddleshim._kernels import box_matching, box_sampling, gather, shape
from paddleshim.fluid.layers.detection import _fixed, box_coder, iou_similarity
from paddleshim.nn import functional as F


def bipartite_match(
    dist_matrix: TensorLike,
    match_type: str | None = None,
    dist_threshold: float | None = None,
    name: str | None = None,
) -> tuple[TensorLike, TensorLike]:
    """For each image and column, the row that it is matched with, and how alike the two are."""
    threshold = 0.5 if dist_threshold is None else dist_threshold
    return box_matching.bipartite_match(dist_matrix, match_type or "bipartite", threshold)


def target_assign(
    input: TensorLike,
    matched_indices: TensorLike,
    negative_indices: TensorLike | None = None,
    mismatch_value: int | None = None,
    name: str | None = None,
) -> tuple[TensorLike, ...]:
    """The row of `input` that each prior box is matched with, and 1 for a match or a negative."""
    operands = input, matched_indices, negative_indices
    return _fixed(*box_matching.legacy_target_assign(*operands, mismatch_value or 0))


def ssd_loss(
    location: Any,
    confidence: TensorLike,
    gt_box: TensorLike,
    gt_label: TensorLike,
    prior_box: TensorLike,
    prior_box_var: TensorLike | None = None,
    background_label: int = 0,
    overlap_threshold: float = 0.5,
    neg_pos_ratio: float = 3.0,
    neg_overlap: float = 0.5,
    loc_loss_weight: float = 1.0,
    conf_loss_weight: float = 1.0,
    match_type: str = "per_prediction",
    mining_type: str = "max_negative",
    normalize: bool = True,
    sample_size: int | None = None,
) -> TensorLike:
    """A column of each image's loss: for the boxes that match, and for the worst that do not."""
    check_choice("mining_type", mining_type, ["max_negative"])
    overlaps, labels = iou_similarity(gt_box, prior_box), shape.reshape(gt_label, [-1, 1, 1])
    matches, alike = bipartite_match(overlaps, match_type, overlap_threshold)
    classes, _ = target_assign(labels, matches, None, background_label)
    errors: Any = F.softmax_with_cross_entropy(confidence, cast(classes, "int64"))
    mining = neg_pos_ratio, neg_overlap, sample_size or 0, mining_type
    hardness = shape.flatten(errors, 1, 2)
    negatives, _ = box_matching.legacy_mine_hard_examples(hardness, None, matches, alike, *mining)
    _, scored = target_assign(labels, matches, negatives, background_label)
    encoded = box_coder(prior_box, prior_box_var, gt_box)
    deltas, placed = target_assign(encoded, matches, None, background_label)
    misses = F.smooth_l1_loss(location, deltas, "none").sum(2, keepdim=True)
    losses = (conf_loss_weight * errors * scored + loc_loss_weight * misses * placed).sum(1)
    return losses / placed.sum() if normalize else losses


def _for_anchors(
    bbox_pred: TensorLike, cls_logits: TensorLike, classes: int, assigned: Sequence[TensorLike]
) -> tuple[TensorLike, ...]:
    moved, scored, deltas, labels, *others = _fixed(*assigned)
    logits = gather.gather(shape.reshape(cls_logits, [-1, classes]), scored)
    return logits, gather.gather(shape.reshape(bbox_pred, [-1, 4]), moved), labels, deltas, *others


def rpn_target_assign(
    bbox_pred: TensorLike,
    cls_logits: TensorLike,
    anchor_box: TensorLike,
    anchor_var: TensorLike,
    gt_boxes: TensorLike,
    is_crowd: TensorLike,
    im_info: TensorLike,
    rpn_batch_size_per_im: int = 256,
    rpn_straddle_thresh: float = 0.0,
    rpn_fg_fraction: float = 0.5,
    rpn_positive_overlap: float = 0.7,
    rpn_negative_overlap: float = 0.3,
    use_random: bool = True,
) -> tuple[TensorLike, ...]:
    """The logits and deltas of the anchors drawn, their targets, and the weights of the deltas.

    As in Paddle, `anchor_var` plays no part.
    """
    limits = rpn_batch_size_per_im, rpn_straddle_thresh, rpn_positive_overlap, rpn_negative_overlap
    operands = anchor_box, gt_boxes, is_crowd, im_info
    assigned = box_sampling.legacy_rpn_target_assign(
        *operands, *limits, rpn_fg_fraction, use_random
    )
    return _for_anchors(bbox_pred, cls_logits, 1, assigned)


def retinanet_target_assign(
    bbox_pred: TensorLike,
    cls_logits: TensorLike,
    anchor_box: TensorLike,
    anchor_var: TensorLike,
    gt_boxes: TensorLike,
    gt_labels: TensorLike,
    is_crowd: TensorLike,
    im_info: TensorLike,
    num_classes: int = 1,
    positive_overlap: float = 0.5,
    negative_overlap: float = 0.4,
) -> tuple[TensorLike, ...]:
    """As `rpn_target_assign`, with all anchors and their classes, and last the objects' count."""
    operands = anchor_box, gt_boxes, gt_labels, is_crowd, im_info
    overlaps = positive_overlap, negative_overlap
    assigned = box_sampling.legacy_retinanet_target_assign(*operands, *overlaps)
    return _for_anchors(bbox_pred, cls_logits, num_classes, assigned)


def generate_proposal_labels(
    rpn_rois: TensorLike,
    gt_classes: TensorLike,
    is_crowd: TensorLike,
    gt_boxes: TensorLike,
    im_info: TensorLike,
    batch_size_per_im: int = 256,
    fg_fraction: float = 0.25,
    fg_thresh: float = 0.25,
    bg_thresh_hi: float = 0.5,
    bg_thresh_lo: float = 0.0,
    bbox_reg_weights: Sequence[float] = (0.1, 0.1, 0.2, 0.2),
    class_nums: int | None = None,
    use_random: bool = True,
    is_cls_agnostic: bool = False,
    is_cascade_rcnn: bool = False,
    max_overlap: TensorLike | None = None,
    return_max_overlap: bool = False,
) -> tuple[TensorLike, ...]:
    """The boxes drawn for a detector's head, their classes, their deltas and two weights."""
    if class_nums is None:
        raise ValueError("class_nums must be given")
    operands = rpn_rois, gt_classes, is_crowd, gt_boxes, im_info, max_overlap
    limits = batch_size_per_im, fg_fraction, fg_thresh, bg_thresh_hi, bg_thresh_lo
    options = list(bbox_reg_weights), class_nums, use_random, is_cascade_rcnn, is_cls_agnostic
    drawn = _fixed(*box_sampling.legacy_generate_proposal_labels(*operands, *limits, *options))
    return drawn if return_max_overlap else drawn[:-1]


export(globals())
