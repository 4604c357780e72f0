"""The multivariate normal distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.dtype import dtype_name
from paddleshim._core.namespace import export
from paddleshim._core.spec import UNKNOWN
from paddleshim.distribution._maths import (
    noise,
)
from paddleshim.distribution._parameters import (
    broadcast,
    check_kind,
    in_dtype_of,
)
from paddleshim.distribution.distribution import Distribution
from paddleshim.tensor import (
    cholesky,
    diag_embed,
    diagonal,
    flip,
    log,
    matmul,
    ones_like,
    square,
    triangular_solve,
    zeros_like,
)

_LOG_ROOT_TAU = 0.5 * math.log(math.tau)


def _squared_distance(factor: Any, offset: Any) -> Any:
    """The squared length of the vectors `offset`, whitened by a Cholesky factor."""
    if factor.ndim == 2 and offset.ndim > 1:  # one solve serves many vectors
        return square(triangular_solve(factor, offset.mT, upper=False)).sum(-2)
    return square(triangular_solve(factor, offset.unsqueeze(-1), upper=False)).sum([-2, -1])


def _factor_of_inverse(precision: Any) -> Any:
    """The Cholesky factor of the inverse of a matrix, without forming that inverse."""
    inverse_factor = flip(cholesky(flip(precision, [-2, -1])), [-2, -1]).mT
    identity = diag_embed(ones_like(precision[..., 0]))
    return triangular_solve(inverse_factor, identity, upper=False)


class MultivariateNormal(Distribution):
    """Normal distributions over the last axis, given by `loc` and one of the three matrices.

    As in Paddle, the attributes for the two matrices that were not given are None.
    """

    def __init__(
        self,
        loc: TensorLike,
        covariance_matrix: TensorLike = None,
        precision_matrix: TensorLike = None,
        scale_tril: TensorLike = None,
    ) -> None:
        matrices = covariance_matrix, precision_matrix, scale_tril
        given = [matrix for matrix in matrices if matrix is not None]
        if len(given) != 1:
            raise ValueError("give one of covariance_matrix, precision_matrix and scale_tril")
        (loc,) = broadcast(loc)
        loc, matrix = loc if loc.ndim else loc.reshape([1]), in_dtype_of(loc, given[0])
        if matrix.ndim < 2:
            raise ValueError(f"the matrix must have two axes or more, not the shape {matrix.shape}")
        self.dtype = dtype_name(loc.dtype)

        self.loc = loc + zeros_like(matrix[..., 0])
        batched = matrix + zeros_like(self.loc).unsqueeze(-1) if loc.ndim > 1 else matrix
        self.covariance_matrix, self.precision_matrix, self.scale_tril = (
            None if item is None else batched for item in matrices
        )
        if scale_tril is None:
            matrix = cholesky(matrix) if precision_matrix is None else _factor_of_inverse(matrix)
        self._unbroadcasted_scale_tril = matrix
        super().__init__(self.loc.shape[:-1], self.loc.shape[-1:])

    @property
    def mean(self) -> TensorLike:
        return self.loc

    @property
    def variance(self) -> TensorLike:
        return square(self._unbroadcasted_scale_tril).sum(-1) + zeros_like(self.loc)

    def sample(self, shape: Sequence[int] = ()) -> TensorLike:
        return self.rsample(shape).detach()

    def rsample(self, shape: Sequence[int] = ()) -> TensorLike:
        rows = noise(self.loc, shape, 0, normal=True).unsqueeze(-2)
        return self.loc + matmul(rows, self._unbroadcasted_scale_tril.mT).squeeze(-2)

    def _log_volume(self, each: float = 0.0) -> Any:
        """The log-determinant of the factor, plus a constant for each element of an event."""
        return (log(diagonal(self._unbroadcasted_scale_tril, 0, -2, -1)) + each).sum(-1)

    def log_prob(self, value: TensorLike) -> TensorLike:
        offset = in_dtype_of(self.loc, value) - self.loc
        distance = _squared_distance(self._unbroadcasted_scale_tril, offset)
        return -0.5 * distance - self._log_volume(_LOG_ROOT_TAU)

    def entropy(self) -> TensorLike:
        return self._log_volume(_LOG_ROOT_TAU + 0.5) + zeros_like(self.loc[..., 0])

    def kl_divergence(self, other: MultivariateNormal) -> TensorLike:
        check_kind(other, MultivariateNormal)
        if len({*self.event_shape, *other.event_shape} - {UNKNOWN}) > 1:
            raise ValueError(f"the events differ: {self.event_shape} and {other.event_shape}")
        own, theirs = self._unbroadcasted_scale_tril, other._unbroadcasted_scale_tril
        spread = square(triangular_solve(theirs, own, upper=False)).sum([-2, -1])
        shift = _squared_distance(theirs, self.loc - other.loc)
        return 0.5 * (spread + shift) + other._log_volume() - self._log_volume(0.5)


export(globals())
