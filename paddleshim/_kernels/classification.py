"""Losses over class labels: cross entropy and its relatives."""

from __future__ import annotations

import itertools

import torch
import torch.nn.functional as F

from paddleshim._core.arguments import Tensors
from paddleshim._core.errors import check_choice
from paddleshim._core.kernel import kernel
from paddleshim._core.spec import Spec
from paddleshim._kernels.activation import HALVES, widened
from paddleshim._kernels.higher_order import just_runs
from paddleshim._kernels.kinks import clipped, differentiated
from paddleshim._kernels.logits import log_softmax
from paddleshim._kernels.loss import REDUCTIONS, reduced

#: What Paddle takes for the logarithm of a probability of zero.
_LOG_OF_ZERO = -1e20
#: The range to which a hierarchical sigmoid's logits are clipped.
_MOST_LOGIT = 40.0
#: Soft labels whose sum is this near to 1 differ from it only by rounding.
_ROUNDING = 5e-7


def _has_class_axis(input: torch.Tensor, label: torch.Tensor) -> bool:
    if input.ndim == 0 or input.ndim - label.ndim not in (0, 1):
        raise ValueError(
            f"(InvalidArgument) labels of shape {list(label.shape)} do not fit scores of shape "
            f"{list(input.shape)}: they need the same rank, or one less"
        )
    return label.ndim == input.ndim


def _class_indices(input: torch.Tensor, label: torch.Tensor, axis: int) -> torch.Tensor:
    """Hard labels as int64, without a class axis."""
    indices = label.squeeze(axis) if _has_class_axis(input, label) else label
    if indices.shape != input.movedim(axis, 0).shape[1:]:
        raise ValueError(
            f"(InvalidArgument) hard labels of shape {list(label.shape)} do not fit scores of "
            f"shape {list(input.shape)} with classes on axis {axis}; for probabilities, pass "
            "soft_label=True"
        )
    return indices.long()


def _log_probabilities(input: torch.Tensor, axis: int, use_softmax: bool) -> torch.Tensor:
    if use_softmax:
        return log_softmax(input, axis, as_softmax=True)
    zero = input == 0
    floor = max(_LOG_OF_ZERO, torch.finfo(input.dtype).min)
    return input.masked_fill(zero, 1).log().masked_fill(zero, floor)


def _picked(scores: torch.Tensor, indices: torch.Tensor, axis: int, ignore: int) -> torch.Tensor:
    """Minus the score at each index along `axis`, and zero where the index is `ignore`."""
    rows = scores.movedim(axis, -1).reshape(indices.numel(), scores.shape[axis])
    losses = F.nll_loss(rows, indices.flatten(), ignore_index=ignore, reduction="none")
    return losses.reshape(indices.shape)


def _soft_loss(scores: torch.Tensor, label: torch.Tensor, axis: int) -> torch.Tensor:
    if label.shape != scores.shape:
        raise ValueError(
            f"(InvalidArgument) soft labels must have the scores' shape {list(scores.shape)}, "
            f"but theirs is {list(label.shape)}"
        )
    finite = clipped(scores, torch.finfo(scores.dtype).min)  # a masked class has 0 * -inf
    return -(label.detach().to(scores.dtype) * finite).sum(axis, keepdim=True)


def _as_if_normalised(
    losses: torch.Tensor, logits: torch.Tensor, scores: torch.Tensor, label: torch.Tensor, axis: int
) -> torch.Tensor:
    """`losses` with Paddle's gradient, `softmax - label`, whatever the soft labels add up to.

    The true gradient is `softmax * label.sum() - label`. The rest comes from any logit minus its
    score, which is the logarithm of the softmax's denominator.
    """
    if not (differentiated(losses) and logits.numel()):
        return losses
    lacking = 1 - label.detach().to(scores.dtype).sum(axis, keepdim=True)
    if lacking.is_cpu and just_runs(lacking) and lacking.abs().max() < _ROUNDING:
        return losses
    log_total = (logits.narrow(axis, 0, 1) - scores.narrow(axis, 0, 1)) * lacking
    log_total.detach().zero_()  # unseen by autograd, and right even where a logit is -inf
    return losses + log_total


