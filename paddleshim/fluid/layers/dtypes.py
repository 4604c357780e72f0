"""The dtypes that the layers of Paddle 1.8 take while a program is built."""

from __future__ import annotations

import functools
import inspect
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from paddleshim._core.tensor import TensorBase
from paddleshim._core.versions import release
from paddleshim._ir.recorder import in_dynamic_mode
from paddleshim.base.data_feeder import check_dtype, check_type, check_variable_and_dtype

_FLOATS, _INTEGERS = "float32 float64", "int32 int64"
_NUMBERS = f"{_FLOATS} {_INTEGERS}"

#: By the dtypes allowed: `layer` for its first argument, and `layer.argument` for another.
_TAKEN = {
    "bool": "reduce_all reduce_any",
    "float32": """clip_by_norm cos_sim cos_sim.Y crop log_loss log_loss.label lrn margin_rank_loss
        rank_loss rank_loss.left rank_loss.right""",
    "int64": "embedding hsigmoid.label nce.label shard_index",
    _INTEGERS: """auc.label gather_tree gather_tree.parents index_sample.index index_select.index
        mean_iou mean_iou.label multiplex.index one_hot""",
    _FLOATS: """add_position_encoding addmm.x addmm.y affine_channel affine_grid auc dist dist.y
        fsp_matrix fsp_matrix.y grid_sampler grid_sampler.grid group_norm gru_unit gru_unit.hidden
        hsigmoid huber_loss huber_loss.label inplace_abn instance_norm kldiv_loss kldiv_loss.target
        l2_normalize label_smooth layer_norm log log1p logsumexp lstm_unit maxout mish mse_loss
        mse_loss.label nce npair_loss npair_loss.positive pixel_shuffle prelu selu similarity_focus
        smooth_l1 smooth_l1.y spectral_norm square_error_cost square_error_cost.label
        teacher_student_sigmoid_loss teacher_student_sigmoid_loss.label temporal_shift unfold
        uniform_random.dtype uniform_random_batch_size_like.dtype
        box_clip box_clip.im_info deformable_conv deformable_conv.offset
        deformable_roi_pooling deformable_roi_pooling.rois deformable_roi_pooling.trans
        density_prior_box generate_proposal_labels generate_proposals.im_info locality_aware_nms
        locality_aware_nms.scores matrix_nms matrix_nms.scores multiclass_nms multiclass_nms.scores
        polygon_box_transform retinanet_detection_output.im_info retinanet_target_assign
        retinanet_target_assign.anchor_box retinanet_target_assign.anchor_var
        retinanet_target_assign.cls_logits retinanet_target_assign.gt_boxes
        retinanet_target_assign.im_info roi_align roi_align.rois rpn_target_assign
        rpn_target_assign.anchor_box rpn_target_assign.anchor_var rpn_target_assign.cls_logits
        rpn_target_assign.gt_boxes rpn_target_assign.im_info sigmoid_focal_loss""",
    "int32": """generate_proposal_labels.gt_classes generate_proposal_labels.is_crowd
        retinanet_target_assign.gt_labels retinanet_target_assign.is_crowd
        rpn_target_assign.is_crowd sigmoid_focal_loss.fg_num sigmoid_focal_loss.label""",
    f"{_FLOATS} float16": """accuracy batch_norm bpr_loss brelu clip continuous_value_model conv2d
        cross_entropy dropout elu embedding.dtype hard_shrink hard_sigmoid hard_swish leaky_relu
        matmul matmul.y mean mul mul.y relu relu6 sigmoid_cross_entropy_with_logits sign soft_relu
        softmax softshrink stanh swish thresholded_relu""",
    f"{_FLOATS} int64": "npair_loss.labels",
    _NUMBERS: """addcmul crop_tensor dot dot.y increment index_sample index_select isfinite
        pad_constant_like.y pow range.dtype reduce_mean reduce_sum strided_slice unique
        unique_with_counts""",
    f"{_NUMBERS} float16": """adaptive_pool2d adaptive_pool3d elementwise_add elementwise_div
        elementwise_max elementwise_min elementwise_mul elementwise_sub kron pad pad2d
        pad_constant_like pool2d pool3d space_to_depth t trace transpose""",
    f"{_NUMBERS} bool": "Print expand expand_as expand_as.target_tensor ones_like zeros_like",
    f"{_NUMBERS} bool float16": "fill_constant.dtype ones.dtype zeros.dtype",
    f"{_NUMBERS} bool float16 uint8": "cast",
    f"{_NUMBERS} bool float16 int8 uint8": "cast.dtype",
    f"{_NUMBERS} float16 int8": "squeeze",
    f"{_NUMBERS} int16 uint8": "argmax argmin argsort",
}
#: The Python types of some other arguments.
_TYPES: dict[str, tuple[type, ...]] = {
    "one_hot.depth": (int, TensorBase),
    "locality_aware_nms.score_threshold": (float,),
    "locality_aware_nms.nms_top_k": (int,),
    "locality_aware_nms.keep_top_k": (int,),
    "locality_aware_nms.nms_threshold": (float,),
    "locality_aware_nms.normalized": (bool,),
    "locality_aware_nms.nms_eta": (float,),
    "locality_aware_nms.background_label": (int,),
    "squeeze.axes": (list, tuple),
    "pool2d.use_cudnn": (bool,),
    "pool3d.use_cudnn": (bool,),
}
#: The same for the first input of each eager layer.
_TAKEN_BY_CLASSES = {
    _FLOATS: "BilinearTensorProduct GroupNorm GRUUnit InstanceNorm LayerNorm PRelu TreeConv",
    f"{_FLOATS} float16": "Conv2D Conv2DTranspose Linear Pool2D",
    "int64": "Embedding",
}


def _checking(name: str, layer: Callable[..., Any], taken: dict[str, list[str]]) -> Any:
    @functools.wraps(layer)
    def checked(*args: Any, **kwargs: Any) -> Any:
        if not (release.takes_more_dtypes or in_dynamic_mode()):
            parameters = list(inspect.signature(layer).parameters)
            given = dict(zip(parameters, args, strict=False)) | kwargs
            for argument, dtypes in taken.items():
                if (argument := argument or parameters[0]) in given:
                    check = check_dtype if argument == "dtype" else check_variable_and_dtype
                    check(given[argument], argument, dtypes, name)
            for argument in (key for key in given if f"{name}.{key}" in _TYPES):
                check_type(given[argument], argument, _TYPES[f"{name}.{argument}"], name)
        return layer(*args, **kwargs)

    return checked


def check_dtypes(scope: dict[str, Any]) -> None:
    """Have the layers of a namespace refuse, as Paddle 1.8, what that release refuses."""
    layers: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for dtypes, entries in _TAKEN.items():
        for name, _, argument in (entry.partition(".") for entry in entries.split()):
            layers[name][argument] = dtypes.split()
    scope.update({name: _checking(name, scope[name], taken) for name, taken in layers.items()})


def check_dtypes_of_classes(scope: dict[str, Any]) -> None:
    """The same for the eager layers of a namespace, when they are recorded."""
    for dtypes, names in _TAKEN_BY_CLASSES.items():
        for name in names.split():
            forward = scope[name].forward
            first = list(inspect.signature(forward).parameters)[1]
            scope[name].forward = _checking(name, forward, {first: dtypes.split()})
