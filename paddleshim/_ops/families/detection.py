"""Boxes, regions, suppression and deformable convolution."""

from __future__ import annotations

from typing import Any

from paddleshim._core.versions import release
from paddleshim._ops.builders import also_gives, builds, few, k
from paddleshim._ops.lowering import Lowering, lowers
from paddleshim._ops.schema import Attribute as A
from paddleshim._ops.schema import define, floats

# Suppression

_LIMITS = {"score_threshold": 0.0, "nms_top_k": -1, "keep_top_k": -1}
_NMS = {**_LIMITS, "nms_threshold": 0.3, "normalized": True, "nms_eta": 1.0, "background_label": 0}
_PROPOSING = {
    "pre_nms_top_n": A(6000, "pre_nms_topN"),
    "post_nms_top_n": A(1000, "post_nms_topN"),
    "nms_thresh": 0.5,
    "min_size": 0.1,
    "eta": 1.0,
}
define("nms", "x:Boxes -> out:KeepBoxesIdxs", threshold=A(1.0, "iou_threshold"))
define(
    "multiclass_nms3",
    "bboxes:BBoxes scores rois_num? -> out index? nms_rois_num?",
    **_NMS,
)
define("legacy_multiclass_nms2:multiclass_nms2", "bboxes:BBoxes scores -> out index~", **_NMS)
define("legacy_multiclass_nms:multiclass_nms", "bboxes:BBoxes scores", **_NMS)
define(
    "legacy_locality_aware_nms:locality_aware_nms",
    "bboxes:BBoxes scores",
    **_NMS | {"background_label": -1},
)
define(
    "legacy_retinanet_detection_output:retinanet_detection_output",
    "bboxes:BBoxes* scores* anchors* im_info",
    **_LIMITS,
    nms_threshold=0.3,
    nms_eta=1.0,
)
define(
    "matrix_nms",
    "bboxes:BBoxes scores -> out index? roisnum:RoisNum?",
    **_LIMITS,
    post_threshold=0.0,
    use_gaussian=False,
    gaussian_sigma=2.0,
    background_label=0,
    normalized=True,
)
lowers("legacy_matrix_nms")(lambda to, **arguments: to.emit("matrix_nms", **arguments))


@builds("matrix_nms")
def _matrix_nms(**arguments: Any) -> Any:
    return (k.matrix_nms if release.counts_boxes else k.legacy_matrix_nms)(**arguments)


define(
    "generate_proposals:generate_proposals_v2",
    "scores bbox_deltas im_shape anchors variances -> rpn_rois rpn_roi_probs rpn_rois_num?",
    **_PROPOSING,
    pixel_offset=True,
)
define(
    "legacy_generate_proposals:generate_proposals",
    "scores bbox_deltas im_info anchors variances "
    "-> rpn_rois rpn_roi_probs rpn_rois_num? rpn_rois_lod?",
    "-> RpnRois RpnRoiProbs RpnRoisNum",
    **_PROPOSING,
)

# Boxes

