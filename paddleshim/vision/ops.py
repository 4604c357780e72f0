"""`paddle.vision.ops`: the operators of object detectors. Boxes are `[x1, y1, x2, y2]`."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from paddleshim import nn
from paddleshim._core.aliases import IntsLike, PaddingLike, TensorLike
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._core.tensor import TensorBase
from paddleshim._kernels import boxes as _boxes
from paddleshim._kernels import image_files as _files
from paddleshim._kernels import pyramids, regions, suppression, yolo
from paddleshim._kernels.axes import AssertedError
from paddleshim._kernels.gather import gather
from paddleshim._kernels.search import argsort, nonzero
from paddleshim._kernels.spatial import per_axis
from paddleshim.framework.param_attr import ParamAttrLike
from paddleshim.tensor.manipulation import concat

read_file = public(_files.read_file)
decode_jpeg = public(_files.decode_jpeg)


def _numbers(name: str, values: Any, kind: type) -> list[Any]:
    if isinstance(values, (int, float, str, TensorBase)):
        raise TypeError(f"{name} must be a list of numbers, but received {values!r}")
    return [kind(value) for value in values]


@public
def yolo_loss(
    x: TensorLike,
    gt_box: TensorLike,
    gt_label: TensorLike,
    anchors: Sequence[int],
    anchor_mask: Sequence[int],
    class_num: int,
    ignore_thresh: float,
    downsample_ratio: int,
    gt_score: TensorLike = None,
    use_label_smooth: bool = True,
    name: str | None = None,
    scale_x_y: float = 1.0,
) -> TensorLike:
    """YOLOv3's loss for each image. `gt_box` holds centres and sizes as shares of the image."""
    chosen = _numbers("anchors", anchors, int), _numbers("anchor_mask", anchor_mask, int)
    options = class_num, ignore_thresh, downsample_ratio, use_label_smooth, scale_x_y
    return yolo.yolo_loss(x, gt_box, gt_label, gt_score, *chosen, *options)[0]


@public
def yolo_box(
    x: TensorLike,
    img_size: TensorLike,
    anchors: Sequence[int],
    class_num: int,
    conf_thresh: float,
    downsample_ratio: int,
    clip_bbox: bool = True,
    name: str | None = None,
    scale_x_y: float = 1.0,
    iou_aware: bool = False,
    iou_aware_factor: float = 0.5,
) -> TensorLike:
    """The boxes and class scores that a YOLOv3 head predicts, for images of `img_size`."""
    head = _numbers("anchors", anchors, int), class_num, conf_thresh, downsample_ratio
    return yolo.yolo_box(x, img_size, *head, clip_bbox, scale_x_y, iou_aware, iou_aware_factor)


@public
def prior_box(
    input: TensorLike,
    image: TensorLike,
    min_sizes: Any,
    max_sizes: Any = None,
    aspect_ratios: Any = [1.0],  # noqa: B006
    variance: Any = [0.1, 0.1, 0.2, 0.2],  # noqa: B006
    flip: bool = False,
    clip: bool = False,
    steps: Any = [0.0, 0.0],  # noqa: B006
    offset: float = 0.5,
    min_max_aspect_ratios_order: bool = False,
    name: str | None = None,
) -> Sequence[TensorLike]:
    """SSD's anchors for each cell of `input`, and their variances: `[H, W, anchors, 4]`."""
    given = min_sizes, () if max_sizes is None else max_sizes, aspect_ratios, variance, steps
    *lists, steps = (np.asarray(numbers, float).ravel().tolist() for numbers in given)
    if len(steps) != 2:
        raise ValueError(f"steps must be a width and a height, but received {steps}")
    order = min_max_aspect_ratios_order
    return _boxes.prior_box(input, image, *lists, flip, clip, *steps, offset, order)


@public
def box_coder(
    prior_box: TensorLike,
    prior_box_var: Any,
    target_box: TensorLike,
    code_type: str = "encode_center_size",
    box_normalized: bool = True,
    axis: int = 0,
    name: str | None = None,
) -> TensorLike:
    """Boxes as offsets from prior boxes, or back. `prior_box_var` is a tensor or four numbers."""
    variance = []
    if isinstance(prior_box_var, (list, tuple)):
        variance, prior_box_var = _numbers("prior_box_var", prior_box_var, float), None
        if len(variance) != 4:
            raise AssertedError(f"prior_box_var must have 4 numbers, but received {variance}")
    options = code_type, box_normalized, axis, variance
    return _boxes.box_coder(prior_box, prior_box_var, target_box, *options)


