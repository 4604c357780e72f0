"""Sampling from a graph in which the neighbours of node `n` are `row[colptr[n]:colptr[n + 1]]`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._core.tensor import TensorBase
from paddleshim._ops.families import graphs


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
    return graphs.sample_neighbors(row, colptr, input_nodes, eids, sample_size, return_eids)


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
    options = eids, sample_size, return_eids, edge_weight
    return graphs.sample_neighbors(row, colptr, input_nodes, *options)


export(globals())
