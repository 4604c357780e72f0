"""Keeping the experts of a mixture within their capacities. An expert of -1 takes no token.

Paddle's threads race for an expert's places. Here the earlier token or worker always wins.
"""

from __future__ import annotations

import torch

from paddleshim._core.kernel import kernel
from paddleshim._core.spec import UNKNOWN, Spec


def _earlier_with_same(experts: torch.Tensor) -> torch.Tensor:
    """For each element of a vector, how many before it are equal to it."""
    ordered, order = experts.sort(stable=True)
    ranks = torch.arange(len(order), device=order.device) - torch.searchsorted(ordered, ordered)
    return torch.empty_like(ranks).scatter(0, order, ranks)


@kernel(infer=lambda x, *_: Spec((UNKNOWN,), x.dtype))
def assign_pos(x: torch.Tensor, cum_count: torch.Tensor, eff_num_len: torch.Tensor) -> torch.Tensor:
    """The flat positions in `x`, grouped by expert. Each group ends where `cum_count` says."""
    experts = x.flatten()
    routed = (experts >= 0).nonzero().squeeze(1)
    places = cum_count[experts[routed]] - 1 - _earlier_with_same(experts[routed])
    return x.new_zeros(int(eff_num_len)).index_copy(0, places.long(), routed.to(x.dtype))


@kernel
def limit_by_capacity(
    expert_count: torch.Tensor, capacity: torch.Tensor, n_worker: int
) -> torch.Tensor:
    """How many of the tokens that each worker has for each expert fit in its capacity."""
    wanted = expert_count.reshape(n_worker, -1)
    left = capacity - (wanted.cumsum(0) - wanted)
    return torch.minimum(wanted, left.clamp(min=0)).reshape(expert_count.shape).to(wanted.dtype)


@kernel(infer=lambda gate_idx, _: gate_idx.bare())
def prune_gate_by_capacity(gate_idx: torch.Tensor, expert_count: torch.Tensor) -> torch.Tensor:
    """Each token's expert, or -1 if earlier tokens have used up that expert's count."""
    experts = gate_idx.flatten()
    fits = _earlier_with_same(experts) < expert_count.flatten()[experts]
    return torch.where(fits, experts, -1).reshape(gate_idx.shape)


@kernel
def random_routing(
    prob: torch.Tensor, topk_value: torch.Tensor, topk_idx: torch.Tensor
) -> torch.Tensor:
    """The experts, without each second choice whose weight is under half of the token's `prob`."""
    is_second = torch.arange(topk_idx.shape[1], device=topk_idx.device) == 1
    return topk_idx.masked_fill(is_second & (2 * topk_value < prob.reshape(-1, 1)), -1)
