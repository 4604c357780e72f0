"""The argument that `Tensor.backward` and `grad` took in Paddle 1.x."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from paddleshim import autograd
from paddleshim._core.tensor import Tensor

__all__ = ["BackwardStrategy", "grad"]


class BackwardStrategy:
    """A hint on the order in which gradients are added up."""

    sort_sum_gradient = False


def _taking_strategy(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*args: Any, backward_strategy: BackwardStrategy | None = None, **kwargs: Any) -> Any:
        return function(*(x for x in args if not isinstance(x, BackwardStrategy)), **kwargs)

    return call


Tensor.backward = _taking_strategy(Tensor.backward)  # type: ignore[method-assign]
grad = _taking_strategy(autograd.grad)