@public
def deform_conv2d(
    x: TensorLike,
    offset: TensorLike,
    weight: TensorLike,
    bias: TensorLike = None,
    stride: IntsLike = 1,
    padding: PaddingLike = 0,
    dilation: IntsLike = 1,
    deformable_groups: int = 1,
    groups: int = 1,
    mask: TensorLike = None,
    name: str | None = None,
) -> TensorLike:
    """A convolution whose taps are moved by `offset` and, in version 2, scaled by `mask`."""
    strides, dilations = per_axis(stride, 2, "stride"), per_axis(dilation, 2, "dilation")
    window = strides, per_axis(padding, 2, "padding", 0), dilations
    y = regions.deformable_conv(x, offset, weight, mask, *window, deformable_groups, groups, 1)
    return y if bias is None else y + bias.reshape([-1, 1, 1])


class DeformConv2D(nn.Layer):
    """`deform_conv2d` with its own weight and bias."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: IntsLike,
        stride: IntsLike = 1,
        padding: PaddingLike = 0,
        dilation: IntsLike = 1,
        deformable_groups: int = 1,
        groups: int = 1,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
    ) -> None:
        super().__init__()
        if weight_attr is False:
            raise AssertionError("a convolution needs a weight, so weight_attr cannot be False")
        if in_channels % groups or groups < 0:
            raise ValueError(f"groups={groups} must divide in_channels={in_channels}")
        self._in_channels, self._out_channels = in_channels, out_channels
        self._deformable_groups, self._groups = deformable_groups, groups
        self._kernel_size = per_axis(kernel_size, 2, "kernel_size")
        self._stride = per_axis(stride, 2, "stride")
        self._padding = per_axis(padding, 2, "padding", 0)
        self._dilation = per_axis(dilation, 2, "dilation")
        spread = math.sqrt(2 / (in_channels * math.prod(self._kernel_size)))
        self.weight = self.create_parameter(
            [out_channels, in_channels // groups, *self._kernel_size],
            weight_attr,
            default_initializer=nn.initializer.Normal(0.0, spread),
        )
        self.bias = self.create_parameter([out_channels], bias_attr, is_bias=True)

    def forward(self, x: TensorLike, offset: TensorLike, mask: TensorLike = None) -> TensorLike:
        window = self._stride, self._padding, self._dilation
        groups = self._deformable_groups, self._groups
        return deform_conv2d(x, offset, self.weight, self.bias, *window, *groups, mask)


@public
def distribute_fpn_proposals(
    fpn_rois: TensorLike,
    min_level: int,
    max_level: int,
    refer_level: int,
    refer_scale: int,
    pixel_offset: bool = False,
    rois_num: Any = None,
    name: str | None = None,
) -> Any:
    """The boxes of each pyramid level, where each box went, and each level's `rois_num`."""
    if not 0 < min_level < max_level < min_level + 99:
        raise AssertedError(f"there must be 2 to 99 positive levels, not {min_level}..{max_level}")
    levels, counts, restore = pyramids.distribute_fpn_proposals(
        fpn_rois, rois_num, min_level, max_level, refer_level, refer_scale, pixel_offset
    )
    return levels, restore, None if rois_num is None else counts


@public
def generate_proposals(
    scores: TensorLike,
    bbox_deltas: TensorLike,
    img_size: TensorLike,
    anchors: TensorLike,
    variances: TensorLike,
    pre_nms_top_n: int = 6000,
    post_nms_top_n: int = 1000,
    nms_thresh: float = 0.5,
    min_size: float = 0.1,
    eta: float = 1.0,
    pixel_offset: bool = False,
    return_rois_num: bool = False,
    name: str | None = None,
) -> Any:
    """Faster R-CNN's proposals, their scores, and how many are from each image or else None."""
    options = pre_nms_top_n, post_nms_top_n, nms_thresh, min_size, eta, pixel_offset
    rois, probabilities, counts = suppression.generate_proposals(
        scores, bbox_deltas, img_size, anchors, variances, *options
    )
    return rois, probabilities, counts if return_rois_num else None


def _bins(output_size: Any) -> list[int]:
    if not isinstance(output_size, (int, tuple, list)):
        raise TypeError(f"output_size must be an int or two, but received {output_size!r}")
    return per_axis(output_size, 2, "output_size")


@public
def roi_align(
    x: TensorLike,
    boxes: TensorLike,
    boxes_num: TensorLike,
    output_size: IntsLike,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = True,
    name: str | None = None,
) -> TensorLike:
    """Each box of `x` resampled to `output_size`. `boxes_num` counts each image's boxes."""
    options = spatial_scale, sampling_ratio, aligned
    return regions.roi_align(x, boxes, boxes_num, *_bins(output_size), *options)


@public
def roi_pool(
    x: TensorLike,
    boxes: TensorLike,
    boxes_num: TensorLike,
    output_size: IntsLike,
    spatial_scale: float = 1.0,
    name: str | None = None,
) -> TensorLike:
    """Each box of `x` max-pooled to `output_size`. `boxes_num` counts each image's boxes."""
    return regions.roi_pool(x, boxes, boxes_num, *_bins(output_size), spatial_scale)


