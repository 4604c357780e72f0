"""How the arguments of a call line up with a function's parameters and its `input_spec`."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from paddleshim._core.arguments import leaves, map_tree
from paddleshim._core.namespace import export
from paddleshim._core.tensor import TensorBase
from paddleshim.jit.dy2static.utils import parse_arg_and_kwargs
from paddleshim.static.input import InputSpec

_Call = tuple[tuple[Any, ...], dict[str, Any]]


def _described(item: Any) -> InputSpec:
    name, stopped = getattr(item, "name", None), getattr(item, "stop_gradient", True)
    return InputSpec(item.shape, item.dtype, name, stopped)


def _fitted(spec: Any, argument: Any) -> Any:
    """The declared spec, unless it has another rank than the argument or is a constant."""
    if not (isinstance(spec, InputSpec) and isinstance(argument, InputSpec)):
        return argument
    shape = spec.shape if len(spec.shape) == len(argument.shape) else argument.shape
    return InputSpec(shape, spec.dtype, spec.name, argument.stop_gradient)


class FunctionSpec:
    """A function, and the specs of its leading arguments."""

    def __init__(
        self, function: Callable[..., Any], input_spec: Sequence[Any] | None = None
    ) -> None:
        if not isinstance(input_spec, (list, tuple, type(None))):
            raise TypeError(f"input_spec must be a list or a tuple, not {input_spec!r}")
        self.dygraph_function = function
        self.input_spec = None if input_spec is None else tuple(input_spec)
        self.flat_input_spec = None if input_spec is None else list(leaves(input_spec, InputSpec))
        self.args_name = parse_arg_and_kwargs(function)[0]

    def unified_args_and_kwargs(self, args: Sequence[Any], kwargs: dict[str, Any]) -> _Call:
        """The same call with its defaults, and with every argument by position that can be."""
        try:
            bound = inspect.signature(self.dygraph_function).bind(*args, **kwargs)
        except TypeError as error:
            raise ValueError(f"the arguments do not fit the function: {error}") from None
        bound.apply_defaults()
        return bound.args, bound.kwargs

    def args_to_input_spec(self, args: Sequence[Any], kwargs: dict[str, Any]) -> _Call:
        """The same call, with a spec in place of each tensor and array."""
        declared = self.input_spec or ()
        if declared and (kwargs or len(args) < len(declared)):
            raise ValueError(f"input_spec needs {len(declared)} arguments, all given by position")
        args, kwargs = map_tree(_described, (list(args), kwargs), (TensorBase, np.ndarray))
        return (*map(_fitted, declared, args), *args[len(declared) :]), kwargs


export(globals())
