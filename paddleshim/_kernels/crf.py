"""Linear-chain conditional random fields over padded sequences.

The rows of `transition` are the scores of starting with each tag, of ending with it, and then of
going from each tag to each other.
"""

from __future__ import annotations

import torch

from paddleshim._core.kernel import kernel
from paddleshim._core.spec import Spec


def _within(emission: torch.Tensor, length: torch.Tensor) -> torch.Tensor:
    """Whether each step of each sequence is before its end."""
    length = length.reshape(-1, 1)
    if emission.ndim != 3 or len(length) != len(emission) or (length > emission.shape[1]).any():
        raise ValueError(
            "a CRF takes scores of the shape [batch, time, tags] and a length of at most `time` "
            f"for each sequence, but the scores have the shape {list(emission.shape)}"
        )
    return torch.arange(emission.shape[1], device=emission.device) < length


@kernel(infer=lambda emission, *_: emission.with_shape((emission.shape[0], 1)))
def linear_chain_crf(
    emission: torch.Tensor, transition: torch.Tensor, label: torch.Tensor, length: torch.Tensor
) -> torch.Tensor:
    """The negative log-likelihood of each sequence's tags."""
    within = _within(emission, length)
    start, end, moves = transition[0], transition[1], transition[2:]
    tags = label.reshape(within.shape).long().masked_fill(~within, 0)
    emitted = emission.gather(2, tags.unsqueeze(2)).squeeze(2)
    arrived = torch.cat([start[tags[:, :1]], moves[tags[:, :-1], tags[:, 1:]]], 1)
    last = tags.gather(1, (within.sum(1, keepdim=True) - 1).clamp(min=0))
    score = (emitted + arrived).masked_fill(~within, 0).sum(1, keepdim=True) + end[last]
    paths = start + emission[:, 0]
    for time in range(1, emission.shape[1]):
        longer = (paths.unsqueeze(2) + moves).logsumexp(1) + emission[:, time]
        paths = torch.where(within[:, time, None], longer, paths)
    return ((paths + end).logsumexp(1, keepdim=True) - score).masked_fill(~within[:, :1], 0)


@kernel(infer=lambda emission, *_: Spec(emission.shape[:2], torch.int64))
def crf_decoding(
    emission: torch.Tensor,
    transition: torch.Tensor,
    label: torch.Tensor | None,
    length: torch.Tensor,
) -> torch.Tensor:
    """The most likely tags, or with `label` whether each is right. Padding gives zeros."""
    within = _within(emission, length)
    best, choices = transition[0] + emission[:, 0], []
    for time in range(1, emission.shape[1]):
        longer, choice = (best.unsqueeze(2) + transition[2:]).max(1)
        best = torch.where(within[:, time, None], longer + emission[:, time], best)
        choices.append(choice)
    tags = [(best + transition[1]).argmax(1, keepdim=True)]
    for time, choice in reversed(list(enumerate(choices, 1))):
        tags.append(torch.where(within[:, time, None], choice.gather(1, tags[-1]), tags[-1]))
    path = torch.cat(tags[::-1], 1)
    return (path if label is None else (path == label.reshape(path.shape)).long()) * within
