"""Losses and metrics. Unless it says so, a loss is not reduced over the batch."""

from __future__ import annotations

from typing import Any

from paddleshim._core.aliases import DTypeLike, TensorLike
from paddleshim._core.kernel import cast
from paddleshim._core.namespace import export
from paddleshim._core.public import public, without_zero_dim
from paddleshim._kernels import legacy, shape
from paddleshim._ops.builders import apply
from paddleshim.fluid.layers.arithmetic import mean, reduce_sum
from paddleshim.metric import metrics
from paddleshim.nn import functional as F
from paddleshim.static import metrics as recorded
from paddleshim.tensor.arithmetic import clip
from paddleshim.tensor.math import square


def _fixed(label: TensorLike) -> TensorLike:
    return label if getattr(label, "stop_gradient", True) else label.detach()


def cross_entropy(
    input: TensorLike, label: TensorLike, soft_label: bool = False, ignore_index: int = -100
) -> Any:
    """The cross entropy of probabilities, not of logits. Soft labels get no gradient."""
    return legacy.cross_entropy2(input, _fixed(label), soft_label, ignore_index)


def softmax_with_cross_entropy(
    logits: TensorLike,
    label: TensorLike,
    soft_label: bool = False,
    ignore_index: int = -100,
    numeric_stable_mode: bool = True,
    return_softmax: bool = False,
    axis: int = -1,
) -> Any:
    """Each sample's cross entropy, with a class axis of size 1. It is always computed stably.

    As in Paddle, the gradient is `softmax - label`, even if soft labels do not add up to 1.
    """
    label = _fixed(label)
    options = soft_label, ignore_index, numeric_stable_mode, return_softmax, axis
    return F.softmax_with_cross_entropy(logits, label, *options)


@public
def sigmoid_cross_entropy_with_logits(
    x: Any, label: Any, ignore_index: int = -100, name: str | None = None, normalize: bool = False
) -> Any:
    """The cross entropy of each logit. `normalize` divides by the number that are not ignored."""
    counted = cast(label != ignore_index, x.dtype)
    losses = F.binary_cross_entropy_with_logits(x, label * counted, reduction="none") * counted
    return losses / clip(reduce_sum(counted), min=1e-5) if normalize else losses


def square_error_cost(input: TensorLike, label: TensorLike) -> TensorLike:
    """The square of each error."""
    return square(input - label)


def mse_loss(input: TensorLike, label: TensorLike) -> TensorLike:
    """The mean of all the squared errors."""
    return mean(square_error_cost(input, label))


def huber_loss(input: TensorLike, label: TensorLike, delta: float) -> TensorLike:
    """Half the squared error up to `delta`, and linear beyond."""
    return F.smooth_l1_loss(input, label, "none", delta)


def smooth_l1(
    x: TensorLike,
    y: TensorLike,
    inside_weight: Any = None,
    outside_weight: Any = None,
    sigma: float | None = None,
) -> Any:
    """The sum for each row of a loss that is quadratic up to `1 / sigma ** 2`, then linear."""
    steepness = 1.0 if sigma is None else sigma**2
    if inside_weight is not None:
        x, y = x * inside_weight, y * inside_weight
    losses = huber_loss(x, y, 1 / steepness) * steepness
    losses = losses if outside_weight is None else losses * outside_weight
    return reduce_sum(shape.flatten(losses, 1, -1), 1, keep_dim=True)


@public
def kldiv_loss(x: TensorLike, target: Any, reduction: str = "mean", name: str | None = None) -> Any:
    """The divergence of `target` from the log-probabilities `x`, reduced as asked."""
    return without_zero_dim(F.kl_div(x, target, reduction))


@public
def dice_loss(input: Any, label: Any, epsilon: float = 1e-05, name: str | None = None) -> Any:
    """One less the Dice coefficient, averaged over the batch."""
    return without_zero_dim(F.dice_loss(input, label, epsilon))


def npair_loss(anchor: Any, positive: Any, labels: Any, l2_reg: float = 0.002) -> Any:
    """The N-pair loss of the whole batch."""
    return without_zero_dim(F.npair_loss(anchor, positive, labels, l2_reg))


@public
def rank_loss(label: TensorLike, left: Any, right: Any, name: str | None = None) -> TensorLike:
    """RankNet's loss, where `label` is the probability that `left` ranks higher."""
    return apply("rank_loss", label=label, left=left, right=right)


@public
def margin_rank_loss(
    label: TensorLike, left: Any, right: Any, margin: float = 0.1, name: str | None = None
) -> TensorLike:
    """`max(0, margin - label * (left - right))`."""
    return F.margin_ranking_loss(left, right, label, margin, "none")


@public
def bpr_loss(input: TensorLike, label: TensorLike, name: str | None = None) -> TensorLike:
    """The mean over the other classes of `-log(sigmoid(the label's score - theirs))`."""
    return apply("bpr_loss", x=input, label=label)


@public
def label_smooth(
    label: TensorLike,
    prior_dist: Any = None,
    epsilon: float = 0.1,
    dtype: DTypeLike = "float32",
    name: str | None = None,
) -> TensorLike:
    """Mix labels with a prior, by default the uniform one. They keep their dtype, as in Paddle."""
    return F.label_smooth(label, prior_dist, epsilon)


def accuracy(input: Any, label: Any, k: Any = 1, correct: Any = None, total: Any = None) -> Any:
    """The share of rows whose label is among the `k` highest scores."""
    return without_zero_dim(metrics.accuracy(input, label, k, correct, total))


def auc(
    input: TensorLike,
    label: TensorLike,
    curve: str = "ROC",
    num_thresholds: int = 4095,
    topk: int = 1,
    slide_steps: int = 1,
    ins_tag_weight: Any = None,
) -> Any:
    """See `paddle.static.auc`."""
    options = curve, num_thresholds, topk, slide_steps, ins_tag_weight
    return without_zero_dim(recorded.auc(input, label, *options))


export(globals())
