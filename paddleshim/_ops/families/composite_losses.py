"""The losses that Paddle builds from other operators, and so saves as those."""

from __future__ import annotations

import math
from typing import Any

from paddleshim._ops.builders import k, size_of
from paddleshim._ops.families.losses import reduced
from paddleshim._ops.lowering import decomposes


def _where(label: Any, value: int, losses: Any) -> Any:
    """The losses where the label has this value, and zeros elsewhere."""
    return k.where(k.equal(label, value), losses, k.full_like(losses, 0))


@decomposes("poisson_nll_loss")
def _poisson(
    input: Any, label: Any, log_input: bool, full: bool, epsilon: float, reduction: str
) -> Any:
    losses = k.exp(input) - label * input if log_input else input - label * k.log(input + epsilon)
    if full:
        count = k.clip(label, 1.0)
        stirling = count * k.log(count) - count + k.log(count * (2 * math.pi)) * 0.5
        losses = losses + k.where(label > 1, stirling, k.full_like(stirling, 0))
    return reduced(losses, reduction)


@decomposes("gaussian_nll_loss")
def _gaussian(
    input: Any, label: Any, variance: Any, full: bool, epsilon: float, reduction: str
) -> Any:
    variance = k.clip(
        k.unsqueeze(variance, -1) if variance.ndim < input.ndim else variance, epsilon
    )
    losses = (k.log(variance) + k.square(input - label) / variance) * 0.5
    return reduced(losses + math.log(2 * math.pi) / 2 if full else losses, reduction)


@decomposes("sigmoid_focal_loss")
def _focal(
    logit: Any, label: Any, normalizer: Any, alpha: float, gamma: float, reduction: str
) -> Any:
    chance = k.sigmoid(logit)
    wrong, balance = chance + label - chance * label * 2, label * (2 * alpha - 1) + (1 - alpha)
    losses = k.binary_cross_entropy_with_logits(logit, label, None, "none")
    losses = losses * balance * k.pow(wrong, gamma)
    return reduced(losses if normalizer is None else losses / normalizer, reduction)


@decomposes("soft_margin_loss")
def _soft_margin(input: Any, label: Any, reduction: str) -> Any:
    return reduced(-k.logsigmoid(k.cast(label, input._spec.dtype) * input), reduction)


@decomposes("multi_label_soft_margin_loss")
def _soft_margins(input: Any, label: Any, weight: Any, reduction: str) -> Any:
    label = k.cast(label, input._spec.dtype)
    losses = (label - 1) * k.logsigmoid(-input) - label * k.logsigmoid(input)
    return reduced(k.mean(reduced(losses, "none", weight), -1), reduction)


@decomposes("margin_ranking_loss")
def _ranking(input: Any, other: Any, label: Any, margin: float, reduction: str) -> Any:
    return reduced(k.relu((other - input) * label + margin), reduction)


@decomposes("hinge_embedding_loss")
def _hinge(input: Any, label: Any, margin: float, reduction: str) -> Any:
    return reduced(_where(label, 1, input) + _where(label, -1, k.relu(margin - input)), reduction)


@decomposes("cosine_embedding_loss")
def _cosine(input1: Any, input2: Any, label: Any, margin: float, reduction: str) -> Any:
    first, second = (k.sum(k.square(x), -1) + 1e-11 for x in (input1, input2))
    cosine = k.sum(input1 * input2, -1) / k.sqrt(first * second)
    losses = _where(label, 1, 1 - cosine) + _where(label, -1, k.relu(cosine - margin))
    return reduced(losses, reduction)


@decomposes("triplet_distance_loss")
def _triplet(near: Any, far: Any, swapped: Any, margin: float, reduction: str) -> Any:
    far = far if swapped is None else k.minimum(far, swapped)
    return reduced(k.relu(near - far + margin), reduction)


@decomposes("triplet_margin_loss")
def _triplet_of_points(
    input: Any, positive: Any, negative: Any, p: float, epsilon: float, swap: bool, **how: Any
) -> Any:
    near, far = (k.pairwise_distance(input, x, p, epsilon) for x in (positive, negative))
    swapped = k.pairwise_distance(positive, negative, p, epsilon) if swap else None
    return k.triplet_distance_loss(near, far, swapped, **how)


def _chosen(input: Any, label: Any) -> Any:
    """1 at each label's class, and 0 elsewhere. The labels' last size is 1."""
    classes = k.arange(0, size_of(input, -1), 1, label._spec.dtype)
    return k.cast(k.equal(label, classes), input._spec.dtype)


@decomposes("multi_margin_loss")
def _multi_margin(
    input: Any, label: Any, p: int, margin: float, weight: Any, reduction: str
) -> Any:
    chosen = _chosen(input, k.reshape(label, [-1, 1]))
    hinges = k.pow(k.relu(input - k.sum(input * chosen, 1, None, True) + margin), p)
    weights = None if weight is None else k.sum(chosen * k.reshape(weight, [-1]), 1)
    return reduced(k.mean(hinges * (1 - chosen), 1), reduction, weights)


@decomposes("dice_loss")
def _dice(input: Any, label: Any, epsilon: float) -> Any:
    chosen, axes = _chosen(input, label), list(range(1, input.ndim))
    return k.mean(1 - k.sum(input * chosen, axes) * 2 / (k.sum(input + chosen, axes) + epsilon))


@decomposes("npair_loss")
def _npair(anchor: Any, positive: Any, labels: Any, l2_reg: float) -> Any:
    same = k.equal(k.reshape(labels, [-1, 1]), k.reshape(labels, [1, -1]))
    same = k.cast(same, anchor._spec.dtype)
    scores = k.log_softmax(k.matmul(anchor, positive, False, True), 1)
    losses = -k.sum(same * scores, 1) / k.sum(same, 1)
    return k.mean(losses + k.sum(k.square(anchor) + k.square(positive), 1) * (l2_reg / 4))
