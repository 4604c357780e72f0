"""One operator with its inputs, and the two ways to call it: by name and through a function."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from paddleshim._core.arguments import leaves
from paddleshim._core.dtype import VarType
from paddleshim._core.tensor import TensorBase
from paddleshim._ops.builders import build_legacy
from paddleshim._ops.call import legacy_attribute_names, legacy_schema

Tensors = dict[str, TensorBase]
#: Parameters of a function that only an attribute of the same name may fill.
_BY_NAME_ONLY = ("name", "dtype", "out", "output")
_ABSENT = inspect.Parameter.empty


class Data(NamedTuple):
    """An array, with the lengths of its sequences if it is a LoD tensor."""

    array: np.ndarray
    lengths: Sequence[Sequence[int]] = ()

    @classmethod
    def of(cls, value: Any) -> Data:
        """From an array, or a pair of an array and its lengths."""
        array, lengths = value if isinstance(value, tuple) else (value, ())
        return cls(np.asarray(array), [] if lengths is None else list(map(list, lengths)))


def _is_named_list(given: Any) -> bool:
    return isinstance(given, list) and all(
        isinstance(item, (tuple, list)) and len(item) == 2 and isinstance(item[0], str)
        for item in given
    )


def named(slots: Mapping[str, Any]) -> Iterator[tuple[str, str, Data]]:
    """Each slot, variable name and value. A slot of several holds pairs of a name and a value."""
    for slot, given in slots.items():
        for name, value in given if _is_named_list(given) else [(slot, given)]:
            if value is not None:
                yield slot, name, Data.of(value)


def _by_slot(slots: Mapping[str, Any]) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for slot, name, _ in named(slots):
        names.setdefault(slot, []).append(name)
    return names


def _spelling(name: str) -> str:
    return name.lower().replace("_", "")


@dataclass
class Case:
    """What a test states. Each way to call the operator takes and gives tensors by their names."""

    op_type: str
    inputs: Mapping[str, Any]
    attrs: Mapping[str, Any]
    outputs: Mapping[str, Any]
    python_api: Callable[..., Any] | None = None
    #: The output slots that `python_api` returns, if not those of the operator in their order.
    python_out_sig: Sequence[str] | None = None

    def __post_init__(self) -> None:
        self.schema = legacy_schema(self.op_type)
        self.attrs = {name: value for name, value in self.attrs.items() if value is not None}
        self.feed = {name: data for _, name, data in named(self.inputs)}
        self.input_names, self.output_names = _by_slot(self.inputs), _by_slot(self.outputs)

    def _operands(self, tensors: Tensors) -> dict[str, list[TensorBase]]:
        return {slot: [tensors[n] for n in names] for slot, names in self.input_names.items()}

    def by_name(self, tensors: Tensors) -> Tensors:
        """Call the operator as `append_op` does."""
        required = {s.legacy: [s.legacy] for s in self.schema.outputs if not s.optional}
        targets = required | self.output_names
        return dict(build_legacy(self.op_type, self._operands(tensors), targets, self.attrs))

    def _arguments(self, tensors: Tensors) -> list[tuple[set[str], Any, Any]]:
        """The operator's arguments in the order of `_C_ops`: names, the test's value, a default."""
        operands, arguments = self._operands(tensors), []
        for slot in filter(lambda slot: self.schema.is_released(slot.name), self.schema.inputs):
            given = operands.get(slot.legacy)
            value: Any = _ABSENT if not given else given if len(given) > 1 else given[0]
            arguments.append(({_spelling(slot.name), _spelling(slot.legacy)}, value, None))
        defaults, known = self.schema.pir_defaults(), legacy_attribute_names(self.schema)
        stated = {known[name]: value for name, value in self.attrs.items() if name in known}
        for name, attribute in self.schema.attributes.items():
            if name in defaults:
                value = stated.get(name, _ABSENT)
                if attribute.type == "dtype" and type(value) is int:
                    value = None if value < 0 else VarType(value)
                value = operands.get(attribute.tensors or "", value)
                value = operands.get(attribute.tensor or "", [value])[0]
                names = {_spelling(name), _spelling(attribute.legacy)}
                arguments.append((names, value, defaults[name]))
        return arguments

    def _call_api(self, api: Callable[..., Any], tensors: Tensors) -> Any:
        """A parameter gets the argument of its name, or else the next one that no name claims."""
        arguments = self._arguments(tensors)
        parameters = inspect.signature(api).parameters.values()
        listed = [p for p in parameters if p.kind < p.VAR_POSITIONAL]
        if not listed:
            return api(*(usual if value is _ABSENT else value for _, value, usual in arguments))
        places = {name: at for at, (names, _, _) in enumerate(arguments) for name in names}
        claimed = {places.get(_spelling(parameter.name)) for parameter in listed}
        values, following = [], 0
        for parameter in listed:
            at = places.get(_spelling(parameter.name))
            is_free = following < len(arguments) and following not in claimed
            if at is None and is_free and parameter.name not in (*_BY_NAME_ONLY, *self.attrs):
                at = following
            value, usual = self.attrs.get(parameter.name, _ABSENT), None
            if at is not None:
                (_, value, usual), following = arguments[at], at + 1
                claimed.add(at)
            if "_or_" in parameter.name and (
                value is _ABSENT or (type(value) is list and not value)
            ):
                either = (self.attrs[n] for n in parameter.name.split("_or_") if self.attrs.get(n))
                value = next(either, value)
            values.append(next(x for x in (value, parameter.default, usual) if x is not _ABSENT))
        return api(*values)

    def through_api(self, tensors: Tensors) -> Tensors:
        """Call `python_api`. It may give only some of the outputs."""
        assert self.python_api is not None
        returned = self._call_api(self.python_api, tensors)
        results = list(returned) if isinstance(returned, (list, tuple)) else [returned]
        slots = self.python_out_sig or [
            slot.legacy for slot in self.schema.outputs if self.schema.is_released(slot.name)
        ]
        found: Tensors = {}
        for slot, result in zip(slots, [results] if len(slots) == 1 else results, strict=False):
            names = self.output_names.get(slot, [slot])
            found.update(zip(names, leaves(result, TensorBase), strict=False))
        return found
