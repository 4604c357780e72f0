"""Applying a transform of torch functions, such as `torch.func.vmap`, to a Paddle function.

In eager mode the function runs inside the transform. In static mode it is recorded as a
sub-block, and the transform is applied to that block's code when the program runs.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch

from paddleshim._core.spec import Spec
from paddleshim._core.tensor import TensorBase, wrap
from paddleshim._ir import control
from paddleshim._ir.recorder import in_dynamic_mode

#: Takes a function from torch tensors to a list of them, and its arguments. Returns a flat list.
Transform = Callable[[Callable[..., list[torch.Tensor]], Sequence[torch.Tensor]], Sequence[Any]]


class _Nesting(threading.local):
    depth = 0


_nesting = _Nesting()


def inside_transform() -> bool:
    """Whether a `torch.func` transform encloses this code, so that the tape is not available."""
    return _nesting.depth > 0


@contextmanager
def transforming() -> Iterator[None]:
    """Mark the code within as enclosed by a `torch.func` transform."""
    _nesting.depth += 1
    try:
        yield
    finally:
        _nesting.depth -= 1


def lift(
    name: str,
    transform: Transform,
    function: Callable[..., Sequence[TensorBase]],
    tensors: Sequence[Any],
    results: Callable[[list[Spec]], list[Spec]],
    arguments: Sequence[Spec] | None = None,
) -> list[Any]:
    """`transform(function, tensors)`, for a function from Paddle's tensors to a list of them.

    For static mode, `arguments` describes what the function is given, if that is not like
    `tensors`, and `results` describes what the transform returns, from what the function does.
    """
    if not in_dynamic_mode():
        specs = [x._spec.bare() for x in tensors] if arguments is None else arguments
        return control.record_transform(name, transform, function, tensors, specs, results)

    def on_torch(*inputs: torch.Tensor) -> list[torch.Tensor]:
        return [y._t for y in function(*map(wrap, inputs))]

    return [wrap(y) for y in transform(on_torch, [x._t for x in tensors])]
