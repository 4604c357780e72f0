"""The LKJ distribution over the Cholesky factors of correlation matrices."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import torch

from paddleshim._core.aliases import TensorLike
from paddleshim._core.dtype import dtype_name
from paddleshim._core.errors import check_choice
from paddleshim._kernels.pixels import pad
from paddleshim.distribution._maths import (
    noise,
)
from paddleshim.distribution._parameters import (
    check_kind,
    check_positive,
)
from paddleshim.distribution.beta import Beta
from paddleshim.distribution.distribution import Distribution
from paddleshim.tensor import (
    arange,
    clip,
    concat,
    cumprod,
    diag_embed,
    diagonal,
    lgamma,
    log,
    ones_like,
    sqrt,
    square,
    tril,
    tril_indices,
    zeros,
    zeros_like,
)


def tril_matrix_to_vec(mat: TensorLike, diag: int = 0) -> TensorLike:
    """The elements on and below a diagonal of the last two axes, row by row."""
    size = mat.shape[-1]
    if not -size <= diag < size:
        raise ValueError(f"diag must be in [{-size}, {size}), but received {diag}")
    rows, columns = tril_indices(size, size, diag).unbind()
    return mat.flatten(-2).index_select(rows * size + columns, -1)


def vec_to_tril_matrix(
    p_flatten: Any,
    dim: int,
    last_dim: int,
    flatten_shape: int,
    sample_shape: Sequence[int] = (),
    diag: int = 0,
) -> Any:
    """Strictly lower triangular matrices, each from `last_dim` elements of a vector.

    The shape is `sample_shape`, one batch axis and the matrix. As in Paddle, `diag` is not read.
    """
    rows, columns = tril_indices(dim, dim, -1).unbind()
    vectors = p_flatten.reshape([flatten_shape // last_dim, last_dim])
    blank = zeros([vectors.shape[0], dim * dim], vectors.dtype)
    matrices = blank.index_add(rows * dim + columns, 1, vectors)
    return matrices.reshape([*sample_shape, -1, dim, dim])


def _beta_draws(alpha: Any, beta: Any, shape: Sequence[int]) -> Any:
    return Beta(alpha, beta)._dirichlet.sample(shape)[..., 0]


class LKJCholesky(Distribution):
    """Cholesky factors of correlation matrices whose density goes as `det ** (concentration - 1)`.

    The two methods of sampling are those of Lewandowski, Kurowicka and Joe.
    """

    def __init__(
        self, dim: int = 2, concentration: TensorLike = 1.0, sample_method: str = "onion"
    ) -> None:
        if dim < 2:
            raise ValueError(f"dim must be at least 2, but received {dim}")
        check_kind(dim, int, "dim")
        check_choice("sample_method", sample_method, ("onion", "cvine"))
        (self.concentration,) = self._to_tensor(concentration)
        check_positive("concentration", self.concentration)
        self.dim, self.sample_method = dim, sample_method
        self.dtype = dtype_name(self.concentration.dtype)
        super().__init__(self.concentration.shape, (dim, dim))

    def _levels(self) -> tuple[Any, Any]:
        """1 to `dim - 1`, and the beta parameter of the partial correlations at each level."""
        levels = arange(1, self.dim, dtype=self.dtype)
        return levels, self.concentration.unsqueeze(-1) + 0.5 * (self.dim - 1 - levels)

    def _onion(self, shape: Sequence[int]) -> tuple[Any, Any]:
        """The rows after the first, without their diagonal element; and the square of that."""
        levels, widths = self._levels()
        radii = _beta_draws(0.5 * levels, widths, shape)
        directions = tril(noise(diag_embed(radii), (), 0, normal=True))
        return directions * sqrt(radii / square(directions).sum(-1)).unsqueeze(-1), 1 - radii

    def _cvine(self, shape: Sequence[int]) -> tuple[Any, Any]:
        """As `_onion`, from independent partial correlations."""
        levels, widths = self._levels()
        widths = widths.unsqueeze(-2) + zeros_like(levels).unsqueeze(-1)
        partial = tril(2 * _beta_draws(widths, widths, shape) - 1)
        left = cumprod(1 - square(partial), -1)
        before = concat([ones_like(left[..., :1]), left[..., :-1]], -1)
        return partial * sqrt(before), left[..., -1]

    def sample(self, sample_shape: Sequence[int] = ()) -> TensorLike:
        rows, rest = (self._onion if self.sample_method == "onion" else self._cvine)(sample_shape)
        rest = clip(rest, torch.finfo(rest._spec.dtype).tiny)
        diagonals = concat([ones_like(rest[..., :1]), sqrt(rest)], -1)
        below = pad(rows, [0, 0] * (rows.ndim - 2) + [1, 0, 0, 1], 0.0)
        return below + diag_embed(diagonals)

    def log_prob(self, value: TensorLike) -> TensorLike:
        levels, widths = self._levels()
        density = (2 * widths - 2) * log(diagonal(value, 0, -2, -1)[..., 1:])
        spheres = 0.5 * math.log(math.pi) * levels
        return (density - spheres - lgamma(widths) + lgamma(widths + 0.5 * levels)).sum(-1)


__all__ = ["LKJCholesky"]
