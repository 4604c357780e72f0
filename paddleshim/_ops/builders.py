"""Calls of Paddle's operators as calls of kernels, which run or are recorded as usual."""

from __future__ import annotations

import functools
import importlib
import pkgutil
from collections.abc import Callable, Mapping
from typing import Any

import torch

from paddleshim import _kernels
from paddleshim._core.arguments import leaves
from paddleshim._core.kernel import KERNELS, Function, Kernel
from paddleshim._core.tensor import TensorBase
from paddleshim._ops.call import legacy_schema, read_legacy
from paddleshim._ops.schema import Schema
from paddleshim._unsupported import UnsupportedError

_BUILDERS: dict[str, Function] = {}
_MOST_RESULTS = 2**16


@functools.cache
def all_kernels() -> Mapping[str, Kernel]:
    """The kernels by name, with those that the program has not imported."""
    for module in pkgutil.iter_modules(_kernels.__path__):
        importlib.import_module(f"{_kernels.__name__}.{module.name}")
    return KERNELS


def _kernel(name: str) -> Kernel:
    return KERNELS.get(name) or all_kernels()[name]


def run(kernel: str, /, *args: Any, **kwargs: Any) -> Any:
    """Call a kernel by its name."""
    bound = _kernel(kernel).signature.bind(*args, **kwargs)
    bound.apply_defaults()
    return _kernel(kernel).dispatch(bound.args)


class _Kernels:
    """Every kernel, as an attribute."""

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return functools.partial(run, name)


k = _Kernels()


def builds(names: str) -> Callable[[Function], Function]:
    """Register a function of an operator's arguments. One for several also gets the name.

    It returns a tuple if it fills several outputs, with None for any that it does not compute.
    """

    def register(function: Function) -> Function:
        for name in names.split():
            _BUILDERS[name] = functools.partial(function, name) if " " in names else function
        return function

    return register


def build(schema: Schema, arguments: Mapping[str, Any]) -> Any:
    """Apply an operator to tensors. The result is a tuple if it fills several outputs."""
    names, defaults = schema.parameters(), schema.defaults()
    given = {names[name]: argument for name, argument in arguments.items() if name in names}
    if schema.name in _BUILDERS:
        results = _BUILDERS[schema.name](**given)
        is_operand = isinstance(results, TensorBase) and any(results is x for x in given.values())
        return k.share_data(results) if is_operand else results
    kernel = schema.kernel or schema.name
    for name, parameter in names.items():
        if parameter not in _kernel(kernel).signature.parameters:
            value = given.pop(parameter, None)
            if isinstance(value, TensorBase) or (value is not None and value != defaults[name]):
                raise UnsupportedError(f"{schema.name} is not supported with {name}={value!r}")
    results = run(kernel, **given)
    if isinstance(results, (list, tuple)):
        return list(results) if schema.outputs[0].many else tuple(results)
    return results


def build_legacy(
    operator: str,
    inputs: Mapping[str, list[Any]],
    outputs: Mapping[str, list[Any]],
    attributes: Mapping[str, Any],
) -> list[tuple[Any, Any]]:
    """Apply an operator given in the legacy form. Pairs each item of `outputs` with its result."""
    schema = legacy_schema(operator)
    for slot in schema.outputs:
        if not slot.optional and not outputs.get(slot.legacy):
            raise ValueError(f"{operator} needs the output {slot.legacy}")
    results = build(schema, read_legacy(schema, inputs, attributes))
    by_slot = zip(
        schema.outputs, results if isinstance(results, tuple) else [results], strict=False
    )
    return [
        pair
        for slot, result in by_slot
        if result is not None and outputs.get(slot.legacy)
        for pair in zip(outputs[slot.legacy], leaves(result, TensorBase), strict=True)
    ]


# Steps that builders and decompositions share


def size_of(x: TensorBase, axis: int) -> Any:
    """The size of an axis when the program runs, as a tensor."""
    return k.getitem(k.shape(x), (axis,))


def as_dtype(x: TensorBase, dtype: torch.dtype | None) -> Any:
    """`x` in this dtype, if one is given."""
    return x if dtype in (None, x._spec.dtype) else k.cast(x, dtype)


def as_scalar(number: Any) -> Any:
    """A number, or a tensor of one element without its axes."""
    return k.reshape(number, []) if isinstance(number, TensorBase) and number.ndim else number


def along(x: TensorBase, axis: int, ndim: int) -> Any:
    """A vector, shaped to broadcast along one axis of a tensor of `ndim` axes."""
    return k.reshape(x, [-1, *[1] * (ndim - 1 - axis % ndim)])


def layout(data_format: str) -> str:
    """Old files leave the layout open, and mean the usual one."""
    return "NCHW" if data_format == "AnyLayout" else data_format


def few(count: int) -> int:
    """A number of results. A damaged file must not make us list millions."""
    if not 0 <= count <= _MOST_RESULTS:
        raise ValueError(f"an operator cannot have {count} results")
    return count
