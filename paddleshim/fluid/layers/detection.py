"""Boxes, regions and the losses of detectors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._core.aliases import IntsLike, PaddingLike, TensorLike
from paddleshim._core.kernel import cast
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._kernels import legacy_detection, shape
from paddleshim._unsupported import NO_LOD
from paddleshim.fluid.layers.creation import fill_constant
from paddleshim.framework.param_attr import ParamAttrLike
from paddleshim.nn import functional as F
from paddleshim.static.nn import deform_conv2d
from paddleshim.tensor.arithmetic import clip
from paddleshim.tensor.creation import arange
from paddleshim.vision import ops

_VARIANCE = (0.1, 0.1, 0.2, 0.2)


@public
def prior_box(
    input: TensorLike,
    image: Any,
    min_sizes: Any,
    max_sizes: Any = None,
    aspect_ratios: Any = (1.0,),
    variance: Sequence[float] = _VARIANCE,
    flip: bool = False,
    clip: bool = False,
    steps: Sequence[float] = (0.0, 0.0),
    offset: float = 0.5,
    name: str | None = None,
    min_max_aspect_ratios_order: bool = False,
) -> Any:
    """See `paddle.vision.ops.prior_box`."""
    options = aspect_ratios, variance, flip, clip, steps, offset, min_max_aspect_ratios_order
    return ops.prior_box(input, image, min_sizes, max_sizes, *options)


@public
def anchor_generator(
    input: TensorLike,
    anchor_sizes: Any = None,
    aspect_ratios: Any = None,
    variance: Sequence[float] = _VARIANCE,
    stride: Sequence[float] | None = None,
    offset: float = 0.5,
    name: str | None = None,
) -> Any:
    """An anchor of each ratio and size at each cell of `input`, and their variances."""
    if not isinstance(stride, (list, tuple)) or len(stride) != 2:
        raise ValueError(f"stride must hold a width and a height, but received {stride!r}")
    sizes, ratios = (
        [float(x) for x in (given if isinstance(given, (list, tuple)) else [given])]
        for given in (anchor_sizes, aspect_ratios)
    )
    return legacy_detection.anchor_generator(input, sizes, ratios, variance, stride, offset)


@public
def box_coder(
    prior_box: Any,
    prior_box_var: Any,
    target_box: Any,
    code_type: str = "encode_center_size",
    box_normalized: bool = True,
    name: str | None = None,
    axis: int = 0,
) -> TensorLike:
    """See `paddle.vision.ops.box_coder`."""
    return ops.box_coder(prior_box, prior_box_var, target_box, code_type, box_normalized, axis)


@public
def iou_similarity(x: Any, y: Any, box_normalized: bool = True, name: str | None = None) -> Any:
    """The intersection over union of each box of `x` with each of `y`."""
    return legacy_detection.iou_similarity(x, y, box_normalized)


def _boxes_per_image(images: Any, boxes: Any, counts: Any) -> Any:
    if counts is not None:
        return counts
    if images.shape[0] != 1:
        raise NotImplementedError(f"more than one image needs rois_num=: {NO_LOD}")
    return fill_constant([1], "int32", shape.shape(boxes)[0])


@public
def roi_pool(
    input: TensorLike,
    rois: Any,
    pooled_height: int = 1,
    pooled_width: int = 1,
    spatial_scale: float = 1.0,
    rois_num: Any = None,
    name: str | None = None,
) -> TensorLike:
    """The maximum in each bin of each region."""
    counts = _boxes_per_image(input, rois, rois_num)
    return ops.roi_pool(input, rois, counts, (pooled_height, pooled_width), spatial_scale)


@public
def roi_align(
    input: TensorLike,
    rois: Any,
    pooled_height: int = 1,
    pooled_width: int = 1,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    rois_num: Any = None,
    name: str | None = None,
) -> TensorLike:
    """`paddle.vision.ops.roi_align` with `aligned=False`."""
    counts, size = _boxes_per_image(input, rois, rois_num), (pooled_height, pooled_width)
    return ops.roi_align(input, rois, counts, size, spatial_scale, sampling_ratio, aligned=False)


def deformable_conv(
    input: TensorLike,
    offset: Any,
    mask: TensorLike,
    num_filters: int,
    filter_size: IntsLike,
    stride: IntsLike = 1,
    padding: PaddingLike = 0,
    dilation: IntsLike = 1,
    groups: int | None = None,
    deformable_groups: int | None = None,
    im2col_step: int | None = None,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    modulated: bool = True,
    name: str | None = None,
) -> TensorLike:
    """`paddle.static.nn.deform_conv2d`, which uses `mask` only if `modulated`."""
    if modulated and mask is None:
        raise ValueError("a modulated convolution needs a mask")
    geometry = num_filters, filter_size, stride, padding, dilation, groups, deformable_groups or 1
    mask = mask if modulated else None
    return deform_conv2d(input, offset, mask, *geometry, 1, param_attr, bias_attr, name=name)


def sigmoid_focal_loss(
    x: TensorLike, label: TensorLike, fg_num: Any, gamma: float = 2.0, alpha: float = 0.25
) -> TensorLike:
    """The focal loss of each logit. Classes count from 1; 0 is background, and -1 is ignored."""
    targets = cast(label == arange(1, x.shape[1] + 1, 1, label.dtype), x.dtype)
    losses = F.sigmoid_focal_loss(x, targets, None, alpha, gamma, "none")
    return losses * cast(label != -1, x.dtype) / clip(cast(fg_num, x.dtype), min=1.0)


def mean_iou(input: TensorLike, label: TensorLike, num_classes: int) -> Any:
    """The mean over the classes that occur, and the wrong and right counts of each class."""
    return legacy_detection.mean_iou(input, label, num_classes)


export(globals())
