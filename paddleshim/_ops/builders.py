"""Calls of Paddle's operators as calls of kernels, which run or are recorded as usual."""

from __future__ import annotations

import functools
import importlib
import pkgutil
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping
from typing import Any

import torch

from paddleshim import _kernels
from paddleshim._core.arguments import leaves, map_tree
from paddleshim._core.kernel import KERNELS, Function, Kernel
from paddleshim._core.spec import UNKNOWN
from paddleshim._core.tensor import TensorBase
from paddleshim._ops.call import legacy_schema, read_legacy
from paddleshim._ops.schema import Schema, Slot
from paddleshim._unsupported import UnsupportedError

_BUILDERS: dict[str, Function] = {}
_UPDATES: set[str] = set()
_EXTRAS: dict[str, tuple[list[str], Function]] = {}
_READ_OUTPUTS: dict[str, str] = {}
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


def updates(names: str) -> Callable[[Function], Function]:
    """Register a builder that overwrites the inputs which its record marks with `@`.

    It gets copies of those that the caller keeps. It returns only the outputs that have no `@`.
    """
    _UPDATES.update(names.split())
    return builds(names)


def is_update(schema: Schema) -> bool:
    """Whether an operator's builder was registered by `updates`."""
    return schema.name in _UPDATES


def also_gives(names: str, slots: str) -> Callable[[Function], Function]:
    """Register how to compute outputs that few callers want, such as saved statistics.

    The function takes the operator's first result and its arguments, and returns a tuple for
    several `slots`. It is called only if one of them is asked for.
    """

    def register(function: Function) -> Function:
        for name in names.split():
            _EXTRAS[name] = slots.split(), function
        return function

    return register


def reads_output(name: str, slot: str) -> None:
    """Say that an operator keeps state in an output, so that its builder gets that too."""
    _READ_OUTPUTS[name] = slot


def _given(schema: Schema, arguments: Mapping[str, Any]) -> dict[str, Any]:
    names = schema.parameters()
    if state := _READ_OUTPUTS.get(schema.name):
        names[state] = state
    return {names[name]: argument for name, argument in arguments.items() if name in names}


def _update(schema: Schema, arguments: Mapping[str, Any], overwritten: Container[str]) -> Any:
    kept = [slot.into for slot in schema.outputs if slot.into and slot.into not in overwritten]
    arguments = {**arguments, **{n: map_tree(constant, arguments[n], TensorBase) for n in kept}}
    others = leaves(_BUILDERS[schema.name](**_given(schema, arguments)), TensorBase)
    return tuple(arguments[slot.into] if slot.into else next(others) for slot in schema.outputs)


def build(schema: Schema, arguments: Mapping[str, Any], overwritten: Container[str] = ()) -> Any:
    """Apply an operator to tensors. The result is a tuple if it fills several outputs.

    `overwritten` names the inputs that the caller is going to replace with their outputs.
    """
    if is_update(schema):
        return _update(schema, arguments, overwritten)
    given, defaults = _given(schema, arguments), schema.defaults()
    if schema.name in _BUILDERS:
        results = _BUILDERS[schema.name](**given)
        is_operand = isinstance(results, TensorBase) and any(results is x for x in given.values())
        return k.share_data(results) if is_operand else results
    kernel = schema.kernel or schema.name
    for name, parameter in schema.parameters().items():
        if parameter not in _kernel(kernel).signature.parameters:
            value = given.pop(parameter, None)
            if isinstance(value, TensorBase) or (value is not None and value != defaults[name]):
                raise UnsupportedError(f"{schema.name} is not supported with {name}={value!r}")
    results = run(kernel, **given)
    if isinstance(results, (list, tuple)):
        return list(results) if schema.outputs[0].many else tuple(results)
    return results


def apply(operator: str, /, **arguments: Any) -> Any:
    """`build` an operator by its legacy name. What is not given has its default."""
    schema = legacy_schema(operator)
    absent = dict.fromkeys(slot.name for slot in schema.inputs)
    return build(schema, absent | schema.defaults() | arguments)


