"""Convolution and pooling of sparse images, whose indices are the batch and the spatial axes.

`window_pairs` finds which entry feeds which result through each element of the window. It depends
only on the indices, so layers can share it.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import torch

from paddleshim._core.arguments import Ints
from paddleshim._core.kernel import kernel
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._kernels.graph import reduce_rows
from paddleshim._kernels.sparse import flat_keys, from_keys


def _pairs_spec(indices: Spec, sizes: Any, window: Sequence[int], *_: Any) -> tuple[Spec, ...]:
    results = indices.with_shape([indices.shape[0], None])
    return results, Spec((2, UNKNOWN), torch.int64), Spec((math.prod(window),), torch.int64)


@kernel(infer=_pairs_spec)
def window_pairs(
    indices: torch.Tensor,
    sizes: Ints,
    window: Sequence[int],
    strides: Sequence[int],
    before: Sequence[int],
    dilations: Sequence[int],
    submanifold: bool,
) -> tuple[torch.Tensor, ...]:
    """The results' indices; pairs of an entry and a result; and the pairs for each window element.

    `sizes` are those of the result. A `submanifold` has results only where it has entries.
    """
    wide = indices.long()
    offsets = from_keys(torch.arange(math.prod(window), device=wide.device), window)
    keys, valid = wide[0], wide.new_ones((), dtype=torch.bool)
    for axis, (size, stride) in enumerate(zip(sizes[1:], strides, strict=True)):
        start = wide[axis + 1] + before[axis] - offsets[axis, :, None] * dilations[axis]
        valid = valid & (start >= 0) & (start < size * stride) & (start % stride == 0)
        keys = keys * size + start // stride
    if submanifold:
        present, order = flat_keys(wide, sizes).sort(stable=True)
        found = torch.searchsorted(present, keys).clamp_(max=len(present) - 1)
        valid &= present[found] == keys
        results, targets = indices.clone(), order[found[valid]]
    else:
        reached, targets = keys[valid].unique(return_inverse=True)
        results = from_keys(reached, sizes).to(indices.dtype)
    return results, torch.stack([valid.nonzero()[:, 1], targets]), valid.sum(1)


def _result_spec(values: Spec, results: Spec, channels: int) -> Spec:
    return values.with_shape([results.shape[1], channels])


@kernel(infer=lambda values, weight, results, *_: _result_spec(values, results, weight.shape[-1]))
def sparse_convolve(
    values: torch.Tensor,
    weight: torch.Tensor,
    results: torch.Tensor,
    pairs: torch.Tensor,
    counts: Ints,
) -> torch.Tensor:
    """The values of a convolution. `weight` is `[*window, in_channels, out_channels]`."""
    groups = zip(values.index_select(0, pairs[0]).split(counts), weight.flatten(0, -3), strict=True)
    products = torch.cat([rows @ matrix for rows, matrix in groups])
    return reduce_rows(products, pairs[1], results.shape[1], "SUM")


@kernel(infer=lambda values, results, _: _result_spec(values, results, values.shape[1]))
def sparse_max_pool(
    values: torch.Tensor, results: torch.Tensor, pairs: torch.Tensor
) -> torch.Tensor:
    """The greatest of the entries in each window. What is not stored does not count as zero."""
    return reduce_rows(values.index_select(0, pairs[0]), pairs[1], results.shape[1], "MAX")
