"""Prior boxes, their coding, and the layers and losses of detectors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._core.aliases import IntsLike, PaddingLike, TensorLike
from paddleshim._core.kernel import cast
from paddleshim._core.namespace import export
from paddleshim._core.nest import listed
from paddleshim._core.public import public
from paddleshim._kernels import legacy_detection, shape
from paddleshim._kernels.joining import concat
from paddleshim.framework.param_attr import ParamAttrLike
from paddleshim.nn import functional as F
from paddleshim.static.nn import conv2d, deform_conv2d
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


def _fixed(*results: TensorLike) -> tuple[TensorLike, ...]:
    """Results through which no gradient flows."""
    for result in results:
        result.stop_gradient = True
    return results


def density_prior_box(
    input: TensorLike,
    image: TensorLike,
    densities: Sequence[int] | None = None,
    fixed_sizes: Sequence[float] | None = None,
    fixed_ratios: Sequence[float] | None = None,
    variance: Sequence[float] = _VARIANCE,
    clip: bool = False,
    steps: Sequence[float] = (0.0, 0.0),
    offset: float = 0.5,
    flatten_to_2d: bool = False,
    name: str | None = None,
) -> tuple[TensorLike, ...]:
    """As `prior_box`, with each size at `density ** 2` places in a cell."""
    if densities is None or fixed_sizes is None or fixed_ratios is None:
        raise TypeError("densities, fixed_sizes and fixed_ratios must be lists")
    step_w, step_h = map(float, steps)
    options = list(variance), clip, flatten_to_2d, step_w, step_h, offset
    boxes = list(map(float, fixed_sizes)), list(map(float, fixed_ratios)), list(map(int, densities))
    return _fixed(*legacy_detection.density_prior_box(input, image, *options, *boxes))


def multi_box_head(
    inputs: Sequence[TensorLike],
    image: TensorLike,
    base_size: int,
    num_classes: int,
    aspect_ratios: Sequence[Any] | None,
    min_ratio: int | None = None,
    max_ratio: int | None = None,
    min_sizes: Sequence[Any] | None = None,
    max_sizes: Sequence[Any] | None = None,
    steps: Sequence[float] | None = None,
    step_w: Sequence[float] | None = None,
    step_h: Sequence[float] | None = None,
    offset: float = 0.5,
    variance: Sequence[float] = _VARIANCE,
    flip: bool = True,
    clip: bool = False,
    kernel_size: IntsLike = 1,
    pad: IntsLike = 0,
    stride: IntsLike = 1,
    name: str | None = None,
    min_max_aspect_ratios_order: bool = False,
) -> tuple[TensorLike, ...]:
    """SSD's head on several feature maps: deltas, scores, prior boxes and their variances.

    Without sizes, the maps after the first share the percentages from `min_ratio` to `max_ratio`.
    """
    count = len(inputs)
    if min_sizes is None or max_sizes is None:
        if count <= 2 or min_ratio is None or max_ratio is None:
            raise ValueError("give min_sizes and max_sizes, or for three maps or more the ratios")
        gap = (max_ratio - min_ratio) // (count - 2)
        lows = range(min_ratio, max_ratio + 1, gap)[: count - 1]
        min_sizes = [base_size * percent / 100 for percent in (10, *lows)]
        max_sizes = [base_size * percent / 100 for percent in (20, *(low + gap for low in lows))]
    across, down = (steps or given or [0.0] * count for given in (step_w, step_h))
    maps = zip(
        inputs, min_sizes, max_sizes, aspect_ratios or [[]] * count, across, down, strict=True
    )
    heads = []
    for x, smallest, largest, ratios, *step in maps:
        options = variance, flip, clip, step, offset, None, min_max_aspect_ratios_order
        priors = prior_box(x, image, listed(smallest), listed(largest), listed(ratios), *options)
        for width in (4, num_classes):
            mapped = conv2d(x, priors[0].shape[2] * width, kernel_size, stride, pad)
            heads.append(shape.reshape(shape.transpose(mapped, [0, 2, 3, 1]), [0, -1, width]))
        heads += [shape.reshape(part, [-1, 4]) if count > 1 else part for part in priors]
    deltas, scores, *boxes = (concat(heads[at::4], int(at < 2)) for at in range(4))
    return deltas, scores, *_fixed(*boxes)


def polygon_box_transform(input: TensorLike, name: str | None = None) -> TensorLike:
    """EAST's corners, from each cell's offsets to them."""
    return legacy_detection.polygon_box_transform(input)


def box_decoder_and_assign(
    prior_box: TensorLike,
    prior_box_var: TensorLike,
    target_box: TensorLike,
    box_score: TensorLike,
    box_clip: float,
    name: str | None = None,
) -> tuple[TensorLike, TensorLike]:
    """Each prior box as decoded for every class, and for its best class but the background."""
    operands = prior_box, prior_box_var, target_box, box_score
    return legacy_detection.box_decoder_and_assign(*operands, box_clip)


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
