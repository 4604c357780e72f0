"""Graph learning: reductions by segment or along edges, and the sampling of neighbours."""

from __future__ import annotations

from typing import Any

import torch

from paddleshim._core.arguments import Int
from paddleshim._core.dtype import dtype_name
from paddleshim._core.kernel import kernel
from paddleshim._core.place import widest_float
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._kernels.axes import unknown
from paddleshim._kernels.higher_order import transformed
from paddleshim._kernels.windows import along


def _check_ids(*given: torch.Tensor | Spec) -> None:
    for ids in given:
        if ids.dtype not in (torch.int32, torch.int64):
            raise TypeError(f"ids must be int32 or int64, not {dtype_name(ids.dtype)}")
        if ids.ndim == 0 or tuple(ids.shape[1:]) not in ((), (1,)):
            raise ValueError(f"(InvalidArgument) ids must be a vector, not {list(ids.shape)}")


def _check_rows(x: torch.Tensor | Spec, ids: torch.Tensor | Spec) -> None:
    _check_ids(ids)
    if x.ndim == 0 or (x.shape[0] != ids.shape[0] and UNKNOWN not in (x.shape[0], ids.shape[0])):
        raise ValueError(
            f"(InvalidArgument) each row needs an id, but the shapes are {list(x.shape)} "
            f"and {list(ids.shape)}"
        )


def reduce_rows(rows: torch.Tensor, ids: torch.Tensor, count: int, how: str) -> torch.Tensor:
    """The "SUM", "MEAN", "MAX" or "MIN" of the rows with each id, and zeros where there are none.

    Each row that ties for an extreme gets the whole gradient, as in Paddle.
    """
    blank, ids = rows.new_zeros(count, *rows.shape[1:]), ids.flatten().long()
    if how == "SUM":
        return blank.index_add(0, ids, rows)
    if how == "MEAN":
        sizes = ids.new_zeros(count).index_add_(0, ids, torch.ones_like(ids)).clamp_(min=1)
        rounding = None if rows.is_floating_point() else "trunc"
        sums = blank.index_add(0, ids, rows)
        return sums.div(along(sizes, 0, rows.ndim), rounding_mode=rounding).to(rows.dtype)
    fixed, spread = rows.detach(), along(ids, 0, rows.ndim).expand_as(rows)
    extremes = blank.scatter_reduce(0, spread, fixed, f"a{how.lower()}", include_self=False)
    if not (rows.requires_grad or transformed()):
        return extremes
    winners = (fixed == extremes.index_select(0, ids)) & fixed.isfinite()
    return extremes.index_add(0, ids, torch.where(winners, rows - fixed, 0))


def _segment_spec(x: Spec, segment_ids: Spec, *_: Any) -> Spec:
    _check_rows(x, segment_ids)
    return x.with_shape([None, *x.shape[1:]])


@kernel(infer=_segment_spec)
def segment_pool(x: torch.Tensor, segment_ids: torch.Tensor, pooltype: str = "SUM") -> torch.Tensor:
    """Reduce the rows that have each id. The ids ascend."""
    _check_rows(x, segment_ids)
    ids = segment_ids.flatten()
    bounded = torch.cat([ids.new_zeros(1), ids])
    last, drops = torch.stack([bounded[-1], (bounded.diff() < 0).sum()]).tolist()
    if drops:
        raise ValueError("(InvalidArgument) segment ids must be sorted, and cannot be negative")
    return reduce_rows(x, ids, last + 1 if len(ids) else 0, pooltype)


def _received_spec(messages: Spec, dst_index: Spec, nodes: Spec, _: str, size: int | None) -> Spec:
    _check_rows(messages, dst_index)
    count = size if size is None or size > 0 else nodes.shape[0]
    return messages.with_shape([count, *messages.shape[1:]])


