"""What distributions have in common."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from paddleshim._core.kernel import cast
from paddleshim._core.tensor import TensorBase
from paddleshim._kernels.distribution import standard_noise
from paddleshim.tensor import exp, to_tensor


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
    def mean(self) -> Any:
        raise NotImplementedError

    @property
    def variance(self) -> Any:
        raise NotImplementedError

    def sample(self, shape: Sequence[int] = ()) -> Any:
        """Draws, in `shape` followed by the batch and event shapes."""
        raise NotImplementedError

    def rsample(self, shape: Sequence[int] = ()) -> Any:
        """Draws through which gradients reach the parameters."""
        raise NotImplementedError

    def entropy(self) -> Any:
        """The entropy, in nats."""
        raise NotImplementedError

    def kl_divergence(self, other: Any) -> Any:
        """KL(self || other)."""
        raise NotImplementedError

    def log_prob(self, value: Any) -> Any:
        """The logarithm of the density at `value`."""
        raise NotImplementedError

    def prob(self, value: Any) -> Any:
        """The density at `value`."""
        return exp(self.log_prob(value))

    def probs(self, value: Any) -> Any:
        """The density at `value`, under its older name."""
        return self.prob(value)

    def _extend_shape(self, sample_shape: Sequence[int]) -> tuple[int, ...]:
        return (*sample_shape, *self.batch_shape, *self.event_shape)


def as_parameters(*given: Any, complex_first: bool = False) -> Sequence[Any]:
    """Tensors as they are; or numbers, lists and arrays as tensors of one shape.

    Those have single precision, unless the first inexact array among them has double.
    """
    tensors = [item for item in given if isinstance(item, TensorBase)]
    if tensors and len(tensors) < len(given):
        raise ValueError("if one parameter of a distribution is a Tensor, all must be")
    if not tensors:
        arrays = np.broadcast_arrays(*given)
        if any(array.dtype.kind not in "biufc" for array in arrays):
            raise TypeError(f"the parameters of a distribution must be numbers, not {given!r}")
        codes = [a.dtype.char for a in given if isinstance(a, np.ndarray) and a.dtype.kind in "fc"]
        real = "d" if codes and codes[0] in "dD" else "f"
        tensors = [
            to_tensor(a.astype(real.upper() if np.iscomplexobj(a) else real)) for a in arrays
        ]
    if any(tensor._spec.dtype.is_complex for tensor in tensors[complex_first:]):
        raise TypeError("this parameter of the distribution cannot be complex")
    return tensors


def noise(like: Any, shape: Iterable[int], seed: int, normal: bool) -> Any:
    """Standard normal or uniform numbers, in `shape` followed by the shape of `like`."""
    if not isinstance(seed, (int, np.integer)):
        raise TypeError(f"seed must be an integer, but received {seed!r}")
    return standard_noise(like, sample_shape(shape), normal, int(seed))


def sample_shape(shape: Iterable[int]) -> list[int]:
    """The `shape` argument of `sample`, as a list."""
    if not isinstance(shape, Iterable):
        raise TypeError(f"shape must be a list or a tuple, but received {shape!r}")
    return list(shape)


def in_dtype_of(parameter: Any, value: Any) -> Any:
    """`value`, in the dtype of a distribution's parameter."""
    if not isinstance(value, TensorBase):
        raise TypeError(f"value must be a Tensor, but received {type(value).__name__}")
    return value if value.dtype == parameter.dtype else cast(value, parameter.dtype)


def check_kind(other: Any, kind: type) -> None:
    """Refuse a divergence from a distribution of another kind."""
    if not isinstance(other, kind):
        raise TypeError(f"other must be a {kind.__name__}, but received {type(other).__name__}")
