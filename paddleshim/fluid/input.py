"""`fluid.data`, and the forms of `embedding` and `one_hot` that keep every axis of the ids."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim import static
from paddleshim._core.aliases import TensorLike
from paddleshim._core.kernel import cast
from paddleshim._kernels import creation, logic, shape
from paddleshim.fluid._mode import assume_static
from paddleshim.nn.functional import input as ids
from paddleshim.static.nn.dense import embedding

__all__ = ["data", "embedding", "one_hot"]


def data(name: str, shape: Sequence[int | None], dtype: Any = "float32", lod_level: int = 0) -> Any:
    """Declare a feed, and switch to static mode. None or -1 is a size that may vary."""
    assume_static()
    return static.data(name, shape, dtype, lod_level)


def one_hot(input: TensorLike, depth: Any, allow_out_of_range: bool = False) -> TensorLike:
    """Vectors that are 1 at each label. Labels out of range, if allowed, give zeros."""
    if not allow_out_of_range:
        return ids.one_hot(input, depth)
    classes = creation.arange(0, depth, 1, input.dtype)
    return cast(logic.equal(shape.unsqueeze(input, [-1]), classes), "float32")
