"""Convolution over trees, as in Mou and others' tree-based convolutional networks."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator

import torch

from paddleshim._core.kernel import kernel


def _windows(edges: list[list[int]], max_depth: int) -> Iterator[tuple[int, int, list[float]]]:
    """Each root and each node near below it, with how far left, right and up the node lies."""
    children, edges = defaultdict(list), list(itertools.takewhile(all, edges))
    for parent, child in edges:
        children[parent - 1].append(child - 1)
    for root in range(len(edges) + 1):
        level = [(root, 0.5)]
        for depth in range(max_depth):
            low = depth / max_depth
            for node, across in level:
                yield root, node, [low * across, low * (1 - low * across), 1 - low]
            level = [
                (child, at / (len(children[node]) - 1) if len(children[node]) > 1 else 0.5)
                for node, _ in level
                for at, child in enumerate(children[node])
            ]


@kernel(infer=lambda nodes, edges, filter, _: nodes.with_shape(nodes.shape[:2] + filter.shape[2:]))
def tree_conv(
    nodes: torch.Tensor, edges: torch.Tensor, filter: torch.Tensor, max_depth: int
) -> torch.Tensor:
    """For each node, the sum of its near descendants' features through a mix of three filters.

    `edges` holds each tree's pairs of parent and child, counted from 1, and then zeros.
    """
    patches = []
    for features, tree in zip(nodes, edges.tolist(), strict=True):
        roots, members, mixes = zip(*_windows(tree, max_depth), strict=True)
        terms = features[list(members), :, None] * features.new_tensor(mixes)[:, None]
        blank = features.new_zeros(*features.shape, 3)
        patches.append(blank.index_add(0, edges.new_tensor(roots), terms))
    return torch.tensordot(torch.stack(patches), filter, 2)