@kernel(amp="black", shards="cross_entropy")
def cross_entropy_with_softmax(
    input: torch.Tensor,
    label: torch.Tensor,
    soft_label: bool = False,
    use_softmax: bool = True,
    ignore_index: int = -100,
    axis: int = -1,
) -> tuple[torch.Tensor, torch.Tensor]:
    """The probabilities, and each sample's cross entropy with a class axis of size 1.

    As in Paddle, no gradient flows back through the probabilities.
    """
    scores = _log_probabilities(input, axis, use_softmax)
    chances = scores.detach().exp()
    if soft_label:
        losses = _soft_loss(scores, label, axis)
        if use_softmax:
            losses = _as_if_normalised(losses, input, scores, label, axis)
        return chances, losses
    indices = _class_indices(input, label, axis)
    return chances, _picked(scores, indices, axis, ignore_index).unsqueeze(axis)


def _per(total: torch.Tensor, count: torch.Tensor) -> torch.Tensor:
    """`total / count`, or `total` if everything was ignored."""
    return total / count.masked_fill(count == 0, 1)


def _plain_cross_entropy(
    input: torch.Tensor, label: torch.Tensor, ignore_index: int, reduction: str
) -> torch.Tensor:
    """The usual case: a matrix of logits, and one class for each row."""
    if label.ndim != 1 or label.dtype is not torch.int64:
        label = _class_indices(input, label, 1)
    scores = log_softmax(input, 1, as_softmax=True)
    total = F.nll_loss(scores, label, ignore_index=ignore_index, reduction="sum")
    if reduction == "sum":
        return total
    if ignore_index < 0 or len(label) == 0:
        return total / len(label)
    return _per(total, (label != ignore_index).sum())


@kernel(amp="black", stands_for="cross_entropy_with_softmax", shards="cross_entropy")
def cross_entropy(
    input: torch.Tensor,
    label: torch.Tensor,
    weight: torch.Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    soft_label: bool = False,
    axis: int = -1,
    use_softmax: bool = True,
    label_smoothing: float = 0.0,
) -> torch.Tensor:
    """The cross entropy of logits against class indices, or against probabilities.

    A mean is over the samples' weights. Without weights, ignored samples still count towards it
    if `ignore_index` is negative, as they do in Paddle.
    """
    if (
        input.ndim == 2
        and reduction in ("mean", "sum")
        and axis in (-1, 1)
        and use_softmax
        and weight is None
        and not (soft_label or label_smoothing or input.dtype in HALVES)
    ):
        return _plain_cross_entropy(input, label, ignore_index, reduction)
    check_choice("reduction", reduction, REDUCTIONS)
    if soft_label and ignore_index > 0:
        raise ValueError(f"soft labels have no class to ignore, but ignore_index is {ignore_index}")
    if not 0 <= label_smoothing <= 1:
        raise ValueError(f"label_smoothing must be between 0 and 1, but it is {label_smoothing}")
    keepdim = _has_class_axis(input, label)
    scores = _log_probabilities(widened(input), axis, use_softmax)
    classes = input.shape[axis]
    if weight is not None and weight.shape != (classes,):
        raise ValueError(f"weight must have shape [{classes}], but it has {list(weight.shape)}")

    counted = None
    if soft_label or label_smoothing:
        if label_smoothing and label.shape != input.shape:
            indices = _class_indices(input, label, axis).unsqueeze(axis)
            counted = indices != ignore_index
            label = torch.zeros_like(scores).scatter(axis, indices * counted, 1)
        label = (1 - label_smoothing) * label + label_smoothing / max(classes, 1)
        label = label if counted is None else label * counted
        losses = _soft_loss(scores, label, axis)
        if use_softmax and counted is None:  # smoothed class indices add up to 1
            losses = _as_if_normalised(losses, widened(input), scores, label, axis)
        if weight is not None:
            counted = (label.movedim(axis, -1).to(weight.dtype) @ weight).unsqueeze(axis)
    else:
        indices = _class_indices(input, label, axis)
        losses, counted = _picked(scores, indices, axis, ignore_index), indices != ignore_index
        if weight is not None:
            counted = weight[indices * counted] * counted
        if keepdim:
            losses, counted = losses.unsqueeze(axis), counted.unsqueeze(axis)

    dtype = input.dtype if weight is None else weight.dtype
    if weight is not None and counted is not None:
        losses = losses * counted
    over_counted = weight is not None or ignore_index >= 0
    if reduction == "mean" and over_counted and counted is not None and input.numel():
        return _per(losses.sum(), counted.sum()).to(dtype)
    return reduced(losses, reduction).to(dtype)


