"""Routing for a mixture of experts that each take a fixed number of tokens."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim._kernels import experts, float8
from paddleshim._kernels.creation import arange
from paddleshim._ops.fused.steps import like


def moe_gate_dispatch(
    x: TensorLike,
    gate_logits: TensorLike,
    corr_bias: TensorLike,
    k: int,
    capacity: int,
    use_pad: bool,
    name: str | None = None,
) -> tuple[Any, ...]:
    """`capacity` rows for each expert, filled with the tokens that have it among their `k` best.

    Also: each route's gate and row (zero if it found no room), the running total of routes by
    expert, and each route's expert. `corr_bias` sways the choice, but not the gates.
    """
    if not use_pad:
        raise NotImplementedError("moe_gate_dispatch is implemented only with use_pad=True")
    return experts.moe_gate_dispatch(x, gate_logits, corr_bias, k, capacity)


def moe_gate_dispatch_permute(
    x: TensorLike,
    gate_logits: TensorLike,
    corr_bias: TensorLike,
    k: int,
    capacity: int,
    world_size: int,
    name: str | None = None,
) -> tuple[Any, ...]:
    """`moe_gate_dispatch`, with the rows as `[local experts, world_size * capacity, size]`."""
    y, *routing = experts.moe_gate_dispatch(x, gate_logits, corr_bias, k, capacity)
    by_rank = y.unflatten(0, [world_size, -1, capacity])
    return by_rank.transpose([1, 0, 2, 3]).flatten(1, 2), *routing


def moe_gate_dispatch_and_quant(
    x: TensorLike,
    gate_logits: TensorLike,
    corr_bias: TensorLike,
    k: int,
    capacity: int,
    use_pad: bool,
    use_pow2_scale: bool,
) -> tuple[Any, ...]:
    """`moe_gate_dispatch`, with the rows as float8 and then their scales."""
    y, *routing = moe_gate_dispatch(x, gate_logits, corr_bias, k, capacity, use_pad)
    return *float8.fp8_quantize(y, 1, use_pow2_scale), *routing


def moe_combine(x: Any, combine_weights: Any, scatter_index: Any, name: str | None = None) -> Any:
    """For each token, the weighted sum of its rows of `x`. The index is read as `[tokens, k]`."""
    return experts.moe_combine(x, combine_weights, scatter_index)


def moe_combine_no_weight(
    x: TensorLike,
    combine_weight: TensorLike,
    scatter_index: TensorLike,
    epsilon: float = 1e-15,
    name: str | None = None,
) -> Any:
    """For each token, the plain sum of its rows of `x` whose weights are above `epsilon`."""
    return experts.moe_combine(x, like(combine_weight.abs() > epsilon, x), scatter_index)


def int_bincount(x: Any, low: int, high: int, dtype: Any = None, name: str | None = None) -> Any:
    """How often each integer from `low` up to `high` occurs."""
    return experts.int_bincount(x, low, high, x.dtype if dtype is None else dtype)


def cal_aux_loss(
    gate_prob: TensorLike,
    dispatch_mask: TensorLike,
    tokens_mask: TensorLike,
    dispatch_tokens_mask: TensorLike,
    num_experts: int,
    use_group: bool,
    moe_k: int,
    clip_min: float,
    name: str | None = None,
) -> tuple[Any, Any, Any]:
    """The load-balancing loss, the number of tokens, and the share of them that each expert got.

    Where the two masks are of different lengths, their ratio scales the loss but not its gradient.
    """

    def count(mask: Any) -> Any:
        return like(mask, gate_prob).detach().sum().clip(min=clip_min)

    counted = tokens_mask if dispatch_tokens_mask is None else dispatch_tokens_mask
    tokens = count(gate_prob.numel() / num_experts if counted is None else counted)
    loads = dispatch_mask.sum(0) if dispatch_mask.ndim == 2 else dispatch_mask
    shares = like(loads, gate_prob).detach() / tokens
    loss = (gate_prob.sum(0) * shares).sum() / tokens * (num_experts / (moe_k if use_group else 1))
    if tokens_mask is not None and counted.shape[0] != gate_prob.shape[0]:
        loss = loss + (tokens / count(tokens_mask) - 1) * loss.detach()
    return loss, tokens, shares


def expand_modality_expert_id(
    expert_id: TensorLike,
    num_expert_per_modality: int,
    group_size: int,
    modality_offset: int,
    is_group_expert: bool,
    name: str | None = None,
) -> TensorLike:
    """One modality's experts, numbered among those of two. Grouped, column `j` is of group `j`."""
    if is_group_expert:
        expert_id = expert_id + arange(0, expert_id.shape[-1], 1, expert_id.dtype) * group_size
    rank = expert_id // num_expert_per_modality
    return expert_id + (rank + modality_offset) * num_expert_per_modality


def build_src_rank_and_local_expert_id(
    expert_num_global_tensor: TensorLike,
    expert_num_global: Sequence[int],
    num_local_experts: int,
    name: str | None = None,
) -> tuple[Any, Any]:
    """For tokens sorted by expert, with these counts: each one's rank, and its expert there."""
    ids = arange(0, len(expert_num_global), 1, "int32")
    ids = ids.repeat_interleave(expert_num_global_tensor.flatten())
    return ids // num_local_experts, ids % num_local_experts


export(globals())
