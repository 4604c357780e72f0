"""The categorical distribution."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim import tensor
from paddleshim._core.aliases import TensorLike
from paddleshim._core.dtype import dtype_name
from paddleshim._core.namespace import export
from paddleshim._kernels.distribution import sample_categories
from paddleshim.distribution._maths import sample_shape
from paddleshim.distribution._parameters import as_parameters, check_kind
from paddleshim.distribution.distribution import Distribution


class Categorical(Distribution):
    """Distributions over the indices of the last axis of `logits`.

    Paddle reads `logits` in two ways, and so does this class: `sample`, `entropy` and
    `kl_divergence` take their softmax, while `probs` and `log_prob` divide them by their sum.
    """

    def __init__(self, logits: Any, name: str | None = None) -> None:
        (self.logits,) = as_parameters(logits)
        if self.logits.ndim == 0:
            raise TypeError(f"logits must have an axis of categories, but received {logits!r}")
        self.name, self.dtype = name or "Categorical", dtype_name(self.logits.dtype)
        self._prob = self.logits / tensor.sum(self.logits, axis=-1, keepdim=True)
        super().__init__(self.logits.shape[:-1])

    def _log_softmax(self) -> Any:
        return self.logits - tensor.logsumexp(self.logits, axis=-1, keepdim=True)

    def sample(self, shape: Sequence[int] = ()) -> TensorLike:
        return sample_categories(self.logits, sample_shape(shape))

    def entropy(self) -> TensorLike:
        own = self._log_softmax()
        return -tensor.sum(tensor.exp(own) * own, axis=-1)

    def kl_divergence(self, other: Categorical) -> TensorLike:
        check_kind(other, Categorical)
        own = self._log_softmax()
        return tensor.sum(tensor.exp(own) * (own - other._log_softmax()), axis=-1, keepdim=True)

    def probs(self, value: TensorLike) -> TensorLike:
        """The chances of these indices. One row of indices serves every distribution of a batch."""
        rank = value.ndim
        if self._prob.ndim == 1:
            chosen = tensor.gather(self._prob, tensor.reshape(value, [-1]))
            return tensor.reshape(chosen, tensor.shape(value) if rank else [])
        if rank == 1:
            value = tensor.reshape(value, [1] * (self._prob.ndim - 1) + [-1])
        return tensor.take_along_axis(self._prob, value, axis=-1)

    def log_prob(self, value: TensorLike) -> TensorLike:
        return tensor.log(self.probs(value))


export(globals())