@kernel(amp="reduction")
def nll_loss(
    input: torch.Tensor,
    label: torch.Tensor,
    weight: torch.Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
) -> torch.Tensor:
    """Minus the log-probability at each label. Classes are on axis 1."""
    check_choice("reduction", reduction, REDUCTIONS)
    if input.ndim < 2 or input.shape[1] == 0:
        raise ValueError(f"input must have shape [N, classes, ...], not {list(input.shape)}")
    indices = _class_indices(input, label, 1)
    losses, counted = _picked(input, indices, 1, ignore_index), indices != ignore_index
    if weight is not None:
        if weight.shape != input.shape[1:2]:
            raise ValueError(f"weight must have shape [{input.shape[1]}], not {list(weight.shape)}")
        counted = weight.detach()[indices * counted] * counted
        losses = losses * counted
    return _per(losses.sum(), counted.sum()) if reduction == "mean" else reduced(losses, reduction)


@kernel(amp="reduction")
def dice_loss(input: torch.Tensor, label: torch.Tensor, epsilon: float = 1e-5) -> torch.Tensor:
    """One minus the overlap of probabilities and labels, averaged over the batch."""
    if input.ndim < 2 or label.shape != (*input.shape[:-1], 1) or label.is_floating_point():
        raise ValueError(
            f"probabilities of shape {list(input.shape)} need integer labels of that shape "
            f"with a last size of 1, but theirs is {list(label.shape)}"
        )
    hits = input.gather(-1, label.long()).flatten(1)
    return (1 - 2 * hits.sum(1) / (input.flatten(1).sum(1) + hits.shape[1] + epsilon)).mean()


@kernel(amp="reduction")
def npair_loss(
    anchor: torch.Tensor, positive: torch.Tensor, labels: torch.Tensor, l2_reg: float = 0.002
) -> torch.Tensor:
    """The cross entropy of the pairs' similarities against equal labels, plus an L2 penalty."""
    if not (anchor.numel() and positive.numel()):
        raise ValueError("anchor and positive cannot be empty")
    column = labels.reshape(len(labels), 1)
    same = (column == column.T).to(anchor.dtype)
    same = same / same.sum(1, keepdim=True)
    losses = _soft_loss(log_softmax(anchor @ positive.T, 1), same, 1)
    penalty = anchor.square().sum(1).mean() + positive.square().sum(1).mean()
    return losses.mean() + penalty * l2_reg / 4


@kernel(amp="black")
def margin_cross_entropy(
    logits: torch.Tensor,
    label: torch.Tensor,
    margins: tuple[float, float, float],
    scale: float,
    reduction: str,
) -> tuple[torch.Tensor, torch.Tensor]:
    """The loss and the softmax, after `cos(m1 * angle + m2) - m3` replaces the label's cosine."""
    indices = _class_indices(logits, label, -1)
    cosines, at = widened(logits), indices.unsqueeze(-1)
    target = cosines.gather(-1, at)
    if margins[:2] != (1, 0):
        target = torch.cos(margins[0] * torch.acos(target) + margins[1])
    scores = torch.log_softmax(scale * cosines.scatter(-1, at, target - margins[2]), -1)
    loss = reduced(-scores.gather(-1, at), reduction)
    return loss.to(logits.dtype), scores.exp().to(logits.dtype)


def _path_logits(
    x: torch.Tensor,
    label: torch.Tensor,
    weight: torch.Tensor,
    bias: torch.Tensor | None,
    path: torch.Tensor | None,
    code: torch.Tensor | None,
    num_classes: int,
) -> tuple[torch.Tensor, torch.Tensor]:
    """The logit at each step of each label's path, and the branch that it takes there."""
    if path is None or code is None:
        leaves = torch.arange(num_classes, 2 * num_classes, device=x.device)
        leaf = leaves.index_select(0, label.reshape(len(x)))
        steps = torch.arange((num_classes - 1).bit_length(), device=x.device)
        nodes = leaf.unsqueeze(1) >> steps
        path, code = (nodes >> 1) - 1, nodes & 1
    on_path = (path >= 0).cumprod(1)
    path = path * on_path
    logits = torch.einsum("nd,nld->nl", x, weight[path])
    if bias is not None:
        logits = logits + bias.flatten()[path]
    logits = logits * on_path
    return logits + (logits.clamp(-_MOST_LOGIT, _MOST_LOGIT) - logits).detach(), code != 0