@public
def psroi_pool(
    x: TensorLike,
    boxes: TensorLike,
    boxes_num: TensorLike,
    output_size: IntsLike,
    spatial_scale: float = 1.0,
    name: str | None = None,
) -> TensorLike:
    """Each box of `x` average-pooled to `output_size`, with separate channels for each bin."""
    bins = _bins(output_size)
    if x.ndim != 4:
        raise AssertedError(f"x must be [N, C, H, W], but its shape is {list(x.shape)}")
    channels = x.shape[1] // math.prod(bins)
    return regions.psroi_pool(x, boxes, boxes_num, *bins, channels, spatial_scale)


class _RegionLayer(nn.Layer):
    def __init__(self, output_size: Any, spatial_scale: float = 1.0) -> None:
        super().__init__()
        self.output_size, self.spatial_scale = output_size, spatial_scale

    def extra_repr(self) -> str:
        return f"output_size={self.output_size}, spatial_scale={self.spatial_scale}"


class RoIAlign(_RegionLayer):
    """`roi_align` as a layer."""

    def forward(self, x: Any, boxes: Any, boxes_num: Any, aligned: bool = True) -> TensorLike:
        return roi_align(x, boxes, boxes_num, self.output_size, self.spatial_scale, -1, aligned)


class RoIPool(_RegionLayer):
    """`roi_pool` as a layer."""

    def forward(self, x: TensorLike, boxes: TensorLike, boxes_num: TensorLike) -> TensorLike:
        return roi_pool(x, boxes, boxes_num, self.output_size, self.spatial_scale)


class PSRoIPool(_RegionLayer):
    """`psroi_pool` as a layer."""

    def forward(self, x: TensorLike, boxes: TensorLike, boxes_num: TensorLike) -> TensorLike:
        return psroi_pool(x, boxes, boxes_num, self.output_size, self.spatial_scale)


def _nms_by_category(boxes: Any, threshold: float, category_idxs: Any, categories: Any) -> Any:
    """The boxes that are kept within each of `categories`, in order. Others are dropped."""
    _boxes.check_shape("category_idxs", category_idxs, boxes.shape[0])
    members = [nonzero(category_idxs == int(one)).flatten() for one in categories]
    kept = [gather(rows, suppression.nms(gather(boxes, rows), threshold)) for rows in members]
    return argsort(concat(kept), 0)[0]


@public
def nms(
    boxes: Any,
    iou_threshold: float = 0.3,
    scores: Any = None,
    category_idxs: TensorLike = None,
    categories: Any = None,
    top_k: int | None = None,
) -> TensorLike:
    """The indices of the first `top_k` boxes that no better box of their category overlaps.

    Without `scores`, earlier boxes are better.
    """
    if category_idxs is not None and categories is None:
        raise AssertedError("category_idxs needs categories, the list of the ids that it holds")
    if scores is not None:
        _boxes.check_shape("scores", scores, boxes.shape[0])
        order = argsort(scores, 0, True)[1]
        boxes = gather(boxes, order)
        category_idxs = None if category_idxs is None else gather(category_idxs, order)
    if category_idxs is None:
        kept = suppression.nms(boxes, iou_threshold)
    else:
        kept = _nms_by_category(boxes, iou_threshold, category_idxs, categories)
    kept = kept if top_k is None else kept[:top_k]
    return kept if scores is None else gather(order, kept)


@public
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
    return_rois_num: bool = True,
    name: str | None = None,
) -> Any:
    """Lower the scores of overlapped boxes. Gives `[class, score, *box]` rows, counts, indices."""
    limits = score_threshold, nms_top_k, keep_top_k, post_threshold
    options = use_gaussian, gaussian_sigma, background_label, normalized
    rows, indices, counts = suppression.matrix_nms(bboxes, scores, *limits, *options)
    return rows, counts if return_rois_num else None, indices if return_index else None


class ConvNormActivation(nn.Sequential):
    """A convolution that by default keeps the size at stride 1, a norm and an activation."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: IntsLike = 3,
        stride: IntsLike = 1,
        padding: PaddingLike | None = None,
        groups: int = 1,
        norm_layer: Callable[[int], nn.Layer] | None = nn.BatchNorm2D,
        activation_layer: Callable[[], nn.Layer] | None = nn.ReLU,
        dilation: int = 1,
        bias: Any = None,
    ) -> None:
        if padding is None:
            padding = [
                (size - 1) // 2 * dilation for size in per_axis(kernel_size, 2, "kernel_size")
            ]
        window = kernel_size, stride, padding, dilation, groups
        bias = norm_layer is None if bias is None else bias
        super().__init__(
            nn.Conv2D(in_channels, out_channels, *window, bias_attr=bias),
            *([norm_layer(out_channels)] if norm_layer else []),
            *([activation_layer()] if activation_layer else []),
        )


export(globals())
