"""Losses for regression, binary labels, ranking and embeddings.

Where Paddle gives a label no gradient, it is detached here.
"""

from __future__ import annotations

import math

import torch
import torch.nn.functional as F

from paddleshim._core.errors import check_choice
from paddleshim._core.kernel import kernel
from paddleshim._core.spec import Spec, broadcast
from paddleshim._core.tensor import describe
from paddleshim._kernels.dense import distance
from paddleshim._kernels.higher_order import transformed
from paddleshim._kernels.kinks import absolute, at_nan, clip, clipped, maximum, minimum, rectified
from paddleshim._kernels.torch_private import squared_error

REDUCTIONS = ("mean", "sum", "none")


def reduced(losses: torch.Tensor, reduction: str) -> torch.Tensor:
    """The mean or the sum of `losses`, or all of them."""
    check_choice("reduction", reduction, REDUCTIONS)
    if reduction == "none":
        return losses
    return losses.mean() if reduction == "mean" else losses.sum()


def _pointwise_spec(input: Spec, label: Spec, reduction: str) -> Spec:
    check_choice("reduction", reduction, REDUCTIONS)
    shape = broadcast(input.shape, label.shape)
    return input.with_shape(shape if reduction == "none" else ())


def _same_shape(**tensors: torch.Tensor) -> None:
    if len({tensor.shape for tensor in tensors.values()}) > 1:
        listed = ", ".join(f"{name} is {list(tensor.shape)}" for name, tensor in tensors.items())
        raise ValueError(f"(InvalidArgument) the shapes must be equal, but {listed}")


def _anywhere(condition: torch.Tensor) -> bool:
    """Whether any element is true, where elements can be read at all."""
    return not (condition.is_meta or transformed()) and bool(condition.any())


def _check_not_negative(name: str, x: torch.Tensor) -> None:
    if _anywhere(x < 0):
        raise ValueError(f"{name} cannot be negative, but it holds {x.min().item()}")


def _weighted(losses: torch.Tensor, weight: torch.Tensor | None) -> torch.Tensor:
    return losses if weight is None else losses * weight


# Regression


@kernel(elementwise=True, promote=True, amp="reduction")
def square_error_cost(input: torch.Tensor, label: torch.Tensor) -> torch.Tensor:
    """`(input - label) ** 2`."""
    return (input - label).square()


@kernel(infer=_pointwise_spec, promote=True, amp="reduction", shards="elementwise_loss")
def mse_loss(input: torch.Tensor, label: torch.Tensor, reduction: str = "mean") -> torch.Tensor:
    """The squared error."""
    usual = reduction == "mean" and input.shape == label.shape and input.is_floating_point()
    if usual and input.numel():
        return squared_error(input, label, 1)
    return reduced((input - label).square(), reduction)


@kernel(infer=_pointwise_spec, promote=True, amp="reduction", shards="elementwise_loss")
def l1_loss(input: torch.Tensor, label: torch.Tensor, reduction: str = "mean") -> torch.Tensor:
    """The absolute error."""
    return reduced(absolute(input - label), reduction)


def _huber(error: torch.Tensor, delta: float) -> torch.Tensor:
    slope = clipped(error, -delta, delta)
    return slope * (error - slope / 2)


@kernel(promote=True, amp="black", stands_for="huber_loss", shards="elementwise_loss")
def smooth_l1_loss(
    input: torch.Tensor,
    label: torch.Tensor,
    reduction: str = "mean",
    delta: float = 1.0,
    is_huber: bool = True,
) -> torch.Tensor:
    """The Huber loss: quadratic within `delta`, linear beyond. Otherwise that over `delta`."""
    _same_shape(input=input, label=label)
    losses = at_nan(delta, _huber, input - label, delta)
    return reduced(losses if is_huber else losses / delta, reduction)


