"""The losses of `paddle.fluid`, which Paddle's newer functions no longer call."""

from __future__ import annotations

from typing import Any

import torch

from paddleshim._core.tensor import TensorBase
from paddleshim._ops.builders import (
    also_gives,
    as_dtype,
    as_scalar,
    builds,
    constant,
    k,
    size_of,
    sizes_of,
)
from paddleshim._ops.lowering import lowers
from paddleshim._ops.schema import define, hint

define("hinge_loss", "logits labels -> loss")
define("legacy_modified_huber_loss:modified_huber_loss", "x y -> intermediate_val? out")
define("legacy_rank_loss:rank_loss", "label left right")
define("legacy_margin_rank_loss:margin_rank_loss", "x1 x2 label -> activated? out", margin=0.0)
define("legacy_bpr_loss:bpr_loss", "x label -> y")
define("legacy_cross_entropy:cross_entropy", "x label -> y", soft_label=False, ignore_index=-100)
define("legacy_cross_entropy2:cross_entropy2", "x label -> y x_shape? match_x?", ignore_index=-100)
define("legacy_squared_l2_distance:squared_l2_distance", "x y -> sub_result:sub_result? out")
define("legacy_cos_sim:cos_sim", "x y -> out x_norm? y_norm?")
define(
    "legacy_smooth_l1:smooth_l1_loss", "x y inside_weight? outside_weight? -> diff? out", sigma=1.0
)
define("legacy_focal_loss:sigmoid_focal_loss", "x label fg_num", gamma=2.0, alpha=0.25)
define(
    "legacy_teacher_student_loss:teacher_student_sigmoid_loss",
    "x label -> y",
    soft_max_up_bound=15.0,
    soft_max_lower_bound=-15.0,
)
define(
    "legacy_center_loss:center_loss",
    "x label centers center_update_rate -> centers_out? sample_center_diff? loss",
    cluster_num=hint(0),
    need_update=True,
)


def _softplus(x: TensorBase) -> Any:
    """`log(1 + exp(x))`, with no threshold."""
    return k.neg(k.logsigmoid(k.neg(x)))


def _row_sums(x: TensorBase) -> Any:
    return k.sum(k.reshape(x, [0, -1]), 1, keepdim=True)


def _margin(scores: TensorBase, labels: TensorBase) -> Any:
    """The scores, negated where the label is 0 and not 1."""
    return k.multiply(scores, k.scale(constant(labels), 2.0, -1.0))


builds("hinge_loss")(lambda logits, labels: k.relu(k.subtract(1.0, _margin(logits, labels))))


@builds("legacy_modified_huber_loss")
def _modified_huber(x: TensorBase, y: TensorBase) -> Any:
    margin = _margin(x, y)
    near = k.square(k.relu(k.subtract(1.0, margin)))
    return margin, k.where(k.less_than(margin, -1), k.scale(margin, -4.0), near)


@builds("legacy_rank_loss")
def _rank(label: TensorBase, left: TensorBase, right: TensorBase) -> Any:
    lead = k.subtract(*(k.reshape(scores, sizes_of(label)) for scores in (left, right)))
    return k.subtract(_softplus(lead), k.multiply(constant(label), lead))


@builds("legacy_margin_rank_loss")
def _margin_rank(x1: TensorBase, x2: TensorBase, label: TensorBase, margin: float) -> Any:
    loss = k.relu(k.subtract(margin, k.multiply(constant(label), k.subtract(x1, x2))))
    return k.cast(k.greater_than(loss, 0), loss._spec.dtype), loss


@builds("legacy_bpr_loss")
def _bayesian_ranking(x: TensorBase, label: TensorBase) -> Any:
    """The mean, over the other classes, of the loss for ranking each above the label's."""
    classes = sizes_of(x)[-1]
    is_own = k.equal(k.arange(0, classes, 1, label._spec.dtype), label)
    losses = k.masked_fill(_softplus(k.subtract(x, k.take_along_axis(x, label, -1))), is_own, 0)
    others = k.sum(k.cast(k.logical_not(is_own), x._spec.dtype), -1, keepdim=True)
    return k.divide(k.sum(losses, -1, keepdim=True), others)


