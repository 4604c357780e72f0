"""The tensors that this package returns. Paddle's own class is left as it is."""

from __future__ import annotations

from typing import TypeVar

from paddleshim._core.arguments import leaves
from paddleshim._core.tensor import Tensor

T = TypeVar("T")


class _Result(Tensor):
    __slots__ = ()
    asnumpy = Tensor.numpy


def returned(results: T) -> T:
    """Give each eager tensor among the results MindSpore's `asnumpy`."""
    for tensor in leaves(results, Tensor):
        if type(tensor) is Tensor:
            tensor.__class__ = _Result
    return results