@kernel(amp="reduction")
def poisson_nll_loss(
    input: torch.Tensor,
    label: torch.Tensor,
    log_input: bool = True,
    full: bool = False,
    epsilon: float = 1e-8,
    reduction: str = "mean",
) -> torch.Tensor:
    """The negative log-likelihood of counts, with Stirling's term for `log(label!)` if `full`."""
    if epsilon <= 0:
        raise ValueError(f"epsilon must be positive, but it is {epsilon}")
    _same_shape(input=input, label=label)
    losses = input.exp() - label * input if log_input else input - label * (input + epsilon).log()
    if full:
        count = label.clamp(min=1)
        stirling = count * count.log() - count + (2 * math.pi * count).log() / 2
        losses = losses + stirling.masked_fill(label <= 1, 0)
    return reduced(losses, reduction)


@kernel(amp="reduction")
def gaussian_nll_loss(
    input: torch.Tensor,
    label: torch.Tensor,
    variance: torch.Tensor,
    full: bool = False,
    epsilon: float = 1e-6,
    reduction: str = "mean",
) -> torch.Tensor:
    """The negative log-likelihood under a normal distribution. `variance` gets no gradient."""
    if not all(x.is_floating_point() for x in (input, label, variance)):
        raise ValueError("input, label and variance must hold floats")
    if variance.shape == input.shape[:-1] and input.ndim:
        variance = variance.unsqueeze(-1)
    elif variance.shape not in (input.shape, (*input.shape[:-1], 1)):
        raise ValueError(
            f"a variance of shape {list(variance.shape)} does not fit an input of shape "
            f"{list(input.shape)}"
        )
    _check_not_negative("variance", variance)
    variance = variance.detach().clamp(min=epsilon)
    losses = (variance.log() + (input - label).square() / variance) / 2
    return reduced(losses + math.log(2 * math.pi) / 2 if full else losses, reduction)


@kernel(promote=True, amp="reduction")
def kl_div(
    input: torch.Tensor, label: torch.Tensor, reduction: str = "mean", log_target: bool = False
) -> torch.Tensor:
    """The Kullback-Leibler divergence of `label` from the log-probabilities `input`."""
    check_choice("reduction", reduction, (*REDUCTIONS, "batchmean"))
    _same_shape(input=input, label=label)
    label = label.detach()
    if log_target:
        losses = label.exp() * (label - input)
    else:
        absent = label <= 0
        losses = (label * (label.masked_fill(absent, 1).log() - input)).masked_fill(absent, 0)
    if reduction == "batchmean":
        return losses.sum() / (len(input) if input.ndim else 1)
    return reduced(losses, reduction)


# Binary labels


@kernel(amp="reduction")
def log_loss(input: torch.Tensor, label: torch.Tensor, epsilon: float = 1e-4) -> torch.Tensor:
    """The binary cross entropy of probabilities, with `epsilon` added inside the logarithms."""
    _same_shape(input=input, label=label)
    label = label.detach()
    return -label * (input + epsilon).log() - (1 - label) * (1 - input + epsilon).log()


@kernel(amp="reduction", stands_for="bce_loss")
def binary_cross_entropy(
    input: torch.Tensor,
    label: torch.Tensor,
    weight: torch.Tensor | None = None,
    reduction: str = "mean",
) -> torch.Tensor:
    """The cross entropy of probabilities against labels between 0 and 1."""
    _same_shape(input=input, label=label)
    label = label.detach()
    can_look = label.is_cpu and type(label) is torch.Tensor and not torch.compiler.is_compiling()
    if not can_look or _anywhere((label < 0) | (label > 1)):
        # Torch refuses such labels. The loss is linear in them.
        ends = [torch.full_like(input, end) for end in (0, 1)]
        low, high = (F.binary_cross_entropy(input, end, reduction="none") for end in ends)
        losses = torch.lerp(low, high, label)
    else:
        losses = F.binary_cross_entropy(input, label, reduction="none")
    return reduced(_weighted(losses, weight), reduction)


