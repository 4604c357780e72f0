"""Linear-chain conditional random fields, over LoD tensors or padded sequences.

The rows of `transition` are the scores of starting with each tag, of ending with it, and then of
going from each tag to each other. Both recursions take all sequences at once, a step at a time.
"""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np
import torch

from paddleshim._core import lod
from paddleshim._core.kernel import kernel
from paddleshim._core.lod import Indices, Level, beside, rows_at
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._kernels.regrouping import padded, unpadded
from paddleshim._kernels.sequences import sums


def _sequences(
    emission: torch.Tensor, label: torch.Tensor | None, length: torch.Tensor | None
) -> tuple[torch.Tensor, Any, Level]:
    """The scores and the vector of tags end to end, whichever way they were given."""
    if emission.ndim != (2 if length is None else 3):
        raise ValueError(
            "a CRF takes scores [rows, tags] with a LoD, or [batch, time, tags] with a length for "
            f"each sequence, but the scores have the shape {list(emission.shape)}"
        )
    if length is not None:
        label = None if label is None else unpadded(label.reshape(emission.shape[:2]), length)
        emission = unpadded(emission, length)
    level = lod.sequences_of(emission)
    if label is not None:
        lod.require_matching(input=level, label=lod.sequences_of(label, "label"))
    return emission, None if label is None else label.flatten().long(), level


def _ends(level: Level) -> tuple[Indices, Indices]:
    """The sequences that are not empty, and the last row of each."""
    filled = np.flatnonzero(level.lengths)
    return filled, level.offsets[filled + 1] - 1


def _forward(
    emission: torch.Tensor, transition: torch.Tensor, level: Level
) -> tuple[torch.Tensor, torch.Tensor]:
    """At each row, the share of the paths that end in each tag, and the log of their growth."""
    top, most = emission.detach().amax(1, keepdim=True), transition.detach().max()
    weights = (transition - most).exp()
    steps = rows_at((emission - top).exp(), level.by_step).split(level.steps.lengths.tolist() or 0)
    shares: list[torch.Tensor] = []
    totals, moves = [], weights[2:]
    for step in steps:
        paths = step * (shares[-1][: len(step)] @ moves if shares else weights[0])
        totals.append(paths.sum(1, keepdim=True))
        shares.append(paths / totals[-1])
    order = lod.inverse(level.by_step)
    return rows_at(torch.cat(shares), order), rows_at(torch.cat(totals), order).log() + top + most


def _loss_spec(emission: Spec, transition: Spec, label: Spec, length: Spec | None) -> Spec:
    return emission.with_shape((UNKNOWN if length is None else emission.shape[0], 1))


@kernel(infer=_loss_spec, lod="none", amp="float32")
def linear_chain_crf(
    emission: torch.Tensor,
    transition: torch.Tensor,
    label: torch.Tensor,
    length: torch.Tensor | None = None,
) -> torch.Tensor:
    """A column of the negative log-likelihood of each sequence's tags."""
    emission, tags, level = _sequences(emission, label, length)
    if ((tags < 0) | (tags >= emission.shape[1])).any():
        raise ValueError(f"(InvalidArgument) each label must be from 0 to {emission.shape[1] - 1}")
    shares, growth = _forward(emission, transition, level)
    came_from = (tags.roll(1) + 2).masked_fill(beside(tags, level.positions == 0), 0)
    scores = emission.gather(1, tags.unsqueeze(1)) + transition[came_from, tags].unsqueeze(1)
    filled, last = _ends(level)
    end = transition[1] - transition[1].detach().max()
    ending = (rows_at(shares, last) @ end.exp()).log() - end[rows_at(tags, last)]
    return sums(growth - scores, level).index_add(0, beside(tags, filled), ending.unsqueeze(1))


def _paths_spec(emission: Spec, transition: Spec, length: Spec | None) -> tuple[Spec, ...]:
    return emission.bare(), emission.bare(), transition.bare()


@kernel(infer=_paths_spec, lod="none")
def crf_paths(
    emission: torch.Tensor, transition: torch.Tensor, length: torch.Tensor | None
) -> tuple[torch.Tensor, ...]:
    """What Paddle's CRF keeps for its gradient: the shares of `_forward`, and two exponentials."""
    rows, _, level = _sequences(emission, None, length)
    kept = _forward(rows, transition, level)[0], (rows - rows.amax(1, keepdim=True)).exp()
    if length is not None:
        kept = (
            padded(kept[0], level, 0, emission.shape[1]),
            padded(kept[1], level, 1, emission.shape[1]),
        )
    return *kept, transition.exp()


def _viterbi(emission: Any, transition: Any, level: Level) -> Indices:
    """The best tag for each row. The steps are small, so NumPy takes less time over them."""
    best, arrivals = emission[level.by_step], np.ascontiguousarray(transition[2:].T)
    bounds = level.steps.offsets.tolist()
    steps = [best[start:end] for start, end in pairwise(bounds)]
    for before, step in zip([None, *steps], steps, strict=False):
        if before is None:
            step += transition[0]
        else:
            step += (before[: len(step), :, None] + transition[2:]).max(1)
    tags = [np.zeros(0, np.int64)]
    for step in reversed(steps):  # only the way back from the best tag is worked out
        going_on = len(tags[-1])
        step[:going_on] += arrivals[tags[-1]]
        if going_on < len(step):
            step[going_on:] += transition[1]
        tags.append(step.argmax(1))
    return np.concatenate(tags[::-1])[lod.inverse(level.by_step)]


def _decoded_spec(emission: Spec, transition: Spec, label: Any, length: Spec | None) -> Spec:
    return Spec((emission.shape[0], 1 if length is None else emission.shape[1]), torch.int64)


@kernel(infer=_decoded_spec, amp="float32")
def crf_decoding(
    emission: torch.Tensor,
    transition: torch.Tensor,
    label: torch.Tensor | None = None,
    length: torch.Tensor | None = None,
) -> torch.Tensor:
    """The most likely tags, or with `label` whether each is right. Padding gives zeros."""
    rows, tags, level = _sequences(emission, label, length)
    path = beside(rows, _viterbi(rows.numpy(force=True), transition.numpy(force=True), level))
    path = path if tags is None else (path == tags).long()
    return path.unsqueeze(1) if length is None else padded(path, level, 0, emission.shape[1])
