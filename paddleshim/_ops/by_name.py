"""Operators as functions with positional arguments, derived from their records.

A trailing `_` in the name works in place. An output that paddleshim does not compute is None.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any

from paddleshim._core.arguments import leaves
from paddleshim._core.integer_gradients import after_cast
from paddleshim._core.kernel import KERNELS
from paddleshim._core.mode import mode
from paddleshim._core.namespace import missing
from paddleshim._core.place import CPUPlace, CUDAPlace, as_device
from paddleshim._core.tensor import TensorBase, describe
from paddleshim._ops.append import store
from paddleshim._ops.builders import build
from paddleshim._ops.call import attribute_value, read_legacy
from paddleshim._ops.schema import LEGACY_SCHEMAS, SCHEMAS, Schema


def _outputs(schema: Schema, arguments: Mapping[str, Any], in_place: bool) -> list[Any]:
    """The result of an operator for each of its outputs, or None where it is not computed."""
    results: list[Any] = []
    targets = {at: arguments[name] for name, at in schema.overwritten().items()}

    def compute(first: Any = None) -> Any:
        given = {
            n: first if first is not None and x is targets[0] else x for n, x in arguments.items()
        }
        built = build(schema, given)
        if schema.name == "cast":
            after_cast(given["x"], built)
        results[:] = [
            *(built if isinstance(built, tuple) else [built]),
            *[None] * len(schema.outputs),
        ]
        return results[0]

    if in_place and 0 in targets and not schema.name.endswith("_"):  # gradients follow this write
        kernel = KERNELS.get(schema.kernel or schema.name)
        targets[0]._update(compute, kernel is not None and kernel.view)
        results[0] = targets.pop(0)
    else:
        compute()
    for at, target in targets.items():
        olds, news = (leaves(tensors, TensorBase) for tensors in (target, results[at]))
        for old, new in zip(olds, news, strict=False) if in_place else ():
            if old.dtype != new.dtype or not old._spec.admits(new._spec.shape):
                raise ValueError(f"{schema.name}: {describe(old)} cannot take {describe(new)}")
            old._overwrite(new)
        if in_place or (results[at] is None and schema.outputs[at].into):
            results[at] = target
    return results[: len(schema.outputs)]


def _named(schemas: Mapping[str, Schema], name: str, module: str) -> Schema:
    """The schema of an operator, or of the one whose in-place form it is."""
    schema = schemas.get(name) or schemas.get(name.removesuffix("_"))
    if schema is None or not (name in schemas or schema.overwritten()):
        raise missing(f"paddleshim.{module}", name)
    return schema


@functools.cache
def operator(name: str) -> Callable[..., Any]:
    """The function `_C_ops.NAME`."""
    schema = _named(SCHEMAS, name, "_C_ops")
    order = schema.pir_defaults()
    defaults, attributes = schema.defaults() | order, schema.attributes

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
            results = _outputs(schema, arguments, name.endswith("_"))
        shown = [
            x for slot, x in zip(schema.outputs, results, strict=True) if not slot.intermediate
        ]
        return tuple(shown) if len(shown) > 1 else shown[0]

    call.__name__ = call.__qualname__ = name
    return call


def _call_legacy(schema: Schema, in_place: bool, *arguments: Any) -> Any:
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
    computed = _outputs(schema, read_legacy(schema, slots, attributes), in_place)
    results = {slot.legacy: x for slot, x in zip(schema.outputs, computed, strict=True)}
    for slot, targets in given.items():  # what remains are tensors that receive outputs
        for target, result in zip(targets, leaves(results[slot], TensorBase), strict=False):
            if target is not result:
                store(target, result)
    return tuple(map(results.get, returned)) if len(returned) > 1 else results[returned[0]]


def legacy_operator(name: str) -> Callable[..., Any]:
    """The function `_legacy_C_ops.NAME`."""
    schema = _named(LEGACY_SCHEMAS, name, "_legacy_C_ops")
    return functools.partial(_call_legacy, schema, name.endswith("_"))
