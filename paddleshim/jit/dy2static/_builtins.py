"""Python's built-in functions, for arguments that are not known until the program runs."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable
from typing import Any

import torch

from paddleshim._core.dtype import default_dtype
from paddleshim._core.kernel import cast
from paddleshim._core.mode import mode
from paddleshim._core.spec import UNKNOWN
from paddleshim._core.tensor import Tensor, TensorBase
from paddleshim._ir.variable import Variable
from paddleshim._kernels import array as arrays
from paddleshim._kernels import creation, elementwise, logic, shape
from paddleshim.jit.dy2static._values import (
    Steps,
    TensorList,
    absence,
    integer,
    load,
    number_dtype,
    refuse,
    scalar,
)

#: The values that stand for something that only the running program knows.
SYMBOLIC = (Variable, TensorList, Steps)


def truth(value: Any) -> Any:
    """`bool(value)`: a bool, or a 0-D bool tensor."""
    if isinstance(value, (TensorList, Steps)):
        result = length(value) > 0
    elif isinstance(value, TensorBase) and mode.recorder is not None:
        result = scalar(value, torch.bool)
    else:
        result = bool(value)
    absent = absence(value)
    return result if isinstance(absent, bool) else all_([logic.logical_not(absent), result])


def _reduced(combine: Callable[..., Any], deciding: bool, items: Iterable[Any]) -> Any:
    tensors = []
    for condition in map(truth, items):
        if condition is deciding:
            return deciding
        tensors += [condition] if isinstance(condition, TensorBase) else []
    return functools.reduce(combine, tensors) if tensors else not deciding


all_ = functools.partial(_reduced, logic.logical_and, False)
any_ = functools.partial(_reduced, logic.logical_or, True)


def has_unknown_length(value: Any) -> bool:
    """Whether Python cannot iterate over it."""
    if isinstance(value, Variable):
        return value._spec.array or value._spec.shape[:1] == (UNKNOWN,)
    return isinstance(value, (TensorList, Steps))


def length(value: Any) -> Any:
    """`len(value)`: an int, or a 0-D tensor."""
    if isinstance(value, Steps):
        return value.length
    value = value.array if isinstance(value, TensorList) else value
    if not isinstance(value, Variable):
        return len(value)
    if value._spec.array:
        return arrays.array_length(value)
    if value.ndim == 0:
        refuse("a 0-D tensor has no len()")
    return scalar(shape.shape(value)[0]) if has_unknown_length(value) else value._spec.shape[0]


def as_steps(value: Any) -> Steps:
    """A sequence that a tensor can index."""
    if isinstance(value, range):
        return Steps(len(value), lambda at: value.start + at * value.step)
    if not isinstance(value, (TensorBase, TensorList, Steps)):
        refuse(f"a {type(value).__name__} cannot be iterated beside a sequence of unknown length")
    return value if isinstance(value, Steps) else Steps(length(value), value.__getitem__)


def _extreme(pick: Callable[..., Any], builtin: Callable[..., Any], *args: Any, **kw: Any) -> Any:
    items = list(args[0]) if len(args) == 1 else args
    if kw or not any(isinstance(item, Variable) for item in items):
        return builtin(items, **kw)
    dtype = next(item._spec.dtype for item in items if isinstance(item, Variable))
    for item in items:
        other = item._spec.dtype if isinstance(item, TensorBase) else number_dtype(item)
        if isinstance(item, TensorBase) or not torch.can_cast(other, dtype):
            dtype = torch.promote_types(dtype, other)
    tensors = [
        scalar(item, dtype) if isinstance(item, TensorBase) else creation.full([], item, dtype)
        for item in items
    ]
    return functools.reduce(pick, tensors)


_max = functools.partial(_extreme, elementwise.maximum, max)
_min = functools.partial(_extreme, elementwise.minimum, min)


def _range(*bounds: Any) -> range | Steps:
    bounds = tuple(map(integer, bounds))
    if not any(isinstance(bound, TensorBase) for bound in bounds):
        return range(*bounds)
    if len(bounds) == 1:
        return Steps(_max(bounds[0], 0), lambda at: at)
    start, stop, step = (*bounds, 1)[:3]
    # The quotient is rounded up without dividing a negative number, on which releases differ.
    sign = (
        cast(step > 0, torch.int64) * 2 - 1 if isinstance(step, TensorBase) else step // abs(step)
    )
    count = (_max((stop - start) * sign, 0) + step * sign - 1) // (step * sign)
    return Steps(count, lambda at: start + at * step)


def _enumerate(iterable: Any, start: Any = 0) -> Any:
    if not has_unknown_length(iterable):
        return enumerate(iterable, start)
    steps = as_steps(iterable)
    return Steps(steps.length, lambda at: (at + start, steps.item(at)))


def _zip(*iterables: Any, strict: bool = False) -> Any:
    if not any(map(has_unknown_length, iterables)):
        return zip(*iterables, strict=strict)
    parts = list(map(as_steps, iterables))
    shortest = _min([steps.length for steps in parts])
    return Steps(shortest, lambda at: tuple(steps.item(at) for steps in parts))


def _reversed(sequence: Any) -> Any:
    if not has_unknown_length(sequence):
        return reversed(list(sequence))
    steps = as_steps(sequence)
    return Steps(steps.length, lambda at: steps.item(steps.length - 1 - at))


def _isinstance(value: Any, kinds: Any) -> bool:
    eager = {Variable: Tensor, TensorList: list}.get(type(value))
    return isinstance(value, kinds) or (eager is not None and issubclass(eager, kinds))


def _hasattr(owner: Any, name: str) -> bool:
    lacking = object()
    return load(getattr(owner, name, lacking)) is not lacking


def _float(x: Variable) -> Variable:
    return scalar(x, None if x._spec.dtype.is_floating_point else default_dtype())


def _or_cast(convert: Callable[..., Any], dtype: torch.dtype) -> Callable[..., Any]:
    """A conversion to a Python number. As in Paddle, it casts a tensor of several elements."""

    def either(value: Any = 0) -> Any:
        many = isinstance(value, TensorBase) and not set(value._spec.shape) <= {1, UNKNOWN}
        return cast(value, dtype) if many and not value._spec.array else convert(value)

    return either


def _rounding(kernel: Callable[..., Any]) -> Callable[[Variable], Any]:
    return lambda x: integer(kernel(x) if x._spec.dtype.is_floating_point else x)


def _if_symbolic(builtin: Any, replacement: Callable[..., Any]) -> Callable[..., Any]:
    def either(*args: Any, **kwargs: Any) -> Any:
        symbolic = any(isinstance(argument, SYMBOLIC) for argument in args)
        return (replacement if symbolic else builtin)(*args, **kwargs)

    return either


_ON_SYMBOLIC: dict[Any, Callable[..., Any]] = {
    len: length,
    range: _range,
    enumerate: _enumerate,
    zip: _zip,
    reversed: _reversed,
    isinstance: _isinstance,
    int: _or_cast(integer, torch.int32),
    float: _or_cast(_float, torch.float32),
    math.floor: _rounding(elementwise.floor),
    math.ceil: _rounding(elementwise.ceil),
    math.sqrt: lambda x: elementwise.sqrt(_float(x)),
}
#: What rewritten code calls in place of each built-in function, by its id.
REPLACEMENTS: dict[int, Callable[..., Any]] = {
    **{id(builtin): _if_symbolic(builtin, ours) for builtin, ours in _ON_SYMBOLIC.items()},
    id(bool): _or_cast(truth, torch.bool),
    id(hasattr): _hasattr,
    id(all): all_,
    id(any): any_,
    id(max): _max,
    id(min): _min,
}