@kernel(amp="reduction")
def hsigmoid_loss(
    x: torch.Tensor,
    label: torch.Tensor,
    weight: torch.Tensor,
    bias: torch.Tensor | None,
    path: torch.Tensor | None,
    code: torch.Tensor | None,
    num_classes: int,
    is_sparse: bool = False,
) -> torch.Tensor:
    """The binary cross entropy summed along each label's path in a tree, by default a heap.

    As in Paddle, each step by which a path is shorter than the longest adds the constant log(2).
    With `is_sparse`, a program's optimiser takes a sparse step on the used rows of `weight`.
    """
    logits, turns = _path_logits(x, label, weight, bias, path, code, num_classes)
    return (F.softplus(logits, threshold=_MOST_LOGIT) - logits * turns).sum(1, keepdim=True)


@kernel
def hsigmoid_activations(
    x: torch.Tensor,
    label: torch.Tensor,
    weight: torch.Tensor,
    bias: torch.Tensor | None,
    path: torch.Tensor | None,
    code: torch.Tensor | None,
    num_classes: int,
) -> torch.Tensor:
    """The softplus of the logit at each step of each label's path."""
    logits, _ = _path_logits(x, label, weight, bias, path, code, num_classes)
    return F.softplus(logits, threshold=_MOST_LOGIT)


@kernel
def adaptive_log_softmax(
    input: torch.Tensor,
    head_weight: torch.Tensor,
    head_bias: torch.Tensor | None,
    tail_weights: Tensors,
) -> torch.Tensor:
    """Every class's log-probability. Each cluster has two of `tail_weights`."""
    head = log_softmax(F.linear(input, head_weight.T, head_bias), -1)
    clusters = len(tail_weights) // 2
    shortlist, *priors = head.split([head.shape[-1] - clusters] + [1] * clusters, -1)
    tails = [
        prior + log_softmax(input @ down @ up, -1)
        for prior, down, up in zip(priors, tail_weights[::2], tail_weights[1::2], strict=True)
    ]
    return torch.cat([shortlist, *tails], -1)


@kernel(
    infer=lambda input, label, *_: (input.with_shape(label.shape), input.with_shape(())),
    amp="reduction",
)
def adaptive_log_softmax_with_loss(
    input: torch.Tensor,
    label: torch.Tensor,
    head_weight: torch.Tensor,
    head_bias: torch.Tensor | None,
    tail_weights: Tensors,
    cutoffs: list[int],
) -> tuple[torch.Tensor, torch.Tensor]:
    """Each label's log-probability, and minus their mean. Only its own cluster is evaluated."""
    if label.ndim > 1 or input.shape[:-1] != label.shape:
        raise ValueError(
            f"labels of shape {list(label.shape)} do not fit an input of shape {list(input.shape)}"
        )
    rows, labels = input.reshape(-1, input.shape[-1]), label.flatten().long()
    if ((labels < 0) | (labels >= cutoffs[-1])).any():
        raise ValueError(f"labels must be at least 0 and less than {cutoffs[-1]}")
    in_head, result = labels, rows.new_zeros(len(rows))
    for cluster, (start, stop) in enumerate(itertools.pairwise(cutoffs)):
        members = ((labels >= start) & (labels < stop)).nonzero().flatten()
        logits = rows[members] @ tail_weights[2 * cluster] @ tail_weights[2 * cluster + 1]
        losses = F.nll_loss(log_softmax(logits, 1), labels[members] - start, reduction="none")
        result = result.index_add(0, members, -losses)
        in_head = in_head.index_fill(0, members, cutoffs[0] + cluster)
    head = F.linear(rows, head_weight.T, head_bias)
    result = result - F.nll_loss(log_softmax(head, 1), in_head, reduction="none")
    return result.reshape(label.shape), -result.mean()


def _sampled_spec(label: Spec, *_: object) -> tuple[Spec, Spec]:
    return label.bare(), label.with_shape([None])


@kernel(infer=_sampled_spec)
def class_center_sample(
    label: torch.Tensor, num_classes: int, num_samples: int, seed: int | None = None
) -> tuple[torch.Tensor, torch.Tensor]:
    """The labels renumbered, and the classes kept: those that occur, then others at random."""
    present, renumbered = label.unique(return_inverse=True)
    generator = None if seed is None else torch.Generator(label.device).manual_seed(seed)
    draws = torch.rand(num_classes, generator=generator, device=label.device)
    priority = draws.scatter(0, present.long(), -1.0)
    others = priority.topk(max(num_samples - len(present), 0)).indices
    return renumbered.to(label.dtype), torch.cat([present, others.to(label.dtype)])
