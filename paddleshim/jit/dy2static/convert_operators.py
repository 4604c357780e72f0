"""What rewritten code calls. Each does as Python does, unless a tensor has a say."""

from __future__ import annotations

import functools
import itertools
import operator
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import torch

from paddleshim._core import errors
from paddleshim._core.arguments import leaves
from paddleshim._core.mode import mode
from paddleshim._core.tensor import TensorBase
from paddleshim._ir.variable import Variable
from paddleshim._kernels import logic
from paddleshim.jit.dy2static import _builtins, _forms, _paths
from paddleshim.jit.dy2static._builtins import truth
from paddleshim.jit.dy2static._values import (
    Dygraph2StaticException,
    Forward,
    TensorList,
    absence,
    as_tensor,
    refuse,
)
from paddleshim.jit.dy2static._values import (
    load as load,
)
from paddleshim.tensor.conversion import to_tensor

_Block = Callable[[], Any]
#: A `range` that a tensor may break off is unrolled up to this length, and any other sequence up
#: to the next.
_SHORT_RANGE, _MOST_UNROLLED = 8, 512


def _nothing() -> None:
    """The `else` block of an `if` that has none."""


def if_(test: Any, then: _Block, otherwise: _Block = _nothing) -> None:
    """An `if` statement."""
    condition = truth(test)
    if isinstance(condition, TensorBase):
        _paths.branch(condition, then, otherwise)  # type: ignore[arg-type]
    else:
        (then if condition else otherwise)()


def choose(test: Any, then: _Block, otherwise: _Block) -> Any:
    """`then() if test else otherwise()`."""
    result = None

    def keep(expression: _Block) -> None:
        nonlocal result
        result = expression()

    if_(test, lambda: keep(then), lambda: keep(otherwise))
    return load(result)


def _is_flag(value: Any) -> bool:
    return isinstance(value, TensorBase) and value._spec.dtype is torch.bool


def and_(first: Any, *rest: _Block) -> Any:
    """`first and rest[0]() and ...`."""
    if not rest:
        return first
    return choose(first, lambda: and_(rest[0](), *rest[1:]), lambda: not _is_flag(first) and first)


def or_(first: Any, *rest: _Block) -> Any:
    """`first or rest[0]() or ...`."""
    if not rest:
        return first
    if not isinstance(condition := truth(first), TensorBase):
        return first if condition else or_(rest[0](), *rest[1:])
    return choose(condition, lambda: _is_flag(first) or first, lambda: or_(rest[0](), *rest[1:]))


def not_(value: Any) -> Any:
    """`not value`."""
    condition = truth(value)
    return logic.logical_not(condition) if isinstance(condition, TensorBase) else not condition


def _has_variables(*values: Any) -> bool:
    return mode.recorder is not None and any(True for _ in leaves(values, Variable))


def _is(left: Any, right: Any) -> Any:
    if left is None or right is None:
        return absence(load(right if left is None else left))
    return left is right


def _is_compared_here(left: Any, right: Any) -> bool:
    itemwise = isinstance(left, (list, tuple)) and isinstance(right, (list, tuple))
    return (itemwise or left is None or right is None) and _has_variables(left, right)


def _equal(left: Any, right: Any) -> Any:
    """Sequences, such as shapes, are compared item by item."""
    if not _is_compared_here(left, right):
        return left == right
    if left is None or right is None:
        return _is(left, right)
    return len(left) == len(right) and _builtins.all_(map(_equal, left, right))


def _unequal(left: Any, right: Any) -> Any:
    return not_(_equal(left, right)) if _is_compared_here(left, right) else left != right


def _in(item: Any, container: Any) -> Any:
    if isinstance(container, (list, tuple, set, dict, range)) and _has_variables(item, container):
        return _builtins.any_(other is item or _equal(item, other) for other in container)
    if type(container) is dict:
        load(container.get(item))  # a key that only one path has set
    return item in container


_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
    "Eq": _equal,
    "NotEq": _unequal,
    "Is": _is,
    "IsNot": lambda left, right: not_(_is(left, right)),
    "In": _in,
    "NotIn": lambda left, right: not_(_in(left, right)),
}


def compare(left: Any, comparison: str, operand: _Block, *chain: Any) -> Any:
    """A comparison, or a chain such as `a < b < c`."""
    right = operand()
    result = _COMPARISONS[comparison](left, right)
    return and_(result, lambda: compare(right, *chain)) if chain else result


def asserted(test: Any) -> bool:
    """The test of an `assert`. A program for inference has no place for one on a tensor."""
    if isinstance(condition := truth(test), TensorBase):
        errors.warn("this assert depends on a tensor, so the recorded program does not check it")
        return True
    return condition


def reraise_refusal() -> None:
    """Starts each `except` block: to go on after a refusal would record only one path."""
    if isinstance(error := sys.exc_info()[1], Dygraph2StaticException):
        raise error


def while_(test: _Block, body: _Block, looping: _Block) -> None:
    """A `while` statement. `looping()` turns false at a `break`."""

    def condition() -> Any:
        return and_(looping(), lambda: truth(test()))

    def step() -> Any:
        body()
        return condition()

    running = condition()
    while running is True:
        running = step()
    if running is not False:
        _paths.loop(running, step)


def for_(iterable: Any, body: Callable[[Any], None], looping: _Block) -> None:
    """A `for` statement. One over a Python sequence is unrolled."""
    if _builtins.has_unknown_length(iterable):
        return _counted(iterable, body, looping)
    guarded = itertools.count()
    for position, item in enumerate(iterable):
        if isinstance(looping(), TensorBase):
            count = next(guarded)
            if not count and isinstance(iterable, range) and iterable[position + _SHORT_RANGE :]:
                with suppress(Dygraph2StaticException):  # the body needs Python's own integers
                    return _counted(iterable[position:], body, looping)
            if count > _MOST_UNROLLED:
                refuse("a tensor breaks off this long loop: write it with `range` or `while`")
        if_(looping(), functools.partial(body, item))
        if looping() is False:
            break


def _counted(iterable: Iterable[Any], body: Callable[[Any], None], looping: _Block) -> None:
    steps, position = _builtins.as_steps(iterable), 0

    def condition() -> Any:
        return _builtins.all_([looping(), position < steps.length])

    def step() -> Any:
        nonlocal position
        item, position = steps.item(position), position + 1
        body(item)
        return condition()

    if (first := condition()) is not False:
        position = as_tensor(0)
        _paths.loop(first, step)


class _Indexable:
    """A Python sequence or an array, which a tensor may index."""

    def __init__(self, sequence: Any) -> None:
        self.sequence = sequence

    def _grown(self) -> TensorList:
        held = _forms.Held(list(self.sequence), {})
        form = _forms.of_lists([held])
        return load(form.build(iter(form.tensors(held))))

    def __getitem__(self, index: Any) -> Any:
        if not _has_variables(index):
            return self.sequence[index]
        if isinstance(self.sequence, np.ndarray):
            return to_tensor(self.sequence)[index]
        return self._grown()[index]

    def __setitem__(self, index: Any, item: Any) -> None:
        if not (_has_variables(index) and isinstance(self.sequence, list)):
            self.sequence[index] = item
            return
        grown = self._grown()
        grown[index] = item
        self.sequence[:] = [Forward.of(self.sequence, grown)]


def indexable(value: Any) -> Any:
    """What is about to be subscripted."""
    return _Indexable(value) if isinstance(value, (list, tuple, np.ndarray)) else value