@kernel(infer=_received_spec, stands_for="send_u_recv send_ue_recv")
def receive_messages(
    messages: torch.Tensor,
    dst_index: torch.Tensor,
    nodes: torch.Tensor,
    reduce_op: str,
    out_size: Int,
) -> torch.Tensor:
    """Reduce the messages to each of `out_size` nodes or, unless that is positive, of `nodes`."""
    _check_rows(messages, dst_index)
    return reduce_rows(messages, dst_index, out_size if out_size > 0 else len(nodes), reduce_op)


def _reindex_spec(x: Spec, neighbors: Spec, count: Spec) -> tuple[Spec, ...]:
    _check_ids(x, neighbors, count)
    edges = x.with_shape(neighbors.shape[:1])
    return edges, edges, unknown(1, x.dtype)


@kernel(infer=_reindex_spec)
def reindex_graph(
    x: torch.Tensor, neighbors: torch.Tensor, count: torch.Tensor
) -> tuple[torch.Tensor, ...]:
    """Number the nodes `x`, then new neighbours as they come: sources, targets and the old ids.

    `count` has the number of neighbours of each node, for one kind of edge after another.
    """
    _check_ids(x, neighbors, count)
    x, neighbors, count, own = x.flatten(), neighbors.flatten(), count.flatten(), x.numel()
    if not own or len(count) % own or count.sum() != len(neighbors):
        raise ValueError(
            f"(InvalidArgument) count must share {len(neighbors)} neighbours among {own} nodes, "
            f"but it has {len(count)} elements that sum to {int(count.sum())}"
        )
    everyone = torch.cat([x, neighbors])
    distinct, which = everyone.unique(return_inverse=True)
    places = torch.arange(len(everyone), device=x.device)
    first = places.new_empty(len(distinct)).scatter_reduce_(
        0, which, places, "amin", include_self=False
    )
    newcomers = first[first >= own].sort().values
    numbers = torch.zeros_like(first).scatter_reduce_(0, which[:own], places[:own], "amax")
    numbers[which[newcomers]] = places[own : own + len(newcomers)]
    renumbered = numbers[which].to(x.dtype)
    targets = renumbered[:own].repeat(len(count) // own).repeat_interleave(count)
    return renumbered[own:].clone(), targets, torch.cat([x, everyone[newcomers]])


def expand_ranges(starts: torch.Tensor, sizes: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """For each element of these ranges of integers: which range it is in, and the element."""
    owners = torch.repeat_interleave(sizes.long())
    shifts = starts - (sizes.cumsum(0) - sizes)
    return owners, torch.arange(len(owners), device=owners.device) + shifts[owners]


def _edges_spec(colptr: Spec, nodes: Spec, *_: Any) -> tuple[Spec, Spec]:
    _check_ids(colptr, nodes)
    return unknown(1, torch.int64), Spec(nodes.shape[:1], torch.int32)


@kernel(infer=_edges_spec)
def sample_edges(
    colptr: torch.Tensor, nodes: torch.Tensor, weights: torch.Tensor | None, sample_size: int
) -> tuple[torch.Tensor, torch.Tensor]:
    """Up to `sample_size` edges into each node, without replacement: their places, and how many.

    The edges into node `n` are at `colptr[n]` to `colptr[n + 1]`. A negative size takes all.
    """
    _check_ids(colptr, nodes)
    bounds, nodes = colptr.flatten().long(), nodes.flatten()
    starts = bounds.index_select(0, nodes)
    degrees = bounds.index_select(0, nodes + 1) - starts
    owners, edges = expand_ranges(starts, degrees)
    if sample_size < 0:
        return edges, degrees.int()
    # The first to arrive in a race of exponential clocks are a sample in proportion to the rates.
    times = torch.empty_like(edges, dtype=widest_float(edges.device)).exponential_()
    if weights is not None:
        times /= weights.detach().flatten()[edges]
    order = times.argsort()
    order = order[owners[order].argsort(stable=True)]
    kept = order[edges - starts[owners] < sample_size].sort().values
    return edges[kept], degrees.clamp(max=sample_size).int()
