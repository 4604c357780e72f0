"""The noise and the pieces of formula that several distributions share."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch

from paddleshim._kernels.distribution import for_each_sample, standard_noise
from paddleshim.distribution._parameters import in_dtype_of
from paddleshim.tensor import (
    arange,
    clip,
    digamma,
    lgamma,
    log,
    ones_like,
    reshape,
    where,
    zeros_like,
)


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


def open_uniform(like: Any, shape: Iterable[int]) -> Any:
    """Uniform numbers that are neither 0 nor 1, in `shape` followed by the shape of `like`."""
    return clip(noise(like, shape, 0, normal=False), torch.finfo(like._spec.dtype).eps / 4)


def repeated(parameter: Any, shape: Iterable[int]) -> Any:
    """A parameter, once for each sample."""
    return for_each_sample(parameter, sample_shape(shape))


def sum_rightmost(x: Any, count: int) -> Any:
    """The sum over the last `count` axes."""
    return x.sum(list(range(-count, 0))) if count > 0 else x


def event_log_det(transform: Any, x: Any, spare: int) -> Any:
    """A transform's log-determinant, for events that have `spare` more axes than it needs."""
    log_det = transform.forward_log_det_jacobian(x)
    if spare > 0:  # a constant one comes without the axes that it is to be summed over
        log_det = log_det + sum_rightmost(zeros_like(x), transform._domain.event_rank)
    return sum_rightmost(log_det, spare)


def times_log(x: Any, y: Any) -> Any:
    """`x * log(y)`, which is 0 where both are."""
    return x * log(where((x == 0) & (y == 0), ones_like(y), y))


def log_beta(concentration: Any) -> Any:
    """The logarithm of the beta function of the last axis."""
    return lgamma(concentration).sum(-1) - lgamma(concentration.sum(-1))


def mean_log(concentration: Any) -> Any:
    """The mean logarithm of each coordinate under a Dirichlet distribution."""
    return digamma(concentration) - digamma(concentration.sum(-1, keepdim=True))


def counts_below(end: Any, parameter: Any) -> Any:
    """0, 1, 2 ... along a new axis in front of those of a parameter."""
    counts = in_dtype_of(parameter, arange(0, end.astype("int64"), dtype="int64"))
    return reshape(counts, [-1] + [1] * parameter.ndim)


def expectation(log_prob: Any, values: Any) -> Any:
    """The mean of `values` along the first axis, leaving out the impossible ones."""
    return (log_prob.exp() * where(log_prob == -np.inf, 0.0, values)).sum(0)
