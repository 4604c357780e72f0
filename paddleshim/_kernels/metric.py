"""Metrics."""

from __future__ import annotations

import torch

from paddleshim._core.kernel import kernel
from paddleshim._core.spec import Spec


def _scalars(*_: Spec) -> tuple[Spec, ...]:
    return Spec((), torch.float32), Spec((), torch.int32), Spec((), torch.int32)


@kernel(infer=_scalars)
def accuracy(
    x: torch.Tensor, indices: torch.Tensor, label: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """The share and number of rows of `indices` that hold their label, and the number of rows."""
    if x.ndim != 2 or label.shape not in (x.shape[:1], (len(x), 1)):
        raise ValueError(
            "accuracy takes scores of shape [N, classes] and labels of shape [N, 1], "
            f"but the top scores have the shape {list(x.shape)} and the labels {list(label.shape)}"
        )
    if (label < 0).any():
        raise ValueError("(InvalidArgument) a label for accuracy cannot be negative")
    correct = (indices == label.reshape(-1, 1)).any(1).sum(dtype=torch.int32)
    return correct.float() / max(len(x), 1), correct, torch.full_like(correct, len(x))


@kernel(infer=lambda score, *_: (score.with_shape([1]),) * 3)
def ranked_pairs(
    score: torch.Tensor, label: torch.Tensor, query: torch.Tensor, weight: torch.Tensor | None
) -> tuple[torch.Tensor, ...]:
    """The weight of each query's pairs that the scores order as the labels do, otherwise, or tie.

    As in Paddle, a tie also counts as the wrong order.
    """
    score, label = score.detach(), label.flatten()
    weight = torch.ones_like(score) if weight is None else weight.flatten()
    queries, order = query.flatten().sort()
    totals = score.new_zeros(3)
    for rows in order.split(queries.unique_consecutive(return_counts=True)[1].tolist()):
        better, worse = (rows[at] for at in (label[rows, None] > label[rows]).nonzero().T)
        lead = score[better] - score[worse]
        kinds = torch.stack([lead > 0, lead <= 0, lead == 0])
        totals += (kinds * (weight[better] + weight[worse])).sum(1) / 2
    return tuple(total.clone() for total in totals.split(1))
