"""SSD's targets: matching true boxes with prior boxes, and choosing the hard negatives.

A match is the index of a true box within its image, or -1. None of these has a gradient.
"""

from __future__ import annotations

from typing import Any

import torch

from paddleshim._core.errors import check_choice
from paddleshim._core.kernel import kernel
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._kernels.boxes import boxes_in_each_image, by_image, check_shape, image_of_each_box

#: A pair that is less alike than this is never matched.
_LEAST = 1e-6


def _greedy_matches(likeness: torch.Tensor) -> torch.Tensor:
    """The row of each column, by taking the most alike of the remaining pairs again and again."""
    left = likeness.T.clone(memory_format=torch.contiguous_format)
    matches = likeness.new_full(left.shape[:1], -1, dtype=torch.int64)
    for _ in range(min(left.shape)):
        column, row = divmod(int(left.argmax()), left.shape[1])
        if left[column, row] < _LEAST:
            break
        matches[column], left[column], left[:, row] = row, -1, -1
    return matches


def _match_spec(dist_mat: Any, *_: Any) -> tuple[Spec, Spec]:
    check_shape("dist_mat", dist_mat, None, None)
    shape = (UNKNOWN, dist_mat.shape[1])
    return Spec(shape, torch.int32), Spec(shape, dist_mat.dtype)


@kernel(infer=_match_spec, lod="none")
def bipartite_match(
    dist_mat: torch.Tensor, match_type: str = "bipartite", dist_threshold: float = 0.5
) -> tuple[torch.Tensor, torch.Tensor]:
    """For each image and column, the row that it is matched with, and how alike the two are.

    With "per_prediction", a column that is left over takes its best row, if that is alike enough.
    """
    _match_spec(dist_mat)
    check_choice("match_type", match_type, ("bipartite", "per_prediction"))
    found, values = [], []
    for likeness in dist_mat.detach().split(boxes_in_each_image(dist_mat, None)):
        matches = _greedy_matches(likeness)
        padded = torch.nn.functional.pad(likeness, (0, 0, 0, 1))  # row -1 is zeros
        if match_type == "per_prediction":
            best, rows = padded.max(0)
            matches = torch.where(
                (matches < 0) & (best >= max(dist_threshold, _LEAST)), rows, matches
            )
        found.append(matches)
        values.append(padded.gather(0, matches[None] % len(padded))[0])
    return torch.stack(found).int(), torch.stack(values)


def _target_spec(x: Any, match_indices: Any, *_: Any) -> tuple[Spec, Spec]:
    check_shape("x", x, None, None, None)
    check_shape("match_indices", match_indices, None, None)
    shape = tuple(match_indices.shape)
    return Spec((*shape, x.shape[2]), x.dtype), Spec((*shape, 1), torch.float32)


@kernel(infer=_target_spec, lod="none")
def legacy_target_assign(
    x: torch.Tensor,
    match_indices: torch.Tensor,
    neg_indices: torch.Tensor | None,
    mismatch_value: int,
) -> tuple[torch.Tensor, torch.Tensor]:
    """The row of `x` that each prior box is matched with, and 1 for a match or a negative."""
    _target_spec(x, match_indices)
    counts = match_indices.new_tensor(boxes_in_each_image(x, None), dtype=torch.int64)
    check_shape("match_indices", match_indices, len(counts), None)
    if (match_indices >= counts[:, None]).any():
        raise ValueError("(InvalidArgument) a match is beyond the rows of its image")
    weights = match_indices >= 0
    images, priors = weights.nonzero().unbind(1)
    rows = (counts.cumsum(0) - counts)[images] + match_indices[weights]
    targets = x.new_full((*weights.shape, x.shape[2]), mismatch_value)
    targets[weights] = x.detach()[rows, priors % x.shape[1]]
    if neg_indices is not None:
        negatives = image_of_each_box(neg_indices, None, len(counts)), neg_indices.flatten().long()
        targets[negatives], weights[negatives] = mismatch_value, True
    return targets, weights.unsqueeze(-1).float()


def _mining_spec(_: Any, __: Any, match_indices: Spec, *___: Any) -> tuple[Spec, Spec]:
    return Spec((UNKNOWN, 1), torch.int32), match_indices.bare()


@kernel(infer=_mining_spec, lod="makes")
def legacy_mine_hard_examples(
    cls_loss: torch.Tensor,
    loc_loss: torch.Tensor | None,
    match_indices: torch.Tensor,
    match_dist: torch.Tensor,
    neg_pos_ratio: float,
    neg_dist_threshold: float,
    sample_size: int,
    mining_type: str,
) -> tuple[torch.Tensor, torch.Tensor]:
    """The unmatched prior boxes of each image with the greatest losses, and the matches to keep.

    "max_negative" takes so many for each match. "hard_example" takes `sample_size` of all boxes,
    and drops the matches that are not among them.
    """
    check_choice("mining_type", mining_type, ("max_negative", "hard_example"))
    loss, matched = cls_loss.detach(), match_indices != -1
    if mining_type == "max_negative":
        eligible = ~matched & (match_dist < neg_dist_threshold)
        wanted: Any = (matched.sum(1, keepdim=True) * neg_pos_ratio).long()
    else:
        loss = loss if loc_loss is None else loss + loc_loss.detach()
        eligible, wanted = torch.ones_like(matched), sample_size
    order = loss.masked_fill(~eligible, -torch.inf).argsort(dim=1, descending=True, stable=True)
    chosen = eligible & (order.argsort(1) < wanted)
    negatives = chosen & ~matched
    matches = match_indices.masked_fill(~chosen & (mining_type == "hard_example"), -1)
    return by_image(negatives.nonzero()[:, 1:].int(), negatives.sum(1)), matches