@builds("legacy_cross_entropy legacy_cross_entropy2")
def _cross_entropy(_: str, soft_label: bool = False, **arguments: Any) -> Any:
    return k.cross_entropy2(soft_label=soft_label, **arguments)


lowers("cross_entropy2")(lambda to, **arguments: to.emit("legacy_cross_entropy", **arguments))


@also_gives("legacy_cross_entropy2", "x_shape match_x")
def _matched(y: TensorBase, x: TensorBase, label: TensorBase, ignore_index: int) -> Any:
    """The probability of each label, and zero where it is ignored."""
    chosen = k.masked_fill(k.exp(k.neg(y)), k.equal(label, ignore_index), 0)
    shape = sizes_of(x)
    return k.full([*shape, 0], 0, x._spec.dtype), k.reshape(chosen, [*shape[:-1], 1])


@builds("legacy_squared_l2_distance")
def _squared_distance(x: TensorBase, y: TensorBase) -> Any:
    difference = k.subtract(k.reshape(x, [0, -1]), k.reshape(y, [0, -1]))
    return difference, _row_sums(k.square(difference))


@builds("legacy_cos_sim")
def _cosine(x: TensorBase, y: TensorBase) -> Any:
    x_norm, y_norm = (k.sqrt(_row_sums(k.square(rows))) for rows in (x, y))
    return k.divide(_row_sums(k.multiply(x, y)), k.multiply(x_norm, y_norm)), x_norm, y_norm


@builds("legacy_smooth_l1")
def _smooth_l1(x: Any, y: Any, inside_weight: Any, outside_weight: Any, sigma: float) -> Any:
    """Paddle uses the weights only if it has both."""
    is_weighted = inside_weight is not None and outside_weight is not None
    difference = k.subtract(x, y)
    difference = k.multiply(difference, constant(inside_weight)) if is_weighted else difference
    losses = k.smooth_l1_loss(difference, k.full_like(x, 0), "none", sigma**-2, False)
    losses = k.multiply(losses, constant(outside_weight)) if is_weighted else losses
    return difference, _row_sums(losses)


@builds("legacy_focal_loss")
def _focal(x: Any, label: Any, fg_num: Any, gamma: float, alpha: float) -> Any:
    """Classes count from 1. The label 0 is the background, and -1 is ignored."""
    dtype, classes = x._spec.dtype, k.add(k.arange(0, size_of(x, 1), 1, label._spec.dtype), 1)
    targets = k.cast(k.equal(label, classes), dtype)
    losses = k.sigmoid_focal_loss(x, targets, None, alpha, gamma, "none")
    counted = k.cast(k.maximum(as_scalar(fg_num), 1), dtype)
    return k.divide(k.masked_fill(losses, k.equal(label, -1), 0), counted)


@builds("legacy_teacher_student_loss")
def _teacher_student(
    x: TensorBase, label: TensorBase, soft_max_up_bound: float, soft_max_lower_bound: float
) -> Any:
    """A label is `click + teacher's score`, or `click - 2` if there is no teacher.

    The bounds only stop the gradient.
    """
    inside = k.logical_and(
        k.greater_than(x, soft_max_lower_bound), k.less_than(x, soft_max_up_bound)
    )
    x, label = k.where(inside, x, constant(x)), constant(label)
    taught = k.subtract(k.scale(_softplus(x), 2.0), k.multiply(x, label))
    alone = _softplus(k.where(k.less_than(label, -1), x, k.neg(x)))
    return k.where(k.less_than(label, 0), alone, taught)


@builds("legacy_center_loss")
def _center(x: Any, label: Any, centers: Any, center_update_rate: Any, need_update: bool) -> Any:
    """Each centre moves by the sum of its samples' offsets, over one more than their number."""
    label, centers = as_dtype(k.flatten(label), torch.int64), constant(centers)
    offsets = k.subtract(k.reshape(x, [0, -1]), k.gather(centers, label))
    if need_update:
        totals = k.index_add(k.full_like(centers, 0), label, 0, constant(offsets))
        counts = k.index_add(k.full_like(centers, 1), label, 0, k.full_like(offsets, 1))
        rate = as_dtype(as_scalar(center_update_rate), centers._spec.dtype)
        centers = k.add(centers, k.multiply(k.divide(totals, counts), rate))
    return centers, offsets, k.scale(_row_sums(k.square(offsets)), 0.5)
