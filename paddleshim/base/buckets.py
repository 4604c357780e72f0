"""Sorting gradients into the buckets in which they are communicated."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any


def eager_assign_group_by_size(
    tensors: Sequence[Any],
    is_sparse_gradient: Sequence[bool],
    group_size_limits: Sequence[int] = (25 * 2**20,),
    tensor_indices: Sequence[int] = (),
) -> list[list[int]]:
    """Groups of indices of tensors of one dtype, each closed once it has its limit in bytes.

    The limits apply in turn, and the last to all further groups. A sparse gradient stays alone.
    """
    groups: list[list[int]] = []
    by_dtype: dict[Any, list[list[int]]] = defaultdict(list)
    room: dict[Any, int] = defaultdict(int)
    for index, tensor in zip(tensor_indices or range(len(tensors)), tensors, strict=True):
        if is_sparse_gradient[index]:
            groups.append([index])
            continue
        own = by_dtype[tensor.dtype]
        if room[tensor.dtype] <= 0:
            room[tensor.dtype] = group_size_limits[min(len(own), len(group_size_limits) - 1)]
            own.append([])
        own[-1].append(index)
        room[tensor.dtype] -= tensor._t.nbytes
        if room[tensor.dtype] <= 0:
            groups.append(own[-1])
    groups += [own[-1] for dtype, own in by_dtype.items() if room[dtype] > 0]
    return groups if tensor_indices else sorted(groups)
