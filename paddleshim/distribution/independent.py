"""Batch axes taken as event axes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim.distribution._maths import (
    sum_rightmost,
)
from paddleshim.distribution._parameters import (
    check_kind,
)
from paddleshim.distribution.distribution import Distribution


class Independent(Distribution):
    """The joint distribution of the last `reinterpreted_batch_rank` batch axes of `base`."""

    def __init__(self, base: Distribution, reinterpreted_batch_rank: int) -> None:
        check_kind(base, Distribution, "base")
        batch, rank = base.batch_shape, reinterpreted_batch_rank
        if not 0 < rank <= len(batch):
            raise ValueError(f"reinterpreted_batch_rank must be in [1, {len(batch)}], not {rank}")
        self._base, self._reinterpreted_batch_rank = base, rank
        super().__init__(batch[:-rank], batch[-rank:] + base.event_shape)

    @property
    def mean(self) -> TensorLike:
        return self._base.mean

    @property
    def variance(self) -> TensorLike:
        return self._base.variance

    def sample(self, shape: Sequence[int] = ()) -> TensorLike:
        return self._base.sample(shape)

    def rsample(self, shape: Sequence[int] = ()) -> Any:
        return self._base.rsample(shape)

    def log_prob(self, value: TensorLike) -> TensorLike:
        return sum_rightmost(self._base.log_prob(value), self._reinterpreted_batch_rank)

    def entropy(self) -> TensorLike:
        return sum_rightmost(self._base.entropy(), self._reinterpreted_batch_rank)


export(globals())
