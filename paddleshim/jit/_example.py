"""The arguments that a function is recorded with."""

from __future__ import annotations

import inspect
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from paddleshim._core.nest import tensors_in
from paddleshim._core.spec import Spec
from paddleshim._core.tensor import Tensor
from paddleshim._ir.variable import Variable
from paddleshim.static.input import InputSpec, data

#: The attribute in which `jit.marker.dynamic_dims` leaves its axes.
DYNAMIC_AXES = "_dynamic_axes"


def _map(function: Callable[[Any, str], Any], tree: Any, name: str) -> Any:
    """Apply a function to each leaf and its name: `x_0` and `x_1` in a list named `x`."""
    if type(tree) is dict:
        return {key: _map(function, item, str(key)) for key, item in tree.items()}
    if isinstance(tree, (list, tuple)):
        items = [_map(function, item, f"{name}_{at}") for at, item in enumerate(tree)]
        return getattr(tree, "_make", list if isinstance(tree, list) else tuple)(items)
    return function(tree, name)


def _without_elements(item: Any, _: str) -> Any:
    if not isinstance(item, Tensor):
        return item
    varying = getattr(item, DYNAMIC_AXES, ())
    return item._spec.with_shape([None if a in varying else n for a, n in enumerate(item.shape)])


def _input_spec(item: Any) -> InputSpec | None:
    item = _without_elements(item, "")
    if isinstance(item, (Spec, np.ndarray)):
        return InputSpec(item.shape, item.dtype, stop_gradient=True)
    return item if isinstance(item, InputSpec) else None


class Example(NamedTuple):
    """A call. Tensors, arrays and specs in it are inputs, and everything else is a constant."""

    args: Sequence[Any]
    kwargs: dict[str, Any]
    #: The tensors that it returned, for as long as the caller holds them.
    outputs: Sequence[weakref.ref[Any]] = ()

    @classmethod
    def of(cls, args: Sequence[Any], kwargs: dict[str, Any], outputs: Any) -> Example:
        """A call that was made. It keeps no tensor alive."""
        args, kwargs = _map(_without_elements, (args, kwargs), "")
        try:
            return cls(args, kwargs, list(map(weakref.ref, tensors_in(outputs))))
        except TypeError:  # a dict whose keys have no order
            return cls(args, kwargs)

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

        try:
            bound = inspect.signature(function).bind(*self.args, **self.kwargs)
        except TypeError as error:
            raise ValueError(f"input_spec does not fit the function's arguments: {error}") from None
        bound.arguments = _map(feed, dict(bound.arguments), "")
        return bound, list(feeds.values())
