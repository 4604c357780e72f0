"""Losses that sum over every alignment of a label sequence with an input sequence."""

from __future__ import annotations

import math
from typing import Any

import torch
import torch.nn.functional as F

from paddleshim._core import lod
from paddleshim._core.errors import check_choice
from paddleshim._core.kernel import KERNELS, kernel
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._kernels.activation import widened
from paddleshim._kernels.higher_order import any_order, just_runs, transformed
from paddleshim._kernels.kinks import clipped
from paddleshim._kernels.loss import REDUCTIONS, reduced
from paddleshim._kernels.regrouping import padded

#: Stands for the logarithm of zero. An infinity would put NaN in the gradients.
_NEVER = -1e30


def _scaled_gradient(x: torch.Tensor, factor: torch.Tensor | float) -> torch.Tensor:
    """The value of `x`, with its gradient multiplied by `factor`."""
    return x.detach() + (x - x.detach()) * factor


def _used_labels(labels: torch.Tensor, lengths: torch.Tensor, classes: int) -> torch.Tensor:
    """`labels` as int64, with zeros for whatever pads them."""
    used = torch.arange(labels.shape[1], device=labels.device) < lengths.unsqueeze(1)
    labels = labels.long() * used
    if not transformed() and ((labels < 0) | (labels >= classes)).any():
        raise ValueError(f"(InvalidArgument) labels must be at least 0 and less than {classes}")
    return labels


def _log_chances(logits: torch.Tensor) -> torch.Tensor:
    """The log-softmax, which Paddle's CTC floors at the smallest float. Gradients ignore that."""
    scores, floor = logits.log_softmax(2), math.log(torch.finfo(logits.dtype).tiny)
    if just_runs(scores):
        scores.data.clamp_(min=floor)  # the gradient reads `exp(scores)`, which stays about zero
        return scores
    finite = clipped(scores, _NEVER)
    return scores.detach().clamp(min=floor) + (finite - finite.detach())


def _ctc_recursion(
    scores: torch.Tensor, labels: torch.Tensor, times: torch.Tensor, sizes: torch.Tensor, blank: int
) -> torch.Tensor:
    """The forward algorithm, over states that alternate between blanks and labels."""
    blanks = torch.full_like(labels, blank)
    states = F.pad(torch.stack([blanks, labels], 2).flatten(1), (0, 1), value=blank)
    no_skip = states == F.pad(states, (2, 0), value=blank)[:, :-2]
    emitted = scores.gather(2, states.expand(len(scores), -1, -1))
    alpha = F.pad(scores.new_zeros(len(states), 1), (0, states.shape[1] - 1), value=_NEVER)
    for time, emission in enumerate(emitted):
        earlier = F.pad(alpha, (2, 0), value=_NEVER)
        ways = alpha, earlier[:, 1:-1], earlier[:, :-2].masked_fill(no_skip, _NEVER)
        alpha = torch.where(time < times[:, None], torch.stack(ways).logsumexp(0) + emission, alpha)
    last_two = 2 * sizes[:, None] + torch.arange(2, device=sizes.device)
    total = F.pad(alpha, (1, 0), value=_NEVER).gather(1, last_two).logsumexp(1)
    return -total.masked_fill(total < _NEVER / 2, 0)


def _per_sequence(x: Spec, batch_axis: int, reduction: str) -> Spec:
    check_choice("reduction", reduction, REDUCTIONS)
    return x.with_shape([x.shape[batch_axis]] if reduction == "none" else [])


def _ctc_spec(logits: Spec, *others: Any) -> Spec:
    return _per_sequence(logits, 1, others[4])


