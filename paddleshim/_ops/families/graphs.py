"""Sampling from a graph in which the neighbours of node `n` are `row[colptr[n]:colptr[n + 1]]`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from paddleshim._ops.builders import also_gives, builds, k, size_of
from paddleshim._ops.schema import define, hint, verbatim

define(
    "reindex_graph:graph_reindex",
    "x neighbors count hashtable_value:HashTable_Value? hashtable_index:HashTable_Index? "
    "-> reindex_src:Reindex_Src reindex_dst:Reindex_Dst out_nodes:Out_Nodes",
)
define(
    "graph_sample_neighbors",
    "row colptr:Col_Ptr x eids? perm_buffer:Perm_Buffer? "
    "-> out out_count:Out_Count out_eids:Out_Eids?",
    sample_size=-1,
    return_eids=False,
    flag_perm_buffer=hint(False),
)
define(
    "weighted_sample_neighbors",
    verbatim("row colptr edge_weight input_nodes=x eids? -> out_neighbors out_count out_eids?"),
    sample_size=-1,
    return_eids=False,
)
define(
    "graph_khop_sampler",
    "row colptr:Col_Ptr x eids? -> out_src:Out_Src out_dst:Out_Dst sample_index:Sample_Index "
    "reindex_x:Reindex_X out_eids:Out_Eids?",
    sample_sizes=[],
    return_eids=False,
)


@builds("reindex_graph")
def _reindex(x: Any, neighbors: Any, count: Any, **_: Any) -> Any:
    """The buffers are only scratch space for Paddle's hash table."""
    return tuple(k.reindex_graph(x, neighbors, count))


def sample_neighbors(
    row: Any,
    colptr: Any,
    x: Any,
    eids: Any,
    sample_size: int,
    return_eids: bool,
    edge_weight: Any = None,
    perm_buffer: Any = None,
) -> tuple[Any, ...]:
    """Some neighbours of each of the nodes `x`, how many each has, and perhaps the edges' ids."""
    if return_eids and eids is None:
        raise ValueError("return_eids=True needs eids")
    edges, count = k.sample_edges(colptr, x, edge_weight, sample_size)
    found = k.gather(k.flatten(row), edges), count
    return (*found, k.gather(k.flatten(eids), edges)) if return_eids else found


builds("graph_sample_neighbors")(sample_neighbors)
builds("weighted_sample_neighbors")(sample_neighbors)


@builds("graph_khop_sampler")
def sample_hops(
    row: Any, colptr: Any, x: Any, eids: Any, sample_sizes: Sequence[int], return_eids: bool
) -> tuple[Any, ...]:
    """The results of `incubate.graph_khop_sampler`, with None for ids that were not asked for."""
    starts, numbers = x.flatten().unique_consecutive(return_inverse=True, dtype=x.dtype)
    frontiers: list[Any] = [starts]
    hops: list[Any] = []
    for size in sample_sizes:
        if hops:
            reached = hops[-1][0].unique()
            frontiers.append(k.masked_select(reached, ~k.isin(reached, k.concat(frontiers))))
        hops.append(sample_neighbors(row, colptr, frontiers[-1], eids, size, return_eids))
    neighbours, counts, *edges = (k.concat(parts) for parts in zip(*hops, strict=True))
    sources, targets, nodes = k.reindex_graph(k.concat(frontiers), neighbours, counts)
    ends = k.unsqueeze(sources, 1), k.unsqueeze(targets, 1)
    return *ends, nodes, numbers, edges[0] if edges else None


def _occurrences(ids: Any, rows: Any, dtype: torch.dtype) -> Any:
    """How many of the ids name each of the rows."""
    zeros = k.full([size_of(rows, 0)], 0, dtype)
    return k.index_add(zeros, k.flatten(ids), 0, k.full([k.numel(ids)], 1, dtype))


also_gives("send_u_recv send_ue_recv", "dst_count")(
    lambda out, dst_index, **_: _occurrences(dst_index, out, torch.int32)
)
also_gives("segment_pool", "summed_ids")(
    lambda y, segment_ids, **_: k.unsqueeze(_occurrences(segment_ids, y, y._spec.dtype), 1)
)
