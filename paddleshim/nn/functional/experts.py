"""Sorting tokens by expert, and back."""

from __future__ import annotations

from collections.abc import Sequence

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._kernels import experts
from paddleshim._ops.by_name import operator


@public
def moe_permute(
    hidden_states: TensorLike,
    scale: TensorLike,
    expert_routemap_topk: TensorLike,
    expert_prob_topk: TensorLike,
    num_experts: int,
    tokens_per_expert: Sequence[int],
    padding_alignment: int,
    do_gather: bool = True,
    using_ue8m0_scale: bool = False,
    return_expert_indices: bool = False,
    override_buffer_size: int = -1,
    name: str | None = None,
) -> Sequence[TensorLike]:
    """A row for each route of each token, sorted by expert, with zeros up to each alignment.

    Also gives each token's row for each expert (or -1), and each row's probability and scale.
    With `override_buffer_size` there are that many rows, and the tokens are counted here.
    """
    routing = expert_routemap_topk, expert_prob_topk, num_experts, tokens_per_expert
    options = do_gather, using_ue8m0_scale, return_expert_indices, override_buffer_size
    results = operator("moe_permute")(hidden_states, scale, *routing, padding_alignment, *options)
    return results if return_expert_indices else results[:-1]


@public
def moe_unpermute(
    hidden_states_unzipped: TensorLike,
    zipped_expertwise_rowmap: TensorLike,
    expert_routemap_topk: TensorLike,
    token_prob_unzipped: TensorLike,
    total_zipped_tokens: int,
    num_experts: int,
    using_mix_precision: bool = True,
    using_weighted_combine: bool = False,
    name: str | None = None,
) -> Sequence[TensorLike]:
    """The sum of each token's rows from `moe_permute`, always in float32, and its probabilities."""
    rowmap = zipped_expertwise_rowmap
    if not rowmap._spec.admits((total_zipped_tokens, num_experts)):
        raise ValueError(
            f"the row map must be [{total_zipped_tokens}, {num_experts}], not {list(rowmap.shape)}"
        )
    routing = rowmap, expert_routemap_topk, token_prob_unzipped
    return experts.moe_unpermute(hidden_states_unzipped, *routing, using_weighted_combine)


export(globals())
