"""Lets compiled code call the kernels that the compiler cannot trace, such as oneDNN's."""

from __future__ import annotations

import functools
import itertools
import weakref
from collections.abc import Callable
from typing import Any

import torch

from paddleshim._core.arguments import leaves, map_tree
from paddleshim._core.kernel import Function, Kernel
from paddleshim._kernels.torch_private import plain_tensors

#: A graph can hold only numbers and tensors, so it names a call by its key here.
_calls: weakref.WeakValueDictionary[int, Function] = weakref.WeakValueDictionary()
_keys = itertools.count()


@torch.library.custom_op("paddleshim::opaque", mutates_args=())
def _call(
    key: int, operands: list[torch.Tensor], shape: list[int], strides: list[int]
) -> torch.Tensor:
    return _calls[key](operands)


@_call.register_fake
def _result(
    key: int, operands: list[torch.Tensor], shape: list[int], strides: list[int]
) -> torch.Tensor:
    return operands[0].new_empty_strided(shape, strides)


class OpaqueCalls:
    """The opaque calls of one trace. The compiled code works for as long as this is kept."""

    def __init__(self, function_of: Callable[[Kernel], Function]) -> None:
        self._function_of = function_of
        self._kept: list[Function] = []

    def function_of(self, kernel: Kernel) -> Function:
        """What to trace in place of a kernel's function."""
        function = self._function_of(kernel)
        return functools.partial(self._trace, function) if kernel.opaque else function

    def _trace(self, function: Function, *arguments: Any) -> torch.Tensor:
        operands = list(leaves(arguments, torch.Tensor))

        def call(tensors: list[torch.Tensor]) -> torch.Tensor:
            rest = iter(tensors)
            return function(*map_tree(lambda _: next(rest), arguments, torch.Tensor))

        layouts = [(x.shape, x.stride(), x.dtype, x.device) for x in operands]
        with plain_tensors():  # a run on zeros shows the result's shape and strides
            sample = call(
                [torch.empty_strided(n, s, dtype=t, device=d).zero_() for n, s, t, d in layouts]
            )
        self._kept.append(call)
        _calls[key := next(_keys)] = call
        return _call(key, operands, sample.shape, sample.stride())
