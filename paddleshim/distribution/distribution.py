"""What distributions have in common."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.tensor import TensorBase
from paddleshim.distribution._parameters import broadcast, observed
from paddleshim.tensor import exp, log, log1p, sigmoid, softmax


class Distribution:
    """A batch of distributions over tensors of `event_shape`."""

    def __init__(self, batch_shape: Sequence[int] = (), event_shape: Sequence[int] = ()) -> None:
        self._batch_shape, self._event_shape = tuple(batch_shape), tuple(event_shape)

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return self._batch_shape

    @property
    def event_shape(self) -> tuple[int, ...]:
        return self._event_shape

    @property
    def mean(self) -> TensorLike:
        raise NotImplementedError

    @property
    def variance(self) -> TensorLike:
        raise NotImplementedError

    def sample(self, shape: Sequence[int] = ()) -> TensorLike:
        """Draws, in `shape` followed by the batch and event shapes."""
        raise NotImplementedError

    def rsample(self, shape: Sequence[int] = ()) -> TensorLike:
        """Draws through which gradients reach the parameters."""
        raise NotImplementedError

    def entropy(self) -> TensorLike:
        """The entropy, in nats."""
        raise NotImplementedError

    def kl_divergence(self, other: Any) -> TensorLike:
        """KL(self || other)."""
        raise NotImplementedError

    def log_prob(self, value: TensorLike) -> TensorLike:
        """The logarithm of the density at `value`."""
        raise NotImplementedError

    def prob(self, value: TensorLike) -> TensorLike:
        """The density at `value`."""
        return exp(self.log_prob(value))

    def _probs(self, value: Any) -> Any:
        """The density at `value`, under its older name."""
        return self.prob(value)

    #: Distributions that have a parameter of this name put it here instead.
    probs: Any = _probs

    # For subclasses, which Paddle's users write with these.

    def _extend_shape(self, sample_shape: Sequence[int]) -> tuple[int, ...]:
        return (*sample_shape, *self.batch_shape, *self.event_shape)

    def _validate_args(self, *args: Any) -> bool:
        """Whether the arguments are tensors. Either all are or none is."""
        are_tensors = {isinstance(arg, TensorBase) for arg in args}
        if len(are_tensors) > 1:
            raise ValueError("if one parameter of a distribution is a Tensor, all must be")
        return True in are_tensors

    def _to_tensor(self, *args: Any) -> Sequence[Any]:
        return broadcast(*args, dtype="float32", arrays=True)

    def _broadcast_all(self, *args: Any) -> Sequence[Any]:
        return broadcast(*args, arrays=True)

    def _check_values_dtype_in_probs(self, param: Any, value: Any) -> Any:
        return observed(param, value)

    def _probs_to_logits(self, probs: Any, is_binary: bool = False) -> Any:
        return log(probs) - log1p(-probs) if is_binary else log(probs)

    def _logits_to_probs(self, logits: Any, is_binary: bool = False) -> Any:
        return sigmoid(logits) if is_binary else softmax(logits, -1)
