"""The forms of call that Paddle 3 takes from torch, and what in-place fills have in common."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from paddleshim._core.kernel import Function
from paddleshim._core.mode import mode
from paddleshim._core.place import as_device
from paddleshim._core.quick_calls import LISTS, shortcut
from paddleshim._core.tensor import Tensor, TensorBase
from paddleshim._core.versions import hint, release

Arguments = tuple[Any, ...]


def overloaded(
    rewrite: Callable[[Arguments, dict[str, Any]], Arguments], position: int = 1
) -> Callable[[Function], Function]:
    """Let a public function take a second form of call, in place of the list at `position`.

    `rewrite` returns the positional arguments of Paddle's own form, and may edit the keywords.
    """

    def decorate(function: Function) -> Function:
        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            if len(args) <= position or type(args[position]) not in LISTS:
                args = rewrite(args, kwargs)
            return function(*args, **kwargs)

        return _replace(function, shortcut(call, vars(function)["__wrapped__"], position))

    return decorate


def with_torch_form(torch_form: Function) -> Callable[[Function], Function]:
    """Send the calls of a public function that have `dim`, or an integer second, elsewhere."""

    def decorate(function: Function) -> Function:
        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            is_torch = isinstance(args[1], int) if len(args) > 1 else "dim" in kwargs
            return (torch_form if is_torch else function)(*args, **kwargs)

        return _replace(function, call)

    return decorate


def _replace(function: Function, replacement: Function) -> Function:
    if vars(TensorBase).get(function.__name__) is function:
        setattr(TensorBase, function.__name__, replacement)
    return replacement


def is_size(value: Any) -> bool:
    """Whether this is one size or axis, as opposed to a list of them."""
    return isinstance(value, (int, np.integer)) or getattr(value, "ndim", None) == 0


def spread(position: int, always: bool = True) -> Callable[[Function], Function]:
    """Let the list at `position` be given as separate arguments: `zeros(2, 3)`.

    Unless `always`, the older releases refuse that.
    """

    def gather(args: Arguments, kwargs: dict[str, Any]) -> Arguments:
        rest = args[position:]
        if not rest or not all(map(is_size, rest)):
            return args
        if not (always or release.bare_sizes):
            raise TypeError(f"the shape must be a list. {hint('3.3', 'takes bare sizes')}")
        return (*args[:position], list(rest))

    return overloaded(gather, position)


def placed(function: Function) -> Function:
    """Give a function that makes a tensor the keywords `device`, `requires_grad`, `pin_memory`."""

    @functools.wraps(function)
    def call(
        *args: Any,
        device: Any = None,
        requires_grad: bool = False,
        pin_memory: bool = False,
        **kwargs: Any,
    ) -> Any:
        if device is None:
            result = function(*args, **kwargs)
        else:
            with mode.using(device=as_device(device)):
                result = function(*args, **kwargs)
            if isinstance(result, Tensor):
                result._t = result._t.to(as_device(device))
        if pin_memory and isinstance(result, Tensor):
            if not result._t.is_cuda:
                raise RuntimeError("pin_memory needs a GPU as the device")
            result._t = result._t.cpu().pin_memory()
        if requires_grad:
            result.stop_gradient = False
        return result

    signature = inspect.signature(function)
    own = inspect.signature(call, follow_wrapped=False).parameters.values()
    added = [parameter for parameter in own if parameter.kind is parameter.KEYWORD_ONLY]
    parameters = [*signature.parameters.values(), *added]
    call.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return call


def refill(x: Any, kernel: Function, *attributes: Any) -> Any:
    """Replace the elements of `x`, even a parameter's, by `kernel(x, *attributes)`."""
    if not isinstance(x, TensorBase):
        raise TypeError(f"expected a Tensor to fill, but received {type(x).__name__}")
    if isinstance(x, Tensor) and x._t.requires_grad and x._t.is_leaf:
        x._overwrite(kernel(x, *attributes))
    else:
        x._update(lambda current: kernel(current, *attributes))
    return x
