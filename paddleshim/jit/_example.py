"""The arguments that a function is recorded with."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from paddleshim._core.dtype import as_torch
from paddleshim._core.spec import Spec
from paddleshim._core.tensor import Tensor
from paddleshim._ir.variable import Variable
from paddleshim.static.input import InputSpec, data

#: The attribute in which `jit.marker.dynamic_dims` leaves its axes.
DYNAMIC_AXES = "_dynamic_axes"
#: NumPy's codes of the dtypes that a tensor can have.
_ARRAY_CODES = "?bBhHilqefdFD"
_PLAIN = (Spec, InputSpec, int, float, str, type(None))


def _map(function: Callable[[Any, str], Any], tree: Any, name: str) -> Any:
    """Apply a function to each leaf and its name: `x_0` and `x_1` in a list named `x`."""
    if type(tree) is dict:
        return {key: _map(function, item, str(key)) for key, item in tree.items()}
    if isinstance(tree, (list, tuple)):
        items = [_map(function, item, f"{name}_{at}") for at, item in enumerate(tree)]
        return getattr(tree, "_make", list if isinstance(tree, list) else tuple)(items)
    return function(tree, name)


def _without_elements(item: Any, _: str) -> Any:
    if isinstance(item, np.ndarray) and item.dtype.char in _ARRAY_CODES:
        return Spec(item.shape, as_torch(item.dtype))
    if not isinstance(item, Tensor):
        return item
    varying = getattr(item, DYNAMIC_AXES, ())
    return item._spec.with_shape([None if a in varying else n for a, n in enumerate(item.shape)])


def _input_spec(item: Any) -> InputSpec | None:
    item = _without_elements(item, "")
    if isinstance(item, (Spec, np.ndarray)):
        return InputSpec(item.shape, item.dtype, stop_gradient=True)
    return item if isinstance(item, InputSpec) else None


class _MisfitError(ValueError, TypeError):
    """Paddle raises ValueError for this, and Python TypeError."""


def _bind(call: Example, function: Callable[..., Any]) -> inspect.BoundArguments:
    try:
        return inspect.signature(function).bind(*call.args, **call.kwargs)
    except TypeError as error:
        raise _MisfitError(f"the inputs do not fit the function's arguments: {error}") from None


class Example(NamedTuple):
    """A call. Tensors, arrays and specs in it are inputs, and everything else is a constant."""

    args: Sequence[Any]
    kwargs: dict[str, Any]

    @classmethod
    def of(cls, args: Sequence[Any], kwargs: dict[str, Any]) -> Example:
        """A call that was made. It keeps no tensor or array alive."""
        return cls(*_map(_without_elements, (args, kwargs), ""))

    def completed(self, function: Callable[..., Any]) -> Example:
        """The same call with its defaults, and with every argument by position that can be."""
        bound = _bind(self, function)
        bound.apply_defaults()
        return Example(bound.args, bound.kwargs)

    def key(self) -> tuple[tuple[str, type, Hashable], ...]:
        """What tells it from calls that record another program. Objects go by their identity."""
        parts: list[tuple[str, type, Hashable]] = []

        def note(item: Any, name: str) -> None:
            is_plain = isinstance(item, _PLAIN)
            parts.append((name, type(item) if is_plain else object, item if is_plain else id(item)))

        _map(note, (self.args, self.kwargs), "")
        return tuple(parts)

    def declare(
        self, function: Callable[..., Any]
    ) -> tuple[inspect.BoundArguments, list[Variable]]:
        """Make a feed for each input. Returns the arguments with those in place, and the feeds."""
        feeds: dict[str, Variable] = {}

        def feed(item: Any, name: str) -> Any:
            if (spec := _input_spec(item)) is None:
                return item
            if spec.name in feeds:
                raise ValueError(f"two inputs are named {spec.name!r}")
            while name in feeds:
                name += "_"
            variable = feeds[spec.name or name] = data(spec.name or name, spec.shape, spec.dtype)
            variable.stop_gradient = spec.stop_gradient or not spec._spec.dtype.is_floating_point
            return variable

        bound = _bind(self, function)
        bound.arguments = _map(feed, dict(bound.arguments), "")
        return bound, list(feeds.values())
