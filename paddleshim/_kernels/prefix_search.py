"""Beam search on LoD tensors, whose levels are the prefixes of a source and their candidates.

The candidates of one step are the prefixes of the next. Unlike the dense search in `beam_search`,
this one drops a source once it is finished, so the batch shrinks.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from paddleshim._core import lod
from paddleshim._core.arguments import Tree
from paddleshim._core.kernel import kernel
from paddleshim._core.lod import Indices, Level, beside, host_ints, with_lod
from paddleshim._core.spec import UNKNOWN, Spec


def _step_spec(pre_ids: Spec, pre_scores: Spec, *_: Any) -> tuple[Spec, ...]:
    column = UNKNOWN, 1
    return Spec(column, torch.int64), Spec(column, pre_scores.dtype), Spec((UNKNOWN,), torch.int32)


@kernel(infer=_step_spec, lod="itself", amp="float32")
def beam_search(
    pre_ids: torch.Tensor,
    pre_scores: torch.Tensor,
    ids: torch.Tensor | None,
    scores: torch.Tensor,
    beam_size: int,
    end_id: int,
    level: int = 0,
    is_accumulated: bool = True,
) -> tuple[torch.Tensor, ...]:
    """The ids and scores of the best candidates of each source, and the prefix of each.

    A prefix that has ended has one candidate, `end_id` at the score that it had.
    """
    sources = lod.row_spans(scores, "scores", level)
    lod.require_equal("rows", pre_ids=len(pre_ids), pre_scores=len(pre_scores), scores=len(scores))
    before, totals = pre_scores.detach().reshape(-1, 1), scores.detach().unsqueeze(-1).flatten(1)
    ended = pre_ids.reshape(-1, 1) == end_id
    totals = torch.where(ended, before, totals if is_accumulated else before + totals.log())
    bar = totals.topk(min(beam_size, totals.shape[1])).values[:, -1:]
    is_first = torch.arange(totals.shape[1], device=totals.device) == 0
    at = torch.where(ended, is_first, ~(totals < bar)).nonzero(as_tuple=True)
    tokens = at[1] if ids is None else ids.reshape(totals.shape)[at].long()
    tokens, totals = tokens.masked_fill(ended[at[0], 0], end_id), totals[at]

    prefixes = host_ints(at[0])
    owners = sources.owners[prefixes]
    order = np.lexsort((-prefixes, -totals.cpu().numpy(), owners))  # a later prefix wins a tie
    best = order[Level.of_lengths(np.bincount(owners)).positions < beam_size]
    going_on = owners[best][host_ints(ended)[prefixes[best]] == 0]
    best = best[np.isin(owners[best], going_on)]
    best = best[np.argsort(prefixes[best], kind="stable")]

    levels = sources, Level.of_lengths(np.bincount(prefixes[best], minlength=sources.total))
    chosen = (with_lod(lod.rows_at(x, best).unsqueeze(1), levels) for x in (tokens, totals))
    return *chosen, beside(scores, prefixes[best].astype(np.int32))


def _traced_back(ids: list[torch.Tensor]) -> tuple[Indices, list[Indices]]:
    """The source of each hypothesis, and from the last step back its row at each step.

    The hypotheses of a source begin at its last step, so each list of rows may be longer.
    """
    owners = rows = np.zeros(0, np.int64)
    steps = []
    for step in reversed(ids):
        sources, prefixes = (lod.sequences_of(step, "each step's ids", level) for level in (0, 1))
        source_of = sources.owners[prefixes.owners]
        new = np.flatnonzero(~np.isin(source_of, owners))
        owners, rows = np.concatenate([owners, source_of[new]]), np.concatenate([rows, new])
        steps.append(rows)
        rows = prefixes.owners[rows]
    return owners, steps


def _decode_spec(ids: Spec, scores: Spec, *_: Any) -> tuple[Spec, Spec]:
    return Spec((UNKNOWN,), ids.dtype), Spec((UNKNOWN,), scores.dtype)


@kernel(infer=_decode_spec, lod="itself", amp_casts=0)
def beam_search_decode(
    ids: Tree, scores: Tree, beam_size: int, end_id: int
) -> tuple[torch.Tensor, ...]:
    """The hypotheses of each source, best first, from the arrays of what each step selected."""
    lod.require_equal("steps", ids=len(ids), scores=len(scores))
    if not ids:
        raise ValueError("(InvalidArgument) the search has no step to decode")
    owners, steps = _traced_back(ids)
    tokens, totals = (torch.cat([x.detach().flatten() for x in array]) for array in (ids, scores))
    starts = Level.of_lengths([x.numel() for x in ids]).starts
    rows = np.concatenate([at + start for at, start in zip(steps, starts[::-1], strict=True)])
    hypotheses = Level.of_lengths(list(map(len, steps))).positions
    _, last = np.unique(hypotheses, return_index=True)
    kept = host_ints(tokens)[rows] != end_id  # the end is repeated until its source is finished
    kept[last] = True

    ranks = lod.inverse(np.lexsort((-totals.cpu().numpy()[rows[last]], owners)))
    rows, ranks = rows[kept], ranks[hypotheses[kept]]
    per_source = np.bincount(owners, minlength=len(lod.lod_of(ids[0])[0]))
    if per_source.max(initial=0) > beam_size:
        raise ValueError(f"(InvalidArgument) a source has more hypotheses than {beam_size=}")
    levels = Level.of_lengths(per_source), Level.of_lengths(np.bincount(ranks))
    rows = rows[np.lexsort((rows, ranks))]
    return tuple(with_lod(lod.rows_at(x, rows), levels) for x in (tokens, totals))