define(
    "prior_box",
    "input image -> out:Boxes var:Variances",
    **dict.fromkeys(["min_sizes", "max_sizes", "aspect_ratios", "variances"], floats([])),
    flip=True,
    clip=True,
    step_w=0.0,
    step_h=0.0,
    offset=0.5,
    min_max_aspect_ratios_order=False,
)
define(
    "box_coder",
    "prior_box prior_box_var? target_box -> output_box",
    code_type="encode_center_size",
    box_normalized=True,
    axis=0,
    variance=floats([]),
)
define(
    "distribute_fpn_proposals",
    "fpn_rois rois_num? -> multi_fpn_rois* multi_level_rois_num:MultiLevelRoIsNum*? restore_index",
    "-> MultiFpnRois RestoreIndex MultiLevelRoIsNum",
    **dict.fromkeys(["min_level", "max_level", "refer_level", "refer_scale"], 0),
    pixel_offset=True,
)
define(
    "collect_fpn_proposals",
    "multi_level_rois* multi_level_scores* multi_level_rois_num:MultiLevelRoIsNum*? "
    "-> fpn_rois rois_num?",
    post_nms_topn=A(0, "post_nms_topN"),
)
define(
    "anchor_generator",
    "input=x -> anchors variances_out:Variances",
    anchor_sizes=floats([], parameter="sizes"),
    aspect_ratios=floats([], parameter="ratios"),
    variances=floats([], parameter="variance"),
    stride=floats([16.0, 16.0]),
    offset=0.5,
)
define(
    "legacy_density_prior_box:density_prior_box=density_prior_box",
    "input image -> boxes variances_out:Variances",
    **dict.fromkeys(["variances", "fixed_sizes", "fixed_ratios"], floats([])),
    densities=[],
    clip=True,
    flatten_to_2d=False,
    step_w=0.0,
    step_h=0.0,
    offset=0.5,
)
define("box_clip", "input im_info -> output")
define("legacy_iou_similarity:iou_similarity=iou_similarity", "x y", box_normalized=True)
define(
    "legacy_polygon_box_transform:polygon_box_transform=polygon_box_transform", "input -> output"
)
define(
    "legacy_box_decoder_and_assign:box_decoder_and_assign=box_decoder_and_assign",
    "prior_box prior_box_var target_box box_score -> decode_box output_assign_box",
    box_clip=4.135,
)
define("yolo_box_head", "x", anchors=[], class_num=1)
define(
    "yolo_box",
    "x img_size -> boxes scores",
    anchors=[],
    class_num=1,
    conf_thresh=0.01,
    downsample_ratio=32,
    clip_bbox=True,
    scale_x_y=1.0,
    iou_aware=False,
    iou_aware_factor=0.5,
)
define(
    "yolo_loss:yolov3_loss",
    "x gt_box:GTBox gt_label:GTLabel gt_score:GTScore? "
    "-> loss objectness_mask~ gt_match_mask:GTMatchMask~",
    anchors=[],
    anchor_mask=[],
    class_num=1,
    ignore_thresh=0.7,
    downsample_ratio=32,
    use_label_smooth=True,
    scale_x_y=1.0,
)


@builds("distribute_fpn_proposals")
def _distribute(**arguments: Any) -> Any:
    few(arguments["max_level"] - arguments["min_level"])
    return tuple(k.distribute_fpn_proposals(**arguments))


@builds("collect_fpn_proposals")
def _collect(multi_level_rois_num: Any, **arguments: Any) -> Any:
    counts = multi_level_rois_num or None
    return tuple(k.collect_fpn_proposals(multi_level_rois_num=counts, **arguments))


