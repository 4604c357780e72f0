"""Scoring a tagger by whole chunks, such as named entities."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from paddleshim._core import lod
from paddleshim._core.errors import check_choice
from paddleshim._core.kernel import kernel
from paddleshim._core.lod import Indices, Level
from paddleshim._core.spec import Spec
from paddleshim._kernels.regrouping import unpadded

#: For each scheme: its number of tags, those that always open a chunk, and those that close one.
_SCHEMES = {
    "IOB": (2, [0], []),
    "IOE": (2, [], [1]),
    "IOBES": (4, [0, 3], [2, 3]),
    "plain": (1, [], []),
}


def _chunks(
    labels: Indices, level: Level, scheme: str, types: int, excluded: Sequence[int]
) -> Indices:
    """A number for each chunk, which stands for its first row, its last row and its type."""
    count, opening, closing = _SCHEMES[scheme]
    if ((labels < 0) | (labels > count * types)).any():
        raise ValueError(f"(InvalidArgument) each label must be from 0 to {count * types}")
    kinds, tags = np.divmod(labels, count)
    follows_on = (kinds == np.roll(kinds, 1)) & ~np.isin(np.roll(tags, 1), closing)
    firsts = np.flatnonzero((level.positions == 0) | np.isin(tags, opening) | ~follows_on)
    ends = np.append(firsts, len(labels))[1:]
    numbers = (firsts * (len(labels) + 1) + ends) * types + kinds[firsts]
    return numbers[~np.isin(kinds[firsts], [types, *excluded])]


def _scores_spec(inference: Spec, label: Spec, scheme: str, *_: Any) -> tuple[Spec, ...]:
    check_choice("chunk_scheme", scheme, _SCHEMES)
    return *[Spec((1,), torch.float32)] * 3, *[Spec((1,), torch.int64)] * 3


@kernel(infer=_scores_spec, lod="none")
def chunk_eval(
    inference: torch.Tensor,
    label: torch.Tensor,
    chunk_scheme: str,
    num_chunk_types: int,
    excluded_chunk_types: Sequence[int] = (),
    seq_length: torch.Tensor | None = None,
) -> tuple[torch.Tensor, ...]:
    """Precision, recall and F1, and the numbers of chunks inferred, labelled and correct."""
    if seq_length is not None and not lod.lod_of(label):
        inference, label = unpadded(inference, seq_length), unpadded(label, seq_length)
    level = lod.sequences_of(label, "label")
    lod.require_equal("tags", input=inference.numel(), label=label.numel())
    if lod.lod_of(inference):
        lod.require_matching(input=lod.sequences_of(inference), label=level)
    found, wanted = (
        _chunks(lod.host_ints(x), level, chunk_scheme, num_chunk_types, excluded_chunk_types)
        for x in (inference, label)
    )
    counts = len(found), len(wanted), len(np.intersect1d(found, wanted))
    shares = (counts[2] / max(total, 1) for total in (*counts[:2], (counts[0] + counts[1]) / 2))
    return (
        *(label.new_tensor([share], dtype=torch.float32) for share in shares),
        *(label.new_tensor([count], dtype=torch.int64) for count in counts),
    )
