"""Operators that only the static layer functions and `paddle.fluid` offer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F

from paddleshim._core.arguments import Int, Tensors
from paddleshim._core.kernel import KERNELS, kernel
from paddleshim._core.spec import UNKNOWN, Spec

#: What Paddle gives in place of an infinite loss.
_HUGE = 1e20


def _loss_spec(x: Spec, label: Spec, soft_label: bool, ignore_index: int) -> Spec:
    rows = x.with_shape(x.shape[:-1])
    column = x.with_shape((*rows.shape, 1))
    for shape, result in [(x, column)] if soft_label else [(column, column), (rows, rows)]:
        if shape.admits(label.shape):
            return result
    raise ValueError(f"labels of the shape {list(label.shape)} do not suit {list(x.shape)}")


@kernel(infer=_loss_spec, amp="black")
def cross_entropy2(
    x: torch.Tensor, label: torch.Tensor, soft_label: bool, ignore_index: int
) -> torch.Tensor:
    """The cross entropy of the probabilities along the last axis."""
    _loss_spec(Spec(tuple(x.shape), x.dtype), Spec(tuple(label.shape), x.dtype), soft_label, 0)
    huge = min(_HUGE, torch.finfo(x.dtype).max)
    if soft_label:
        return -(label * x.log().clamp(min=-huge)).sum(-1, keepdim=True)
    if label.is_floating_point():
        raise ValueError("labels must be integers, unless soft_label is set")
    index = label.reshape(*x.shape[:-1], 1).long()
    ignored = index == ignore_index
    chosen = x.gather(-1, index.masked_fill(ignored, 0)).masked_fill(ignored, 1)
    return (-chosen.log()).clamp(max=huge).reshape(label.shape)


@kernel(linear=True, amp="black", stands_for="mean_all")
def mean_as_vector(x: torch.Tensor) -> torch.Tensor:
    """The mean of every element, with the shape `[1]`."""
    return KERNELS["mean"].function(x).reshape(1)


def _slide(state: torch.Tensor, counts: torch.Tensor, steps: int) -> torch.Tensor:
    """Add a batch's counts to the state, and return the totals.

    With a window, the state holds each of the last `steps` batches, their sum, and a counter.
    """
    if not steps:
        return state.add_(counts).reshape(-1)
    rows = state[:-1].view(steps + 1, -1)
    rows[state[-1] % steps] = counts
    rows[-1] = rows[:-1].sum(0)
    state[-1] += 1
    return rows[-1]


@kernel(infer=lambda *_: Spec((), torch.float64), writes=("stat_pos", "stat_neg"))
def auc(
    x: torch.Tensor,
    label: torch.Tensor,
    stat_pos: torch.Tensor,
    stat_neg: torch.Tensor,
    ins_tag_weight: torch.Tensor | None,
    num_thresholds: int,
    slide_steps: int,
) -> torch.Tensor:
    """The area under the ROC curve of the last `slide_steps` batches, or of all for 0."""
    scores, label = x.detach()[:, -1], label.reshape(-1)
    if not ((scores >= 0) & (scores <= 1)).all():
        raise ValueError("(InvalidArgument) the predictions for auc must be between 0 and 1")
    if ins_tag_weight is not None and not slide_steps and ins_tag_weight.flatten()[0] == 0:
        scores, label = scores[:0], label[:0]
    bins = (scores * num_thresholds).long()
    positive, negative = (
        _slide(state.data, bins[chosen].bincount(minlength=num_thresholds + 1), slide_steps)
        for state, chosen in ((stat_pos, label > 0), (stat_neg, label == 0))
    )
    positive, negative = positive.double(), negative.double()
    area = (positive * (negative.cumsum(0) - negative / 2)).sum()
    return area / (positive.sum() * negative.sum()).clamp(min=1)


def _nce_spec(x: Spec, label: Spec, *others: Any) -> tuple[Spec, Spec, Spec]:
    negatives, shape = others[4], (x.shape[0], label.shape[1])
    shape = shape[0], UNKNOWN if shape[1] == UNKNOWN else shape[1] + negatives
    return x.with_shape((x.shape[0], 1)), x.with_shape(shape), Spec(shape, torch.int64)


@kernel(infer=_nce_spec)
def nce(
    x: torch.Tensor,
    label: torch.Tensor,
    weight: torch.Tensor,
    bias: torch.Tensor | None,
    sample_weight: torch.Tensor | None,
    noise: torch.Tensor,
    negatives: int,
    seed: int,
    fixed: Sequence[int] = (),
    is_sparse: bool = False,
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """The noise-contrastive loss of each row, and its classes' probabilities and numbers.

    The negative classes are the `fixed` ones, or else are drawn with the chances `noise`. With
    `is_sparse`, a program's optimiser takes a sparse step on the rows of `weight` that were used.
    """
    if fixed:
        drawn = label.new_tensor(fixed).repeat(len(x))
    else:
        generator = torch.Generator(x.device).manual_seed(seed) if seed else None
        drawn = torch.multinomial(noise, len(x) * negatives, True, generator=generator)
    classes = torch.cat([label.long(), drawn.view(-1, negatives)], 1)
    logits = (F.embedding(classes, weight) * x.unsqueeze(1)).sum(-1)
    logits = logits if bias is None else logits + bias.flatten()[classes]
    odds = F.logsigmoid(logits) - (noise[classes] * negatives).log()
    true, false = odds.split([label.shape[1], negatives], 1)
    losses = torch.cat([F.softplus(-true), F.softplus(false)], 1).sum(1, keepdim=True)
    losses = losses if sample_weight is None else losses * sample_weight.reshape(-1, 1)
    return losses, logits.sigmoid(), classes


@kernel(infer=lambda x, seed: x.bare())
def shuffle_batch(x: torch.Tensor, seed: Int | None) -> torch.Tensor:
    """The rows of `x`, which lie along its last axis, in a random order."""
    generator = None if seed is None else torch.Generator(x.device).manual_seed(seed)
    rows = x.flatten(0, -2) if x.ndim > 1 else x
    return rows[torch.randperm(len(rows), generator=generator, device=x.device)].view_as(x)


class _WithGradients(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, y: torch.Tensor, gradients: Tensors, *_: torch.Tensor) -> torch.Tensor:
        ctx.gradients = gradients
        return y.clone()

    @staticmethod
    def backward(ctx: Any, *seeds: torch.Tensor) -> Any:
        return seeds[0], None, *ctx.gradients


@kernel(infer=lambda y, *_: y.bare())
def with_gradients(y: torch.Tensor, sources: Tensors, gradients: Tensors) -> torch.Tensor:
    """A copy of `y` whose backward pass also gives each of `sources` a set gradient.

    That is how some operators hand statistics to an optimiser, whatever the loss may be.
    """
    return _WithGradients.apply(y, [gradient.detach().clone() for gradient in gradients], *sources)
