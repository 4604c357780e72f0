"""`paddle.incubate.layers`: small operators of recommendation models."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

from paddleshim._core import nest
from paddleshim._core.aliases import IntLike, TensorLike
from paddleshim._core.namespace import alias_module, export
from paddleshim._kernels import legacy
from paddleshim.tensor import add_n, concat


def shuffle_batch(x: TensorLike, seed: IntLike | None = None) -> TensorLike:
    """The rows of `x`, which lie along its last axis, in a random order."""
    return legacy.shuffle_batch(x, seed)


def _columns(matrices: Any, start: int, length: int) -> list[Any]:
    return [x[:, start:][:, : None if length < 0 else length] for x in nest.listed(matrices)]


def partial_concat(input: Sequence[Any], start_index: int = 0, length: int = -1) -> TensorLike:
    """The same `length` columns of each matrix, side by side."""
    return concat(_columns(input, start_index, length), 1)


def partial_sum(input: Sequence[Any], start_index: int = 0, length: int = -1) -> TensorLike:
    """The sum of the same `length` columns of each matrix."""
    return add_n(_columns(input, start_index, length))


alias_module(f"{__name__}.nn", sys.modules[__name__])
export(globals())