def _with_logits(logit: torch.Tensor, label: torch.Tensor) -> torch.Tensor:
    """Each element's binary cross entropy. Paddle ignores those labelled -100."""
    _same_shape(logit=logit, label=label)
    label = label.detach().to(logit.dtype)
    return ((1 - label) * logit - F.logsigmoid(logit)).masked_fill(label == -100, 0)


@kernel(amp="black", stands_for="sigmoid_cross_entropy_with_logits")
def binary_cross_entropy_with_logits(
    logit: torch.Tensor,
    label: torch.Tensor,
    weight: torch.Tensor | None = None,
    reduction: str = "mean",
    pos_weight: torch.Tensor | None = None,
) -> torch.Tensor:
    """The binary cross entropy of `sigmoid(logit)`. `pos_weight` scales the positive term."""
    losses = _with_logits(logit, label)
    if pos_weight is not None:
        extra = (label * (pos_weight - 1)).detach().masked_fill(label == -100, 0)
        losses = losses - extra * F.logsigmoid(logit)
    return reduced(_weighted(losses, weight), reduction)


@kernel(amp="reduction")
def sigmoid_focal_loss(
    logit: torch.Tensor,
    label: torch.Tensor,
    normalizer: torch.Tensor | None = None,
    alpha: float = 0.25,
    gamma: float = 2.0,
    reduction: str = "sum",
) -> torch.Tensor:
    """Binary cross entropy that gives less weight to what is already well classified."""
    if normalizer is not None and normalizer.ndim > 1:
        raise ValueError(f"normalizer must be 0-D or 1-D, not of shape {list(normalizer.shape)}")
    probability = torch.sigmoid(logit)
    wrong = probability + label - 2 * probability * label
    balance = alpha * label + (1 - alpha) * (1 - label)
    losses = _with_logits(logit, label) * balance * wrong**gamma
    return reduced(losses if normalizer is None else losses / normalizer, reduction)


@kernel(amp="reduction")
def soft_margin_loss(
    input: torch.Tensor, label: torch.Tensor, reduction: str = "mean"
) -> torch.Tensor:
    """The logistic loss against labels of 1 and -1."""
    _same_shape(input=input, label=label)
    return reduced(-F.logsigmoid(label.to(input.dtype) * input), reduction)


@kernel(amp="reduction")
def multi_label_soft_margin_loss(
    input: torch.Tensor,
    label: torch.Tensor,
    weight: torch.Tensor | None = None,
    reduction: str = "mean",
) -> torch.Tensor:
    """The binary cross entropy of logits, averaged over the last axis."""
    _same_shape(input=input, label=label)
    losses = -label * F.logsigmoid(input) - (1 - label) * F.logsigmoid(-input)
    return reduced(_weighted(losses, weight).mean(-1), reduction)


# Margins


@kernel(promote=True, amp="reduction")
def margin_ranking_loss(
    input: torch.Tensor,
    other: torch.Tensor,
    label: torch.Tensor,
    margin: float = 0.0,
    reduction: str = "mean",
) -> torch.Tensor:
    """`max(0, margin - label * (input - other))`."""
    return reduced(rectified((other - input) * label + margin), reduction)


@kernel(amp="reduction")
def hinge_embedding_loss(
    input: torch.Tensor, label: torch.Tensor, margin: float = 1.0, reduction: str = "mean"
) -> torch.Tensor:
    """`input` where the label is 1, and `max(0, margin - input)` where it is -1."""
    apart = torch.where(label == -1, rectified(margin - input), 0)
    return reduced(torch.where(label == 1, input, apart), reduction)


