"""Beam search. Its state is `[batch, beam, ...]`."""

from __future__ import annotations

import torch

from paddleshim._core.arguments import DType
from paddleshim._core.kernel import kernel
from paddleshim._core.spec import Spec
from paddleshim._kernels.logits import log_softmax

#: The log-probability of a continuation that must not be chosen.
_EXCLUDED = -1e9


@kernel
def beam_start(
    like: torch.Tensor, beam_size: int, start_token: int, dtype: DType
) -> tuple[torch.Tensor, ...]:
    """The first tokens, log-probabilities, finished flags and lengths. One beam is in play."""
    lengths = torch.zeros((len(like), beam_size), dtype=torch.int64, device=like.device)
    others = torch.arange(beam_size, device=like.device) > 0
    log_probs = lengths.to(dtype).masked_fill(others, _EXCLUDED)
    return lengths + start_token, log_probs, lengths.bool(), lengths


@kernel(infer=lambda x, beams: x.bare())
def beam_gather(x: torch.Tensor, beams: torch.Tensor) -> torch.Tensor:
    """For each sample, the given beams of `x`."""
    return x[torch.arange(len(x), device=x.device).unsqueeze(1), beams]


@kernel
def beam_step(
    logits: torch.Tensor,
    log_probs: torch.Tensor,
    finished: torch.Tensor,
    lengths: torch.Tensor,
    end_token: int,
) -> tuple[torch.Tensor, ...]:
    """The best continuations: their log-probabilities, tokens, parents, finished flags, lengths."""
    _, beam_size, vocabulary = logits.shape
    is_end = torch.arange(vocabulary, device=logits.device) == end_token
    only_end = log_probs.new_full((vocabulary,), _EXCLUDED).masked_fill(is_end, 0)
    steps = torch.where(finished.unsqueeze(2), only_end, log_softmax(logits, 2))
    scores, best = (log_probs.unsqueeze(2) + steps).flatten(1).topk(beam_size)
    parents, tokens = best // vocabulary, best % vocabulary
    done = finished.gather(1, parents)
    return scores, tokens, parents, done | (tokens == end_token), lengths.gather(1, parents) + ~done


def _tree_spec(ids: Spec, parents: Spec) -> Spec:
    if ids.dtype.is_floating_point or parents.dtype.is_floating_point:
        raise TypeError("ids and parents must hold integers")
    if ids.ndim != 3 or not ids.admits(parents.shape):
        raise ValueError(
            "ids and parents must both be [time, batch, beam], "
            f"but they are {list(ids.shape)} and {list(parents.shape)}"
        )
    return ids.bare()


@kernel(infer=_tree_spec)
def gather_tree(ids: torch.Tensor, parents: torch.Tensor) -> torch.Tensor:
    """Each final beam's whole sequence, traced back through `parents`: `[time, batch, beam]`."""
    _tree_spec(*(Spec(tuple(x.shape), x.dtype) for x in (ids, parents)))
    beams = torch.arange(ids.shape[2], device=ids.device).expand(ids.shape[1:])
    steps = []
    for time in reversed(range(len(ids))):
        steps.append(ids[time].gather(1, beams))
        beams = parents[time].gather(1, beams).long()
    return torch.stack(steps[::-1]) if steps else ids.clone()
