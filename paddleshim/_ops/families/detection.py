"""Boxes, regions, suppression and deformable convolution."""

from __future__ import annotations

from typing import Any

from paddleshim._ops.builders import builds, few, k
from paddleshim._ops.lowering import Lowering, lowers
from paddleshim._ops.schema import Attribute as A
from paddleshim._ops.schema import define


def _floats(*default: float) -> A:
    return A(list(default), type="floats")


# Suppression

_LIMITS = {"score_threshold": 0.0, "nms_top_k": -1, "keep_top_k": -1}
_NMS = {**_LIMITS, "nms_threshold": 0.3, "normalized": True, "nms_eta": 1.0, "background_label": 0}
define("nms", "x:Boxes -> out:KeepBoxesIdxs", threshold=A(1.0, "iou_threshold"))
define(
    "multiclass_nms3 legacy_multiclass_nms2:multiclass_nms2=multiclass_nms3",
    "bboxes:BBoxes scores rois_num? -> out index? nms_rois_num?",
    **_NMS,
)
define("legacy_multiclass_nms:multiclass_nms=multiclass_nms3", "bboxes:BBoxes scores", **_NMS)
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
define(
    "generate_proposals:generate_proposals_v2",
    "scores bbox_deltas im_shape anchors variances -> rpn_rois rpn_roi_probs rpn_rois_num?",
    pre_nms_top_n=A(6000, "pre_nms_topN"),
    post_nms_top_n=A(1000, "post_nms_topN"),
    nms_thresh=0.5,
    min_size=0.1,
    eta=1.0,
    pixel_offset=True,
)

# Boxes

define(
    "prior_box",
    "input image -> out:Boxes var:Variances",
    **dict.fromkeys(["min_sizes", "max_sizes", "aspect_ratios", "variances"], _floats()),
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
    variance=_floats(),
)
define(
    "distribute_fpn_proposals",
    "fpn_rois rois_num? -> multi_fpn_rois* multi_level_rois_num:MultiLevelRoIsNum*? restore_index",
    "-> MultiFpnRois RestoreIndex MultiLevelRoIsNum",
    **dict.fromkeys(["min_level", "max_level", "refer_level", "refer_scale"], 0),
    pixel_offset=True,
)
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
    "deformable_conv legacy_deformable_conv:deformable_conv_v1=deformable_conv",
    "x:Input offset filter mask? -> out:Output",
    **_DEFORMED,
)


@lowers("deformable_conv")
def _deformable_conv(to: Lowering, im2col_step: int, **arguments: Any) -> Any:
    """Paddle wants the step to divide the batch."""
    is_old = to.legacy and arguments["mask"] is None
    return to.emit("legacy_deformable_conv" if is_old else to.name, im2col_step=1, **arguments)
