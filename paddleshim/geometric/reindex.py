"""Numbering the nodes of a sampled graph from zero."""

from __future__ import annotations

from collections.abc import Sequence

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._core.tensor import TensorBase
from paddleshim._kernels import graph, joining


@public
def reindex_graph(
    x: TensorBase,
    neighbors: TensorBase,
    count: TensorBase,
    value_buffer: TensorBase | None = None,
    index_buffer: TensorBase | None = None,
    name: str | None = None,
) -> Sequence[TensorLike]:
    """Number the nodes `x`, then their new neighbours: the edges' two ends, and the old ids.

    `count` has the number of neighbours of each node. No buffers are needed.
    """
    return graph.reindex_graph(x, neighbors, count)


@public
def reindex_heter_graph(
    x: TensorBase,
    neighbors: Sequence[TensorBase],
    count: Sequence[TensorBase],
    value_buffer: TensorBase | None = None,
    index_buffer: TensorBase | None = None,
    name: str | None = None,
) -> Sequence[TensorLike]:
    """`reindex_graph`, with `neighbors` and a `count` for each kind of edge."""
    joined = [t if isinstance(t, TensorBase) else joining.concat(t) for t in (neighbors, count)]
    return graph.reindex_graph(x, *joined)


export(globals())