@kernel(amp="reduction")
def cosine_embedding_loss(
    input1: torch.Tensor,
    input2: torch.Tensor,
    label: torch.Tensor,
    margin: float = 0,
    reduction: str = "mean",
) -> torch.Tensor:
    """`1 - cosine` where the label is 1, and `max(0, cosine - margin)` where it is -1."""
    _same_shape(input1=input1, input2=input2)
    if label.ndim != 1 or input1.ndim > 2 or not input1.is_floating_point():
        raise ValueError(
            "the inputs must be 1-D or 2-D floats and the label 1-D, but they are "
            f"{describe(input1)} and {describe(label)}"
        )
    squares = (input1.square().sum(-1) + 1e-11) * (input2.square().sum(-1) + 1e-11)
    cosine = (input1 * input2).sum(-1) / squares.sqrt()
    apart = torch.where(label == -1, clip(cosine - margin, 0), 0)
    return reduced(torch.where(label == 1, 1 - cosine, apart), reduction)


def _triplet(
    near: torch.Tensor, far: torch.Tensor, swapped: torch.Tensor | None, margin: float
) -> torch.Tensor:
    if margin < 0:
        raise ValueError(f"margin cannot be negative, but it is {margin}")
    return clip(near - (far if swapped is None else minimum(far, swapped)) + margin, 0)


@kernel(amp="reduction")
def triplet_margin_loss(
    input: torch.Tensor,
    positive: torch.Tensor,
    negative: torch.Tensor,
    margin: float = 1.0,
    p: float = 2,
    epsilon: float = 1e-6,
    swap: bool = False,
    reduction: str = "mean",
) -> torch.Tensor:
    """By how much `negative` fails to be `margin` further from `input` than `positive` is."""
    _same_shape(input=input, positive=positive, negative=negative)
    near, far = distance(input, positive, p, epsilon), distance(input, negative, p, epsilon)
    swapped = distance(positive, negative, p, epsilon) if swap else None
    return reduced(_triplet(near, far, swapped, margin), reduction)


@kernel(amp="reduction")
def triplet_distance_loss(
    near: torch.Tensor,
    far: torch.Tensor,
    swapped: torch.Tensor | None,
    margin: float,
    reduction: str,
) -> torch.Tensor:
    """The triplet margin loss, from distances that are already computed."""
    for distances in (near, far) if swapped is None else (near, far, swapped):
        _check_not_negative("a distance", distances)
    return reduced(_triplet(near, far, swapped, margin), reduction)


@kernel(amp="reduction")
def multi_margin_loss(
    input: torch.Tensor,
    label: torch.Tensor,
    p: int = 1,
    margin: float = 1.0,
    weight: torch.Tensor | None = None,
    reduction: str = "mean",
) -> torch.Tensor:
    """The hinge loss of every other class against the label's, averaged over the classes."""
    if input.ndim != 2 or label.numel() != len(input):
        raise ValueError(f"{describe(label)} is not one label for each row of {describe(input)}")
    if weight is not None and weight.numel() != input.shape[1]:
        raise ValueError(f"{describe(weight)} is not one weight a column of {describe(input)}")
    at = label.long().reshape(-1, 1)
    losses = (clip(margin - input.gather(1, at) + input, 0) ** p).scatter(1, at, 0).mean(1)
    return reduced(losses if weight is None else losses * weight.flatten()[at[:, 0]], reduction)


@kernel(amp="reduction")
def multi_label_margin_loss(
    input: torch.Tensor, label: torch.Tensor, reduction: str = "mean"
) -> torch.Tensor:
    """The hinge loss of every other class against each listed one. A -1 ends a row's list."""
    if input.ndim != 2 or label.ndim != 2 or len(label) != len(input):
        raise ValueError(f"{describe(label)} is not a list for each row of {describe(input)}")
    listed = (label != -1).cumprod(1)
    at = label.long() * listed
    is_other = torch.zeros_like(input).scatter_add(1, at, listed.to(input.dtype)) == 0
    hinges = maximum(1 - input.gather(1, at).unsqueeze(2) + input.unsqueeze(1), input.new_zeros(()))
    losses = (hinges * (listed.unsqueeze(2) * is_other.unsqueeze(1))).sum((1, 2))
    return reduced(losses / input.shape[1], reduction)