@kernel(infer=_ctc_spec, amp="float32", stands_for="warpctc")
def ctc_loss(
    logits: torch.Tensor,
    labels: torch.Tensor,
    input_lengths: torch.Tensor,
    label_lengths: torch.Tensor,
    blank: int,
    reduction: str,
    norm_by_times: bool,
) -> torch.Tensor:
    """The CTC loss of logits `[time, batch, classes]`. Labels too long to align give zero."""
    if logits.ndim != 3 or labels.ndim != 2:
        raise ValueError(
            "(InvalidArgument) CTC needs logits [time, batch, classes] and labels [batch, length], "
            f"but received {list(logits.shape)} and {list(labels.shape)}"
        )
    times, sizes = input_lengths.long().flatten(), label_lengths.long().flatten()
    labels = _used_labels(labels, sizes, logits.shape[2])
    losses = any_order(
        lambda x: F.ctc_loss(_log_chances(x), labels, times, sizes, blank, "none", True),
        lambda x: _ctc_recursion(_log_chances(x), labels, times, sizes, blank),
        widened(logits),
    )
    if norm_by_times:
        losses = _scaled_gradient(losses, 1 / times.to(losses.dtype))
    return reduced(losses / sizes if reduction == "mean" else losses, reduction).to(logits.dtype)


@kernel(infer=lambda logits, *_: logits.with_shape((UNKNOWN, 1)), amp="float32", lod="none")
def sequence_ctc_loss(
    logits: torch.Tensor, label: torch.Tensor, blank: int = 0, norm_by_times: bool = False
) -> torch.Tensor:
    """A column of the CTC losses of LoD tensors."""
    steps, sizes = lod.row_spans(logits), lod.row_spans(label, "label")
    lod.require_equal("sequences", input=len(steps), label=len(sizes))
    operands = padded(logits.flatten(1), steps).transpose(0, 1), padded(label.flatten(), sizes)
    lengths = (lod.beside(logits, level.lengths) for level in (steps, sizes))
    losses = KERNELS["ctc_loss"].function(*operands, *lengths, blank, "none", norm_by_times)
    return losses.unsqueeze(1)


@kernel(
    infer=lambda input, *others: _per_sequence(input, 0, others[-1]),
    amp="float32",
    refuses="integers",
    stands_for="warprnnt",
)
def rnnt_loss(
    input: torch.Tensor,
    label: torch.Tensor,
    input_lengths: torch.Tensor,
    label_lengths: torch.Tensor,
    blank: int = 0,
    fastemit_lambda: float = 0.001,
    reduction: str = "mean",
) -> torch.Tensor:
    """The transducer loss of log-probabilities `[batch, time, labels + 1, classes]`.

    FastEmit adds a share `fastemit_lambda` to the gradient of emitting a label.
    """
    if input.ndim != 4 or label.shape != (len(input), input.shape[2] - 1):
        raise ValueError(
            "(InvalidArgument) the input must be [batch, time, labels + 1, classes] and the label "
            f"[batch, labels], but they are {list(input.shape)} and {list(label.shape)}"
        )
    batch, length, width, classes = input.shape
    at = _used_labels(label, label_lengths, classes)[:, None, :, None].expand(-1, length, -1, -1)
    scores = clipped(widened(input), _NEVER)
    waits = scores[..., blank]
    emits = _scaled_gradient(scores[:, :, :-1].gather(3, at).squeeze(3), 1 + fastemit_lambda)

    # Cell (t, u) of the lattice depends only on the diagonal t + u - 1: take a diagonal at a time.
    u = torch.arange(width, device=input.device)
    t = torch.arange(length + width - 1, device=input.device).unsqueeze(1) - u
    outside, t = (t < 0) | (t >= length), t.clamp(0, length - 1)
    waits, emits = (x[:, t, u].masked_fill(outside, _NEVER) for x in (waits, F.pad(emits, (0, 1))))
    alpha, waited = F.pad(scores.new_zeros(batch, 1), (0, width - 1), value=_NEVER), []
    for wait, emit in zip(waits.unbind(1), emits.unbind(1), strict=True):
        waited.append(alpha + wait)
        moved = F.pad((alpha + emit)[:, :-1], (1, 0), value=_NEVER)
        alpha = torch.stack([waited[-1], moved]).logsumexp(0)
    times, sizes = input_lengths.long(), label_lengths.long()
    totals = torch.stack(waited)[times + sizes - 1, torch.arange(batch, device=input.device), sizes]
    return reduced(-totals, reduction).to(input.dtype)
