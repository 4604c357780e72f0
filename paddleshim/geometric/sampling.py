"""Sampling from a graph in which the neighbours of node `n` are `row[colptr[n]:colptr[n + 1]]`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._core.tensor import TensorBase
from paddleshim._kernels import graph, shape
from paddleshim._kernels.gather import gather


def _sample(
    row: Any, colptr: Any, nodes: Any, weights: Any, size: int, eids: Any, return_eids: bool
) -> tuple[Any, ...]:
    if return_eids and eids is None:
        raise ValueError("return_eids=True needs eids")
    edges, count = graph.sample_edges(colptr, nodes, weights, size)
    neighbours = gather(shape.flatten(row), edges)
    if return_eids:
        return neighbours, count, gather(shape.flatten(eids), edges)
    return neighbours, count


@public
def sample_neighbors(
    row: TensorBase,
    colptr: TensorBase,
    input_nodes: TensorBase,
    sample_size: int = -1,
    eids: TensorBase | None = None,
    return_eids: bool = False,
    perm_buffer: TensorBase | None = None,
    name: str | None = None,
) -> Any:
    """Up to `sample_size` neighbours of each node, how many each has, and perhaps their `eids`."""
    return _sample(row, colptr, input_nodes, None, sample_size, eids, return_eids)


@public
def weighted_sample_neighbors(
    row: TensorBase,
    colptr: TensorBase,
    edge_weight: TensorBase,
    input_nodes: TensorBase,
    sample_size: int = -1,
    eids: TensorBase | None = None,
    return_eids: bool = False,
    name: str | None = None,
) -> Sequence[TensorLike]:
    """`sample_neighbors`, with chances in proportion to `edge_weight`."""
    return _sample(row, colptr, input_nodes, edge_weight, sample_size, eids, return_eids)


export(globals())