def build_outputs(
    schema: Schema,
    arguments: Mapping[str, Any],
    wanted: Collection[str],
    overwritten: Container[str] = (),
) -> Iterator[tuple[Slot, Any]]:
    """Apply an operator, and give each output that is computed, with its slot.

    Those of `also_gives` come last, and only if `wanted` names one of them.
    """
    built = build(schema, arguments, overwritten)
    results = built if isinstance(built, tuple) else (built,)
    yield from (pair for pair in zip(schema.outputs, results, strict=False) if pair[1] is not None)
    names, function = _EXTRAS.get(schema.name, ((), None))
    if function is not None and any(name in wanted for name in names):
        extras = function(results[0], **_given(schema, arguments))
        by_name = dict(zip(names, extras if len(names) > 1 else [extras], strict=True))
        for slot in schema.outputs:
            if (extra := by_name.get(slot.name)) is not None:
                yield slot, extra


def build_legacy(
    operator: str,
    inputs: Mapping[str, list[Any]],
    outputs: Mapping[str, list[Any]],
    attributes: Mapping[str, Any],
    is_needed: Callable[[Any], object] = lambda _: True,
) -> Iterator[tuple[Any, Any]]:
    """Apply an operator given in the legacy form. Pairs each item of `outputs` with its result."""
    schema = legacy_schema(operator)
    for slot in schema.outputs:
        if not slot.optional and not outputs.get(slot.legacy):
            raise ValueError(f"{operator} needs the output {slot.legacy}")
    arguments = read_legacy(schema, inputs, attributes)
    for slot in schema.outputs:
        if slot.name == _READ_OUTPUTS.get(schema.name):
            held = leaves(outputs.get(slot.legacy), TensorBase)
            arguments[slot.name] = next((x for x in held if x.persistable), None)
    wanted = [s.name for s in schema.outputs if any(map(is_needed, outputs.get(s.legacy, ())))]
    built = build_outputs(schema, arguments, wanted, in_place(schema, arguments, outputs))
    operands = set(map(id, leaves(list(inputs.values()), TensorBase)))
    is_overwriting = not operands.isdisjoint(map(id, leaves(list(outputs.values()), TensorBase)))
    for slot, result in list(built) if is_overwriting else built:
        if (targets := outputs.get(slot.legacy)) and (tensors := list(leaves(result, TensorBase))):
            yield from zip(targets, tensors, strict=True)


def in_place(
    schema: Schema, arguments: Mapping[str, Any], outputs: Mapping[str, list[Any]]
) -> list[str]:
    """The inputs that are also given, among the legacy `outputs`, to receive their own results."""
    return [
        slot.into
        for slot in schema.outputs
        if slot.into
        and [*map(id, leaves(arguments[slot.into], TensorBase))]
        == [*map(id, outputs.get(slot.legacy, ()))]
    ]


# Steps that builders and decompositions share


def size_of(x: TensorBase, axis: int) -> Any:
    """The size of an axis when the program runs, as a tensor."""
    return k.getitem(k.shape(x), (axis,))


def sizes_of(x: TensorBase) -> list[Any]:
    """The shape, with a tensor for each size that is not known until the program runs."""
    return [size_of(x, axis) if n == UNKNOWN else n for axis, n in enumerate(x._spec.shape)]


def with_size_of(shape: Iterable[Any], axis: int, like: TensorBase, like_axis: int) -> list[Any]:
    """`shape`, with the size of an axis of `like` at `axis`. It is a number if it is known."""
    sizes, known = list(shape), like._spec.shape[like_axis]
    sizes[axis] = size_of(like, like_axis) if known == UNKNOWN else known
    return sizes


def as_dtype(x: TensorBase, dtype: torch.dtype | None) -> Any:
    """`x` in this dtype, if one is given."""
    return x if dtype in (None, x._spec.dtype) else k.cast(x, dtype)


def constant(x: TensorBase) -> Any:
    """A copy through which no gradient flows."""
    copy = k.assign(x)
    copy.stop_gradient = True
    return copy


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
