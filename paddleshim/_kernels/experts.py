"""Sending tokens to the experts of a mixture, and gathering what comes back."""

from __future__ import annotations

from typing import Any

import torch

from paddleshim._core.arguments import DType
from paddleshim._core.kernel import kernel
from paddleshim._core.spec import UNKNOWN, Spec


def rows_at(x: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
    """`x[rows]`, with zeros where a row is -1. It takes float8 too."""
    if x.is_floating_point() and x.itemsize == 1:
        return rows_at(x.view(torch.uint8), rows).view(x.dtype)
    return torch.cat([x, x.new_zeros((1, *x.shape[1:]))])[rows]


def placed(values: torch.Tensor, rows: torch.Tensor, count: int, fill: int) -> torch.Tensor:
    """A vector of `count` with each value at its row, or nowhere if that is -1."""
    target = torch.where(rows < 0, count, rows).flatten().long()
    return values.new_full((count + 1,), fill).scatter(0, target, values.flatten())[:count]


def _permute_spec(x: Spec, scale: Spec | None, routes: Spec, probs: Spec, *rest: Any) -> Any:
    return (
        x.with_shape((UNKNOWN, x.shape[1])),
        Spec((x.shape[0], rest[0]), torch.int32),
        probs.with_shape((UNKNOWN,)),
        scale.with_shape((UNKNOWN, scale.shape[1])) if scale else probs.with_shape((UNKNOWN, 0)),
        Spec((UNKNOWN,), torch.int32),
    )


@kernel(infer=_permute_spec)
def moe_permute(
    x: torch.Tensor,
    scale: torch.Tensor | None,
    routes: torch.Tensor,
    probs: torch.Tensor,
    experts: int,
    counts: list[int] | None,
    alignment: int,
    gather: bool,
    rows: int,
) -> tuple[torch.Tensor, ...]:
    """Tokens sorted by expert, each expert's padded to a multiple of `alignment`.

    Also: each token's row for each expert, and each row's probability, scale and expert.
    """
    ids = torch.arange(experts, device=x.device)
    chosen = routes.unsqueeze(-1) == ids
    routed = chosen.any(1)
    found = routed.sum(0)
    sizes = found if counts is None else torch.tensor(counts, device=x.device)
    sizes = (sizes + alignment - 1) // alignment * alignment
    rows = int(sizes.sum()) if rows < 0 else rows
    if bool((found > sizes).any()) or sizes.sum() > rows:
        raise ValueError(f"there is no room for the {found.tolist()} tokens that the experts get")
    rowmap = torch.where(routed, sizes.cumsum(0) - sizes + routed.cumsum(0) - 1, -1)
    tokens = torch.arange(len(x), device=x.device).unsqueeze(1).expand_as(rowmap)
    sources = placed(tokens, rowmap, rows, -1)
    gathered = sources if gather else sources[:0]
    return (
        rows_at(x, gathered),
        rowmap.int(),
        placed((probs.unsqueeze(-1) * chosen).sum(1), rowmap, rows, 0),
        probs.new_zeros((len(gathered), 0)) if scale is None else rows_at(scale, gathered),
        placed(ids.expand_as(rowmap), rowmap, rows, -1).int(),
    )


@kernel
def moe_unpermute(
    x: torch.Tensor, rowmap: torch.Tensor, routes: torch.Tensor, probs: torch.Tensor, weighted: bool
) -> tuple[torch.Tensor, torch.Tensor]:
    """The sum of each token's rows, and the probabilities of its routes."""
    rows = torch.where(routes < 0, -1, rowmap.gather(1, routes.clamp(min=0).long()))
    weights = rows_at(probs.flatten(), rows)
    parts = rows_at(x, rows).to(torch.promote_types(x.dtype, torch.float32))
    parts = parts * weights.unsqueeze(-1) if weighted else parts
    return parts.sum(1).to(x.dtype), weights


@kernel
def moe_gate_dispatch(
    x: torch.Tensor, gates: torch.Tensor, bias: torch.Tensor | None, k: int, capacity: int
) -> tuple[torch.Tensor, ...]:
    """Each token in the next free row of its `k` best experts, first choices first.

    Also: the gates `[tokens, k]` and rows `[k, tokens]` of the routes, zero for those that found no
    room; the running total of routes by expert; and each route's expert.
    """
    experts = gates.shape[1]
    scores = gates if bias is None else gates + bias
    ids = scores.argsort(dim=1, descending=True, stable=True)[:, :k]
    routes = ids.T.reshape(-1, 1)
    counts = (routes == torch.arange(experts, device=x.device)).cumsum(0)
    turns = counts.gather(1, routes) - 1
    rows = torch.where(turns < capacity, routes * capacity + turns, -1).view(k, -1)
    tokens = torch.arange(len(x), device=x.device).expand_as(rows)
    y = rows_at(x, placed(tokens, rows, experts * capacity, -1))
    weights = gates.gather(1, ids) * (rows.T >= 0)
    return y, weights, rows.clamp(min=0).int(), counts[-1:].sum(0).cumsum(0), ids.int().contiguous()


@kernel
def moe_combine(x: torch.Tensor, weights: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
    """For each token, the weighted sum of its `k` rows of `x`."""
    return (x[rows.reshape(weights.shape)] * weights.unsqueeze(-1)).sum(1).to(x.dtype)


@kernel
def int_bincount(x: torch.Tensor, low: int, high: int, dtype: DType) -> torch.Tensor:
    """How often each integer from `low` up to `high` occurs."""
    if x.is_floating_point() or high < low:
        raise ValueError(f"cannot count elements of {x.dtype} from {low} up to {high}")
    bins = (x.flatten().long() - low + 1).clamp(0, high - low + 1)
    return (
        bins.new_zeros(high - low + 2).scatter_add(0, bins, torch.ones_like(bins))[1:-1].to(dtype)
    )
