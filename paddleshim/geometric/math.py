"""Reductions over runs of rows. An id that no row has gives zeros."""

from __future__ import annotations

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._core.tensor import TensorBase
from paddleshim._kernels.graph import segment_pool


@public
def segment_sum(data: TensorBase, segment_ids: TensorBase, name: str | None = None) -> TensorLike:
    """The sum of the rows that have each of the ascending `segment_ids`."""
    return segment_pool(data, segment_ids, "SUM")


@public
def segment_mean(data: TensorBase, segment_ids: TensorBase, name: str | None = None) -> TensorLike:
    """The mean of the rows that have each of the ascending `segment_ids`."""
    return segment_pool(data, segment_ids, "MEAN")


@public
def segment_min(data: TensorBase, segment_ids: TensorBase, name: str | None = None) -> TensorLike:
    """The least of the rows that have each of the ascending `segment_ids`."""
    return segment_pool(data, segment_ids, "MIN")


@public
def segment_max(data: TensorBase, segment_ids: TensorBase, name: str | None = None) -> TensorLike:
    """The greatest of the rows that have each of the ascending `segment_ids`."""
    return segment_pool(data, segment_ids, "MAX")


export(globals())
