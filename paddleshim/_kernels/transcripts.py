"""Decoding and scoring padded sequences of tokens."""

from __future__ import annotations

from collections.abc import Sequence

import torch

from paddleshim._core.kernel import kernel
from paddleshim._core.spec import Spec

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


@kernel(infer=lambda x, *_: (x.bare(), Spec((x.shape[0], 1), torch.int64)))
def ctc_align(tokens: torch.Tensor, lengths: torch.Tensor, blank: int, padding: int) -> _Pair:
    """Merge repeated tokens, then drop blanks. Also gives the new lengths."""
    kept = _within(tokens, lengths) & (tokens != blank)
    kept[:, 1:] &= tokens[:, 1:] != tokens[:, :-1]
    return _packed(tokens, kept, padding)


@kernel(infer=lambda x, *_: (Spec((x.shape[0], 1), torch.float32), Spec((1,), torch.int64)))
def edit_distance(
    guesses: torch.Tensor,
    labels: torch.Tensor,
    guess_lengths: torch.Tensor,
    label_lengths: torch.Tensor,
    ignored: Sequence[int],
    normalized: bool,
) -> _Pair:
    """A column of Levenshtein distances, perhaps over the labels' lengths, and their number."""
    (guesses, guess_lengths), (labels, label_lengths) = (
        _packed(x, _within(x, lengths) & ~torch.isin(x, x.new_tensor(ignored)), 0)
        for x, lengths in ((guesses, guess_lengths), (labels, label_lengths))
    )
    if normalized and not label_lengths.all():
        raise ValueError("(InvalidArgument) a distance cannot be normalized by an empty label")
    steps = torch.arange(labels.shape[1] + 1, device=labels.device)
    costs = steps.expand(len(labels), -1)  # from the guess so far to each prefix of the label
    for at, token in enumerate(guesses.split(1, 1)):
        changed = torch.minimum(costs[:, 1:] + 1, costs[:, :-1] + (labels != token))
        # Insertions cost 1 for each step along the row, so they are a running minimum.
        row = (torch.cat([costs[:, :1] + 1, changed], 1) - steps).cummin(1).values + steps
        costs = torch.where(at < guess_lengths, row, costs)
    distances = costs.gather(1, label_lengths).float()
    return distances / label_lengths if normalized else distances, steps.new_tensor([len(labels)])
