"""Softmax under a mask, and the older names of `paddle.geometric`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from paddleshim import geometric
from paddleshim._core.aliases import IntLike, TensorLike
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._ops.families.graphs import sample_hops
from paddleshim.nn.functional import softmax
from paddleshim.tensor import (
    full_like,
    triu,
)


@public
def softmax_mask_fuse(x: TensorLike, mask: TensorLike, name: str | None = None) -> TensorLike:
    """`softmax(x + mask)` over the last axis."""
    return softmax(x + mask.astype(x.dtype))


@public
def softmax_mask_fuse_upper_triangle(x: TensorLike) -> TensorLike:
    """The softmax over the last axis, with what is above the diagonal hidden."""
    # Paddle has only a GPU kernel for this, which writes exact zeros there.
    return softmax(x + triu(full_like(x, -math.inf), 1)).tril()


@public
def graph_send_recv(
    x: TensorLike,
    src_index: TensorLike,
    dst_index: TensorLike,
    pool_type: str = "sum",
    out_size: IntLike | None = None,
    name: str | None = None,
) -> TensorLike:
    """`geometric.send_u_recv`."""
    return geometric.send_u_recv(x, src_index, dst_index, pool_type, out_size)


@public
def graph_reindex(
    x: TensorLike,
    neighbors: TensorLike,
    count: TensorLike,
    value_buffer: TensorLike = None,
    index_buffer: TensorLike = None,
    flag_buffer_hashtable: bool = False,
    name: str | None = None,
) -> Sequence[TensorLike]:
    """`geometric.reindex_graph`. The buffers are hints."""
    if flag_buffer_hashtable and (value_buffer is None or index_buffer is None):
        raise ValueError("flag_buffer_hashtable=True needs value_buffer and index_buffer")
    return geometric.reindex_graph(x, neighbors, count)


@public
def graph_sample_neighbors(
    row: TensorLike,
    colptr: TensorLike,
    input_nodes: TensorLike,
    eids: TensorLike = None,
    perm_buffer: TensorLike = None,
    sample_size: int = -1,
    return_eids: bool = False,
    flag_perm_buffer: bool = False,
    name: str | None = None,
) -> Sequence[TensorLike]:
    """`geometric.sample_neighbors`. The buffer is a hint."""
    if flag_perm_buffer and perm_buffer is None:
        raise ValueError("flag_perm_buffer=True needs perm_buffer")
    return geometric.sample_neighbors(row, colptr, input_nodes, sample_size, eids, return_eids)


@public
def graph_khop_sampler(
    row: Any,
    colptr: Any,
    input_nodes: Any,
    sample_sizes: Sequence[int],
    sorted_eids: Any = None,
    return_eids: bool = False,
    name: str | None = None,
) -> tuple[Any, ...]:
    """Sample so many neighbours at each hop, of the nodes that the last hop reached first.

    Gives the edges' two ends as columns of new numbers, the node that each number stands for, the
    numbers of `input_nodes`, and perhaps the edges' ids.
    """
    results = sample_hops(row, colptr, input_nodes, sorted_eids, sample_sizes, return_eids)
    return results if return_eids else results[:-1]


export(globals())
