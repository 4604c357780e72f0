"""Operators as functions with positional arguments, derived from their records.

A trailing `_` in the name works in place. An output that is only the workspace of Paddle's own
gradient operator is None.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Collection, Mapping
from contextlib import nullcontext
from typing import Any

from paddleshim._core.arguments import leaves
from paddleshim._core.kernel import KERNELS
from paddleshim._core.mode import mode
from paddleshim._core.namespace import missing
from paddleshim._core.place import CPUPlace, CUDAPlace, as_device
from paddleshim._core.tensor import TensorBase, describe
from paddleshim._core.versions import release
from paddleshim._ops.append import as_released, store
from paddleshim._ops.builders import build_outputs, in_place, is_update
from paddleshim._ops.call import attribute_value, read_legacy
from paddleshim._ops.schema import LEGACY_SCHEMAS, SCHEMAS, Schema


def _gradients_follow(schema: Schema) -> bool:
    """Whether gradients see the write of an operator's in-place form."""
    return not (schema.name.endswith("_") or is_update(schema))


def _outputs(
    schema: Schema,
    arguments: Mapping[str, Any],
    wanted: Collection[str],
    overwritten: Collection[str],
) -> dict[str, Any]:
    """The result for each output, by its name. The `overwritten` inputs are left holding theirs."""
    results = dict.fromkeys(slot.name for slot in schema.outputs)
    targets = {schema.outputs[at].name: name for name, at in schema.overwritten().items()}
    first = schema.outputs[0].name

    def compute(stand_in: Any = None) -> Any:
        given = (
            arguments
            if stand_in is None
            else {
                n: stand_in if x is arguments[targets[first]] else x for n, x in arguments.items()
            }
        )
        built = build_outputs(schema, given, wanted, overwritten)
        operands = list(given.values())
        results.update((slot.name, as_released(result, operands)) for slot, result in built)
        return results[first]

    if targets.get(first) in overwritten and _gradients_follow(schema):
        kernel = KERNELS.get(schema.kernel or schema.name)
        arguments[targets[first]]._update(compute, kernel is not None and kernel.view)
        results[first] = arguments[targets.pop(first)]
    else:
        compute()
    for slot in schema.outputs:
        if (name := targets.get(slot.name, "")) in overwritten:
            _overwrite(schema, arguments[name], results[slot.name])
            results[slot.name] = arguments[name]
        elif slot.into and results[slot.name] is None:  # the kernel wrote it
            results[slot.name] = arguments[slot.into]
    return results


def _overwrite(schema: Schema, targets: Any, results: Any) -> None:
    for old, new in zip(leaves(targets, TensorBase), leaves(results, TensorBase), strict=False):
        if old._spec.shape == (0,) and old is not new:  # `paddle.Tensor()` takes any result
            old._receive(new)
            continue
        if old.dtype != new.dtype or not old._spec.admits(new._spec.shape):
            raise ValueError(f"{schema.name}: {describe(old)} cannot take {describe(new)}")
        if old is not new:
            old._overwrite(new)


def _named(schemas: Mapping[str, Schema], name: str, module: str) -> Schema:
    """The schema of an operator, or of the one whose in-place form it is."""
    schema = schemas.get(name) or schemas.get(name.removesuffix("_"))
    if schema is None or not (name in schemas or schema.overwritten()):
        raise missing(f"paddleshim.{module}", name)
    return schema


def operator(name: str) -> Callable[..., Any]:
    """The function `_C_ops.NAME`."""
    return _operator(name, release.version)


@functools.cache
def _operator(name: str, version: str) -> Callable[..., Any]:
    schema = _named(SCHEMAS, name, "_C_ops")
    order = schema.pir_defaults()
    defaults, attributes = schema.defaults() | order, schema.attributes
    returned = [slot.name for slot in schema.outputs if not slot.intermediate]
    returned = list(filter(schema.is_released, returned))
    overwritten = schema.overwritten() if name.endswith("_") else {}

    def call(*args: Any, **kwargs: Any) -> Any:
        given = dict(zip(order, args, strict=False))
        if len(args) > len(order) or not kwargs.keys() <= order.keys() - given.keys():
            raise TypeError(f"{name}() takes the arguments ({', '.join(order)})")
        arguments = defaults | {
            key: attribute_value(attributes[key], value) if key in attributes else value
            for key, value in (given | kwargs).items()
        }
        place = arguments.get("place")
        is_named = isinstance(place, (CPUPlace, CUDAPlace))
        with mode.using(device=as_device(place)) if is_named else nullcontext():
            results = _outputs(schema, arguments, returned, overwritten)
        return tuple(map(results.get, returned)) if len(returned) > 1 else results[returned[0]]

    call.__name__ = call.__qualname__ = name
    return call


def _call_legacy(schema: Schema, is_in_place: bool, *arguments: Any) -> Any:
    leading = list(itertools.takewhile(lambda item: not isinstance(item, str), arguments))
    pairs = arguments[len(leading) :]
    # An integer is the length of a list of results, which follows from the attributes.
    tensors = [list(leaves(item, TensorBase)) for item in leading if not isinstance(item, int)]
    taken, returned = schema.legacy_order()
    if len(pairs) % 2 or any(tensors[len(taken) :]):
        raise ValueError(f"{schema.legacy} takes {taken}, then attributes as a name and a value")
    given, inputs = dict(zip(taken, tensors, strict=False)), schema.legacy_inputs()
    slots = {slot.legacy: given.pop(slot.legacy, []) for slot in inputs}
    attributes = dict(zip(pairs[::2], pairs[1::2], strict=True))
    named = read_legacy(schema, slots, attributes)
    wanted = [slot.name for slot in schema.outputs if slot.legacy in (*returned, *given)]
    overwritten = schema.overwritten() if is_in_place else in_place(schema, named, given)
    computed = _outputs(schema, named, wanted, overwritten)
    results = {slot.legacy: computed[slot.name] for slot in schema.outputs}
    for slot, targets in given.items():  # what remains are tensors that receive outputs
        for target, result in zip(targets, leaves(results[slot], TensorBase), strict=False):
            if target is not result:
                store(target, result)
    return tuple(map(results.get, returned)) if len(returned) > 1 else results[returned[0]]


def legacy_operator(name: str) -> Callable[..., Any]:
    """The function `_legacy_C_ops.NAME`."""
    schema = _named(LEGACY_SCHEMAS, name, "_legacy_C_ops")
    return functools.partial(_call_legacy, schema, name.endswith("_"))
