"""Calls of Paddle's operators, and how they read and write in the legacy form."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from paddleshim import _hints
from paddleshim._core.arguments import leaves
from paddleshim._core.dtype import DataType, VarType, as_torch, as_var_type
from paddleshim._ir.node import Value
from paddleshim._ir.variable import Variable
from paddleshim._ops.schema import LEGACY_SCHEMAS, Attribute, Schema
from paddleshim._unsupported import UnsupportedError

#: The names that `assign_value` had for its elements before Paddle 3, by dtype.
VALUE_LISTS = {
    torch.bool: ("bool_values", "ints"),
    torch.int32: ("int32_values", "ints"),
    torch.int64: ("int64_values", "longs"),
    torch.float32: ("fp32_values", "floats"),
    torch.float64: ("fp64_values", "doubles"),
}


def holds_values(argument: Any) -> bool:
    """Whether an argument is, or contains, a tensor of the program."""
    return any(leaves(argument, Value))


@dataclass(eq=False)
class Call:
    """One use of an operator."""

    schema: Schema
    #: Every input and attribute by its PIR name, with a `Value` for each tensor.
    arguments: dict[str, Any]
    #: For the first few outputs: a `Value`, a list of them, or None.
    results: list[Any]

    def outputs(self) -> dict[str, Any]:
        """The results, by the names of their outputs."""
        pairs = zip(self.schema.outputs, self.results, strict=False)
        return {slot.name: result for slot, result in pairs}

    def legacy_inputs(self) -> dict[str, list[Value]]:
        """The tensors in each input slot, those that stand for attributes included."""
        slots = {slot.legacy: self.arguments[slot.name] for slot in self.schema.inputs}
        for name, attribute in self.schema.attributes.items():
            if holds_values(argument := self.arguments[name]):
                slot = attribute.tensors if isinstance(argument, list) else attribute.tensor
                slots[slot or attribute.legacy] = argument
        return {slot: list(leaves(argument, Value)) for slot, argument in slots.items()}

    def legacy_outputs(self) -> dict[str, list[Value]]:
        """The tensors in each output slot that is computed."""
        pairs = zip(self.schema.outputs, self.results, strict=False)
        return {slot.legacy: list(leaves(result, Value)) for slot, result in pairs}

    def legacy_attributes(self) -> dict[str, tuple[str, Any]]:
        """The type and value of each attribute. A size that a tensor gives shows as -1."""
        return {
            attribute.legacy: (attribute.type, _legacy_value(attribute, self.arguments[name]))
            for name, attribute in self.schema.attributes.items()
            if attribute.only != "pir"
        }


def plain(value: Any) -> Any:
    """A copy of an attribute that its reader may change."""
    if isinstance(value, np.ndarray):
        return value.ravel().tolist()
    return list(value) if isinstance(value, (list, tuple)) else value


def _legacy_value(attribute: Attribute, value: Any) -> Any:
    if isinstance(value, Value):
        return plain(attribute.default)
    if isinstance(value, torch.dtype):
        return as_var_type(value)
    if value is None and attribute.type == "dtype":
        return -1
    if isinstance(value, (list, tuple)):
        return [-1 if isinstance(item, Value) else item for item in value]
    return plain(value)


def attribute_value(attribute: Attribute, value: Any) -> Any:
    """An attribute as calls hold it, from any of the ways that users and files spell it."""
    if attribute.type == "dtype" or isinstance(attribute.default, torch.dtype):
        if isinstance(value, int) and not isinstance(value, VarType):
            value = None if value == -1 else VarType(value)
        return None if value in (None, DataType.UNDEFINED) else as_torch(value)
    if attribute.type in ("ints", "longs") and isinstance(value, int):
        return [value]
    return plain(value)


def is_harmless(name: str, value: Any) -> bool:
    """Whether an input or attribute that the schema lacks cannot matter."""
    is_unset = value is None or (isinstance(value, (int, float, str, list)) and not value)
    is_calibration = re.fullmatch(r"[A-Z]\w*\d_threshold", name)
    return is_unset or name in _hints.ATTRIBUTES or bool(is_calibration)


def check_unused(operator: str, name: str, value: Any) -> None:
    """Refuse an input or attribute that the schema lacks, unless it cannot matter."""
    if not (is_harmless(name, value) or name in _hints.UNREAD_ATTRIBUTES.get(operator, ())):
        raise UnsupportedError(f"the operator {operator} is not supported with {name}={value!r}")


def legacy_attribute_names(schema: Schema) -> dict[str, str]:
    """The name of each attribute, by its legacy ones."""
    names = {attribute.legacy: name for name, attribute in schema.attributes.items()}
    names |= {a.formerly: name for name, a in schema.attributes.items() if a.formerly}
    return names | {old: "values" for old, _ in VALUE_LISTS.values() if "values" in names}


def legacy_schema(operator: str) -> Schema:
    """The schema of a legacy type."""
    if operator not in LEGACY_SCHEMAS:
        raise UnsupportedError(
            f"the operator {operator} is not supported by name or in model files"
        )
    return LEGACY_SCHEMAS[operator]


def read_legacy(
    schema: Schema, inputs: Mapping[str, list[Variable]], attributes: Mapping[str, Any]
) -> dict[str, Any]:
    """The arguments of a call, from its legacy slots and attributes."""
    operator, arguments, unread = str(schema.legacy), schema.defaults(), dict(inputs)
    by_legacy = legacy_attribute_names(schema)
    for name, value in attributes.items():
        if (known := by_legacy.get(name)) is not None and (known != "values" or len(value)):
            arguments[known] = attribute_value(schema.attributes[known], value)
        else:
            check_unused(operator, name, value)
    for slot in schema.inputs:
        given = unread.pop(slot.legacy, [])
        if (not given and not slot.optional) or (len(given) > 1 and not slot.many):
            raise ValueError(f"{operator} cannot take {len(given)} variables as {slot.legacy}")
        arguments[slot.name] = given if slot.many else next(iter(given), None)
    for name, attribute in schema.attributes.items():
        if given := unread.pop(attribute.tensor or "", []):
            arguments[name] = given[0]
        if given := unread.pop(attribute.tensors or "", []):
            arguments[name] = given
    for name, given in unread.items():
        check_unused(operator, name, [variable.name for variable in given])
    return arguments
