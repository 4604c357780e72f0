"""`GradOperation`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddleshim import func
from paddleshim.mindspore.nn import Cell, FunctionCell


class GradOperation:
    """Makes the gradient of a cell: for its first input, or with `get_all` for each.

    With `sens_param` the gradient takes one more input, the gradient of the cell's output.
    """

    def __init__(
        self, get_all: bool = False, get_by_list: bool = False, sens_param: bool = False
    ) -> None:
        if get_by_list:
            raise NotImplementedError("get_by_list is for parameters, which these cells lack")
        self.get_all, self.sens_param = get_all, sens_param

    def __call__(self, fn: Callable[..., Any]) -> Cell:
        def gradient(*inputs: Any) -> Any:
            xs, sens = (inputs[:-1], inputs[-1]) if self.sens_param else (inputs, None)
            if self.get_all:
                return func.vjp(fn, xs, sens)[1]
            return func.vjp(lambda first: fn(first, *xs[1:]), xs[:1], sens)[1][0]

        return FunctionCell(gradient)
