"""Decoding and scoring sequences of tokens, padded or with a LoD."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from paddleshim._core import lod
from paddleshim._core.kernel import kernel
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._kernels.regrouping import kept_rows, padded

_Pair = tuple[torch.Tensor, torch.Tensor]


def _within(tokens: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
    if tokens.ndim != 2 or lengths.numel() != len(tokens):
        raise ValueError(
            "(InvalidArgument) expected tokens [batch, time] and a length for each row, but "
            f"received the shapes {list(tokens.shape)} and {list(lengths.shape)}"
        )
    return torch.arange(tokens.shape[1], device=tokens.device) < lengths.reshape(-1, 1)


def _packed(tokens: torch.Tensor, kept: torch.Tensor, padding: int) -> _Pair:
    """The kept tokens at the start of each row, and a column of how many they are."""
    order = (~kept).argsort(dim=1, stable=True)
    return tokens.masked_fill(~kept, padding).gather(1, order), kept.sum(1, keepdim=True)


def _padded_tokens(x: torch.Tensor, lengths: torch.Tensor | None, name: str) -> _Pair:
    """Tokens `[batch, time]` and their lengths, from those or from a LoD tensor."""
    if lengths is not None:
        return x, lengths
    level = lod.row_spans(x, name)
    return padded(x.flatten(), level), lod.beside(x, level.lengths)


def _aligned_spec(x: Spec, lengths: Spec | None, *_: Any) -> tuple[Spec, Spec | None]:
    if lengths is None:
        return x.with_shape((UNKNOWN, 1)), None
    return x.bare(), Spec((x.shape[0], 1), x.dtype)


@kernel(infer=_aligned_spec, lod="itself")
def ctc_align(
    input: torch.Tensor,
    input_length: torch.Tensor | None,
    blank: int = 0,
    padding_value: int = 0,
    merge_repeated: bool = True,
) -> tuple[torch.Tensor, torch.Tensor | None]:
    """Merge repeated tokens, then drop blanks. For padded tokens it also gives the new lengths.

    If nothing is left of any sequence of a LoD tensor, Paddle gives the one row -1.
    """
    if input_length is not None:
        kept = _within(input, input_length) & (input != blank)
        if merge_repeated:
            kept[:, 1:] &= input[:, 1:] != input[:, :-1]
        tokens, lengths = _packed(input, kept, padding_value)
        return tokens, lengths.to(input.dtype)
    level, column = lod.row_spans(input), input.reshape(-1, 1)
    kept = column != blank
    if merge_repeated:
        kept &= (column != column.roll(1)) | lod.beside(input, level.positions[:, None] == 0)
    tokens, level = kept_rows(column, level, kept)
    return lod.with_lod(tokens if len(tokens) else input.new_full((1, 1), -1), [level]), None


def _distances_spec(guesses: Spec, labels: Spec, lengths: Spec | None, *_: Any) -> tuple[Spec, ...]:
    count = UNKNOWN if lengths is None else guesses.shape[0]
    return Spec((count, 1), torch.float32), Spec((1,), torch.int64)


@kernel(infer=_distances_spec, lod="none")
def edit_distance(
    guesses: torch.Tensor,
    labels: torch.Tensor,
    guess_lengths: torch.Tensor | None,
    label_lengths: torch.Tensor | None,
    ignored: Sequence[int],
    normalized: bool,
) -> _Pair:
    """A column of Levenshtein distances, perhaps over the labels' lengths, and their number."""
    given = (
        _padded_tokens(guesses, guess_lengths, "input"),
        _padded_tokens(labels, label_lengths, "label"),
    )
    (guesses, guess_lengths), (labels, label_lengths) = (
        _packed(x, _within(x, lengths) & ~torch.isin(x, x.new_tensor(ignored)), 0)
        for x, lengths in given
    )
    lod.require_equal("sequences", input=len(guesses), label=len(labels))
    if normalized and not label_lengths.all():
        raise ValueError("(InvalidArgument) a distance cannot be normalized by an empty label")
    steps = torch.arange(labels.shape[1] + 1, device=labels.device)
    costs = steps.expand(len(labels), -1)  # from the guess so far to each prefix of the label
    for at, token in enumerate(guesses.T.unsqueeze(2)):
        changed = torch.minimum(costs[:, 1:] + 1, costs[:, :-1] + (labels != token))
        # Insertions cost 1 for each step along the row, so they are a running minimum.
        row = (torch.cat([costs[:, :1] + 1, changed], 1) - steps).cummin(1).values + steps
        costs = torch.where(at < guess_lengths, row, costs)
    distances = costs.gather(1, label_lengths).float()
    return distances / label_lengths if normalized else distances, steps.new_tensor([len(labels)])
