"""Writing the `.pdmodel` programs of Paddle 2."""

from __future__ import annotations

from typing import Any

import torch

from paddleshim._core.arguments import leaves
from paddleshim._core.dtype import VarType
from paddleshim._core.spec import Spec
from paddleshim._formats import program_desc
from paddleshim._formats.model import (
    is_parameter,
    lower_all,
)
from paddleshim._formats.program_desc import OpDesc, VarDesc
from paddleshim._graph.ir import Value
from paddleshim._graph.operators.call import VALUE_LISTS, Call, holds_values
from paddleshim._graph.operators.lowering import Implied
from paddleshim._graph.operators.schema import NoSchemaError
from paddleshim._graph.operators.table import SCHEMAS
from paddleshim._graph.program import Program


class _Writer:
    def __init__(self, program: Program) -> None:
        self.block = program.global_block()
        self.variables: dict[str, VarDesc] = {}
        self.operators: list[OpDesc] = []
        self.names: dict[Value, str] = {}

    def name(self, value: Value) -> str:
        """State keeps its one name. Every other value gets its own."""
        if value not in self.names:
            variable, name = value.variable, value.name
            is_latest = self.block.vars.get(name) is variable and value is variable.value
            if not (variable.is_state or (is_latest and not variable.is_data)):
                name = name if variable.is_data and value.node is None else self.unused(name)
            self.names[value] = name
            flags = {"persistable": variable.is_state, "parameter": is_parameter(variable)}
            self.variables[name] = VarDesc(name, value.spec, stop_gradient=value.stopped, **flags)
        return self.names[value]

    def unused(self, name: str) -> str:
        while name in self.variables or name in self.block.vars:
            name += "_"
        return name

    def constant(self, number: int, like: Value) -> Value:
        """A size as a tensor, for a list in which the others are tensors."""
        spec = Spec((1,), like.spec.dtype)
        value = Implied(self.block, spec, f"{like.name}.constant").versions[0]
        given = {"shape": [1], "value": number, "dtype": spec.dtype}
        self.call(Call(SCHEMAS["full"], SCHEMAS["full"].defaults() | given, [value]))
        return value

    def call(self, call: Call) -> None:
        schema, attributes = call.schema, _typed_attributes(call)
        for name, attribute in schema.attributes.items():
            if not holds_values(argument := call.arguments[name]):
                continue
            if not (attribute.tensors if isinstance(argument, list) else attribute.tensor):
                raise NoSchemaError(f"{schema.legacy} cannot be saved with a tensor as {name}")
            if isinstance(argument, list):
                like = next(leaves(argument, Value))
                call.arguments[name] = [
                    item if isinstance(item, Value) else self.constant(item, like)
                    for item in argument
                ]
        inputs, outputs = (
            {slot: list(map(self.name, values)) for slot, values in slots.items()}
            for slots in (call.legacy_inputs(), call.legacy_outputs())
        )
        for slot in schema.outputs[len(call.results) :]:  # Paddle writes these as it runs
            name = self.unused(f"{next(iter(outputs.values()))[0]}.{slot.name}")
            self.variables[name] = VarDesc(name, Spec((), torch.float32), stop_gradient=True)
            outputs[slot.legacy] = [name]
        self.operators.append(OpDesc(str(schema.legacy), inputs, outputs, attributes))

    def boundary(self, kind: VarType, values: list[Value]) -> None:
        """The `feed` or `fetch` operators."""
        name = "feed" if kind is VarType.FEED_MINIBATCH else "fetch"
        self.variables[name] = VarDesc(name, None, int(kind), persistable=True)
        for column, value in enumerate(values):
            source, target = (name, self.name(value))[:: 1 if name == "feed" else -1]
            self.operators.append(
                OpDesc(name, {"X": [source]}, {"Out": [target]}, {"col": ("int", column)})
            )


def _typed_attributes(call: Call) -> dict[str, tuple[str, Any]]:
    attributes = {
        name: ("int" if kind == "dtype" else kind, value)
        for name, (kind, value) in call.legacy_attributes().items()
    }
    if call.schema.name == "full" and not holds_values(value := call.arguments["value"]):
        if isinstance(value, complex):
            raise NoSchemaError("a complex constant cannot be saved")
        # `value` has single precision only.
        attributes["str_value"] = "str", repr(value if isinstance(value, float) else int(value))
    if "values" in attributes:
        dtype = call.arguments["dtype"]
        if dtype not in VALUE_LISTS:
            raise NoSchemaError(f"a constant array of {dtype} cannot be saved")
        name, kind = VALUE_LISTS[dtype]
        attributes[name] = kind, attributes["values"][1]
        if dtype is not torch.float64:  # the one old list that Paddle 3 does not convert
            del attributes["values"]
    return attributes


def encode_program(program: Program) -> bytes:
    """The ProgramDesc of a program that `for_inference` made."""
    program.legacy = True
    writer, block = _Writer(program), program.global_block()
    lowerings = lower_all(program)
    writer.boundary(VarType.FEED_MINIBATCH, [block.vars[n].versions[0] for n in program.feed_names])
    for lowering in lowerings:
        writer.names.update({after: writer.name(before) for before, after in lowering.node.written})
        for call in lowering.calls:
            writer.call(call)
    writer.boundary(VarType.FETCH_LIST, [block.vars[name].value for name in program.fetch_names])
    return program_desc.encode(
        [program_desc.BlockDesc(list(writer.variables.values()), writer.operators)]
    )
