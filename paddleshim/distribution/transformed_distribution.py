"""The distribution of a function of a draw."""

from __future__ import annotations

from collections.abc import Sequence

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim.distribution._maths import (
    event_log_det,
    sum_rightmost,
)
from paddleshim.distribution._parameters import (
    check_kind,
)
from paddleshim.distribution.distribution import Distribution
from paddleshim.distribution.transform import ChainTransform, Transform, _apply


class TransformedDistribution(Distribution):
    """The distribution of a draw from `base`, put through each of `transforms` in turn."""

    def __init__(self, base: Distribution, transforms: Sequence[Transform]) -> None:
        check_kind(base, Distribution, "base")
        chain = ChainTransform(transforms)
        self._base, self._transforms = base, transforms
        shape, rank = base.batch_shape + base.event_shape, len(base.event_shape)
        if transforms:
            needed = chain._domain.event_rank
            if len(shape) < needed:
                raise ValueError(f"the transforms need {needed} axes, but a draw has {len(shape)}")
            shape = tuple(chain.forward_shape(shape))
            rank = chain._codomain.event_rank + max(rank - needed, 0)
        super().__init__(shape[: len(shape) - rank], shape[len(shape) - rank :])

    def sample(self, shape: Sequence[int] = ()) -> TensorLike:
        return ChainTransform(self._transforms)._forward(self._base.sample(shape))

    def rsample(self, shape: Sequence[int] = ()) -> TensorLike:
        return ChainTransform(self._transforms)._forward(self._base.rsample(shape))

    def log_prob(self, value: TensorLike) -> TensorLike:
        stretch, rank = 0.0, len(self.event_shape)
        for transform in reversed(self._transforms):
            value = transform.inverse(value)
            spare = rank - transform._codomain.event_rank
            stretch = stretch + event_log_det(transform, value, spare)
            rank = spare + transform._domain.event_rank
        spare = rank - len(self._base.event_shape)
        return sum_rightmost(self._base.log_prob(value), spare) - stretch


_apply.register(Distribution, lambda base, transform: TransformedDistribution(base, [transform]))


export(globals())