@builds("yolo_box_head")
def _yolo_head(x: Any, anchors: list[int], class_num: int) -> Any:
    """Each anchor's sizes are exponentials, and its other numbers sigmoids."""
    by_anchor = k.unflatten(x, 1, [len(anchors) // 2, 5 + class_num])
    centres, sizes, scores = k.split(by_anchor, [2, 2, -1], 2)
    return k.flatten(k.concat([k.sigmoid(centres), k.exp(sizes), k.sigmoid(scores)], 2), 1, 2)


# Targets for training, and the measure of a detector

_TRUTH = "is_crowd im_info"
_TARGETS = (
    "location_index score_index target_bbox:TargetBBox target_label "
    "bbox_inside_weight:BBoxInsideWeight"
)
define(
    "bipartite_match",
    "dist_mat -> col_to_row_match_indices col_to_row_match_dist",
    match_type="bipartite",
    dist_threshold=0.5,
)
define(
    "legacy_target_assign:target_assign",
    "x match_indices neg_indices? -> out out_weight",
    mismatch_value=0,
)
define(
    "legacy_mine_hard_examples:mine_hard_examples",
    "cls_loss loc_loss? match_indices match_dist -> neg_indices updated_match_indices",
    "ClsLoss MatchIndices MatchDist",
    neg_pos_ratio=1.0,
    neg_dist_threshold=0.5,
    sample_size=0,
    mining_type="max_negative",
)
define(
    "legacy_rpn_target_assign:rpn_target_assign",
    f"anchor gt_boxes {_TRUTH} -> {_TARGETS}",
    rpn_batch_size_per_im=256,
    rpn_straddle_thresh=0.0,
    rpn_positive_overlap=0.7,
    rpn_negative_overlap=0.3,
    rpn_fg_fraction=0.25,
    use_random=True,
)
define(
    "legacy_retinanet_target_assign:retinanet_target_assign",
    f"anchor gt_boxes gt_labels {_TRUTH} -> {_TARGETS} foreground_number",
    positive_overlap=0.5,
    negative_overlap=0.4,
)
define(
    "legacy_generate_proposal_labels:generate_proposal_labels",
    "rpn_rois gt_classes is_crowd gt_boxes im_info max_overlap? -> rois labels_int32 bbox_targets "
    "bbox_inside_weights bbox_outside_weights max_overlap_with_gt:MaxOverlapWithGT?",
    batch_size_per_im=256,
    fg_fraction=0.25,
    fg_thresh=0.25,
    bg_thresh_hi=0.5,
    bg_thresh_lo=0.0,
    bbox_reg_weights=floats([0.1, 0.1, 0.2, 0.2]),
    class_nums=0,
    use_random=True,
    is_cascade_rcnn=False,
    is_cls_agnostic=False,
)
define(
    "legacy_generate_mask_labels:generate_mask_labels",
    "im_info gt_classes is_crowd gt_segms rois labels_int32 "
    "-> mask_rois roi_has_mask_int32 mask_int32",
    num_classes=0,
    resolution=0,
)
define(
    "legacy_detection_map:detection_map",
    "detect_res label has_state? pos_count? true_pos? false_pos? "
    "-> accum_pos_count accum_true_pos accum_false_pos m_ap:MAP",
    class_num=0,
    background_label=0,
    overlap_threshold=0.5,
    evaluate_difficult=True,
    ap_type="integral",
)

# Regions

_REGIONS = "x boxes:ROIs boxes_num:RoisNum?"
_BINS = {"pooled_height": 1, "pooled_width": 1}
_DEFORMED = {
    "strides": [1, 1],
    "paddings": [0, 0],
    "dilations": [1, 1],
    "deformable_groups": 1,
    "groups": 1,
    "im2col_step": 64,
}
define("roi_align", _REGIONS, **_BINS, spatial_scale=1.0, sampling_ratio=-1, aligned=False)
define("roi_pool", f"{_REGIONS} -> out arg_max:Argmax~", **_BINS, spatial_scale=1.0)
define("psroi_pool", _REGIONS, **_BINS, output_channels=1, spatial_scale=1.0)
define(
    "legacy_prroi_pool:prroi_pool",
    "x boxes:ROIs boxes_num:BatchRoINums?",
    **_BINS,
    spatial_scale=1.0,
)
define(
    "legacy_roi_perspective_transform:roi_perspective_transform",
    "x boxes:ROIs -> out mask transform_matrix out2_in_idx~ out2_in_weights~",
    spatial_scale=1.0,
    transformed_height=1,
    transformed_width=1,
)
define(
    "legacy_deformable_psroi_pooling:deformable_psroi_pooling",
    "input boxes:ROIs trans -> top_count output",
    no_trans=False,
    spatial_scale=1.0,
    output_dim=1,
    group_size=[1, 1],
    **_BINS,
    part_size=[1, 1],
    sample_per_part=1,
    trans_std=0.1,
)
define(
    "deformable_conv legacy_deformable_conv:deformable_conv_v1=deformable_conv",
    "x:Input offset filter mask? -> out:Output",
    **_DEFORMED,
)


also_gives("roi_pool", "arg_max")(lambda _, **arguments: k.roi_argmax(**arguments))


@lowers("deformable_conv")
def _deformable_conv(to: Lowering, im2col_step: int, **arguments: Any) -> Any:
    """Paddle wants the step to divide the batch."""
    is_old = to.legacy and arguments["mask"] is None
    return to.emit("legacy_deformable_conv" if is_old else to.name, im2col_step=1, **arguments)
