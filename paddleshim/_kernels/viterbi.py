"""The best sequence of tags, and its score."""

from __future__ import annotations

from typing import Any

import torch

from paddleshim._core.kernel import kernel
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._kernels.boxes import check_shape
from paddleshim._kernels.crf import crf_decoding


def _spec(potentials: Any, transitions: Any, lengths: Any, *_: Any) -> tuple[Spec, Spec]:
    check_shape("potentials", potentials, None, None, None)
    batch, _steps, tags = potentials.shape
    check_shape("transition_params", transitions, tags, tags)
    check_shape("lengths", lengths, batch)
    return Spec((batch,), potentials.dtype), Spec((batch, UNKNOWN), torch.int64)


@kernel(infer=_spec)
def viterbi_decode(
    potentials: torch.Tensor,
    transition_params: torch.Tensor,
    lengths: torch.Tensor,
    include_bos_eos_tag: bool = True,
) -> tuple[torch.Tensor, torch.Tensor]:
    """The best score of each `[steps, tags]` sequence, and its tags, padded to the longest with 0.

    With `include_bos_eos_tag`, the last row of the transitions also scores a sequence's first tag,
    and the row before it the last.
    """
    _spec(potentials, transition_params, lengths)
    longest = int(lengths.max()) if len(lengths) else 0
    if not longest:
        return potentials.new_zeros(len(lengths)), lengths.new_zeros(len(lengths), 0).long()
    emission, moves = potentials.detach()[:, :longest], transition_params.detach()
    ends = moves[-2:].flip(0) if include_bos_eos_tag else moves.new_zeros(2, len(moves))
    tags = crf_decoding.kernel.function(emission, torch.cat([ends, moves]), None, lengths)  # type: ignore[attr-defined]
    steps = torch.cat([ends[0, tags[:, :1]], moves[tags[:, :-1], tags[:, 1:]]], 1)
    steps += emission.gather(2, tags[..., None])[..., 0]
    left = lengths[:, None] - torch.arange(longest, device=lengths.device)
    return (steps.where(left > 0, 0) + ends[1, tags].where(left == 1, 0)).sum(1), tags
