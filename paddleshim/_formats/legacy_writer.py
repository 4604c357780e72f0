"""Writing the `.pdmodel` programs of Paddle 2."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch

from paddleshim._core.arguments import leaves
from paddleshim._core.dtype import VarType
from paddleshim._core.spec import Spec
from paddleshim._formats import program_desc
from paddleshim._formats.model import is_parameter, lower_all, stored_variables
from paddleshim._formats.program_desc import BlockDesc, OpDesc, VarDesc
from paddleshim._ir.node import Node, Region, Value
from paddleshim._ir.program import Program
from paddleshim._ops.call import VALUE_LISTS, Call, holds_values
from paddleshim._ops.lowering import Implied, Lowering
from paddleshim._ops.schema import LEGACY_SCHEMAS, SCHEMAS
from paddleshim._unsupported import UnsupportedError


class _Writer:
    def __init__(self, program: Program) -> None:
        self.top, self.steps = program.global_block(), lower_all(program)
        self.blocks = [BlockDesc()]
        self.current = 0
        self.names: dict[Value, str] = {}
        self.taken: set[str] = set()
        self.has_lod = any(variable._lod_level for variable in program.list_vars())

    def declare(self, variable: VarDesc) -> str:
        if variable.name not in self.taken:
            self.taken.add(variable.name)
            self.blocks[self.current].variables.append(variable)
        return variable.name

    def add(self, *operator: Any) -> None:
        self.blocks[self.current].operators.append(OpDesc(*operator))

    def name(self, value: Value) -> str:
        """State keeps its one name. Every other value gets its own."""
        if value not in self.names:
            variable, name = value.variable, value.name
            is_latest = self.top.vars.get(name) is variable and value is variable.value
            if not (variable.is_state or (is_latest and not variable.is_data)):
                name = name if variable.is_data and value.node is None else self.unused(name)
            flags = {"persistable": variable.is_state, "parameter": is_parameter(variable)}
            declared = VarDesc(name, value.spec, stop_gradient=value.stopped, **flags)
            declared.lod_level = variable._lod_level or 0
            if value.node is not None and value.node.kernel.name == "lod_rank_table":
                declared.kind = int(VarType.LOD_RANK_TABLE)
            self.names[value] = self.declare(declared)
        return self.names[value]

    def unused(self, name: str) -> str:
        while name in self.taken or name in self.top.vars:
            name += "_"
        return name

    def temporary(self, spec: Spec) -> Value:
        return Implied(self.top, spec, f"temporary_{len(self.taken)}").versions[0]

    def emit(self, operator: str, spec: Spec, **arguments: Any) -> Value:
        result = self.temporary(spec)
        self.call(Call(SCHEMAS[operator], SCHEMAS[operator].defaults() | arguments, [result]))
        return result

    def constant(self, number: int, like: Value) -> Value:
        dtype = like.spec.dtype
        return self.emit("full", Spec((1,), dtype), shape=[1], value=number, dtype=dtype)

    def copy(self, source: Value, target: Value) -> None:
        if self.name(source) != self.name(target):
            self.add("assign", {"X": [self.name(source)]}, {"Out": [self.name(target)]}, {})

    def call(self, call: Call) -> None:
        call = _keeping_lod(call) if self.has_lod else call
        schema = call.schema
        if schema.name == "create_array":  # a variable starts as an empty one
            self.name(call.results[0])
            return
        attributes = _typed_attributes(call)
        for name in schema.attributes:
            if isinstance(argument := call.arguments[name], list) and holds_values(argument):
                like = next(leaves(argument, Value))
                call.arguments[name] = [
                    item if isinstance(item, Value) else self.constant(item, like)
                    for item in argument
                ]
        inputs, outputs = (
            {slot: list(map(self.name, values)) for slot, values in slots.items()}
            for slots in (call.legacy_inputs(), call.legacy_outputs())
        )
        for name, attribute in schema.attributes.items():  # those that have no slot name variables
            argument = call.arguments[name]
            many = isinstance(argument, list)
            if holds_values(argument) and not (attribute.tensors if many else attribute.tensor):
                names = inputs.pop(attribute.legacy)
                attributes[attribute.legacy] = ("vars", names) if many else ("var", names[0])
        if schema.name == "array_write":
            del inputs["Out"]
            self.copy(call.arguments["array"], call.results[0])
        for slot in schema.outputs:  # Paddle writes the others as it runs
            if not (outputs.get(slot.legacy) or slot.many):
                outputs[slot.legacy] = [self.name(self.temporary(Spec((), torch.float32)))]
        self.add(schema.legacy, inputs, outputs, attributes)

    def block(self, region: Region) -> None:
        for step in self.steps[region]:
            if isinstance(step, Lowering):
                self.names.update({new: self.name(old) for old, new in step.node.written})
                for call in step.calls:
                    self.call(call)
            elif step.kernel.name == "switch":
                self.switch(step)
            else:
                self.loop(step)

    @contextmanager
    def sub_block(self) -> Iterator[dict[str, tuple[str, Any]]]:
        outer = self.current, self.names
        self.blocks.append(BlockDesc(parent=self.current))
        self.current, self.names = len(self.blocks) - 1, dict(self.names)
        yield {"sub_block": ("block", self.current)}
        self.current, self.names = outer

    def scope(self) -> list[str]:
        name = self.unused(f"scope_{len(self.taken)}")
        return [self.declare(VarDesc(name, None, int(VarType.STEP_SCOPES)))]

    def all_named(self, values: Sequence[Value]) -> list[str]:
        return list(dict.fromkeys(map(self.name, values)))

    def switch(self, node: Node) -> None:
        index, captured, results = node["index"], self.all_named(node["captured"]), node.returns
        names = self.all_named(results)
        for number, branch in enumerate(node["branches"]):
            spec = Spec((1,), torch.bool)
            chosen = self.name(self.emit("equal", spec, x=index, y=self.constant(number, index)))
            with self.sub_block() as attributes:
                self.block(branch)
                for value, result in zip(branch.yields, results, strict=True):
                    self.copy(value, result)
            attributes["is_scalar_condition"] = "bool", True
            inputs, outputs = {"Cond": [chosen], "Input": captured}, {"Out": names}
            self.add("conditional_block", inputs, outputs | {"Scope": self.scope()}, attributes)

    def loop(self, node: Node) -> None:
        body, results = node["body"], node.returns
        for value, result in zip(node["carried"], results, strict=True):
            self.copy(value, result)
        names, captured = self.all_named(results), self.all_named(node["captured"])
        with self.sub_block() as attributes:
            self.names.update(zip(body.arguments, map(self.name, results), strict=True))
            self.block(body)
            spares = [self.temporary(value.spec) for value in body.yields]
            for sources, targets in ((body.yields, spares), (spares, results)):  # they may swap
                for source, target in zip(sources, targets, strict=True):
                    self.copy(source, target)
        inputs = {"Condition": names[:1], "X": list(dict.fromkeys(names + captured))}
        self.add("while", inputs, {"Out": names, "StepScopes": self.scope()}, attributes)

    def boundary(self, kind: VarType, values: list[Value]) -> None:
        """The `feed` or `fetch` operators."""
        name = "feed" if kind is VarType.FEED_MINIBATCH else "fetch"
        self.declare(VarDesc(name, None, int(kind), persistable=True))
        for column, value in enumerate(values):
            source, target = (name, self.name(value))[:: 1 if name == "feed" else -1]
            self.add(name, {"X": [source]}, {"Out": [target]}, {"col": ("int", column)})


def _keeping_lod(call: Call) -> Call:
    """A product of matrices as `mul`, because Paddle's `matmul_v2` drops the LoD."""
    if call.schema.name != "matmul":
        return call
    x, y, *transposes = (call.arguments[n] for n in ("x", "y", "transpose_x", "transpose_y"))
    if (
        any(transposes)
        or (x.spec.ndim, y.spec.ndim) != (2, 2)
        or not x.spec.dtype.is_floating_point
    ):
        return call
    schema = LEGACY_SCHEMAS["mul"]
    return Call(schema, schema.defaults() | {"x": x, "y": y}, call.results)


def _obstacle(call: Call) -> str | None:
    """Why ProgramDesc cannot hold a call."""
    schema = call.schema
    if schema.legacy is None and schema.name != "create_array":
        return "only a .json has this operator"
    for name, attribute in schema.attributes.items():
        value = call.arguments[name]
        if attribute.only == "pir" and attribute.type != "dtype" and value != attribute.default:
            return f"only a .json has {name}={value!r}"
        if isinstance(value, complex):
            return "its constant is complex"
    return None


def _typed_attributes(call: Call) -> dict[str, tuple[str, Any]]:
    if obstacle := _obstacle(call):
        raise UnsupportedError(f"{call.schema.name} cannot be saved in a .pdmodel: {obstacle}")
    attributes = {
        name: ("int" if kind == "dtype" else kind, value)
        for name, (kind, value) in call.legacy_attributes().items()
    }
    if "str_value" in attributes and not holds_values(value := call.arguments["value"]):
        # `value` has single precision only.
        attributes["str_value"] = "str", repr(value if isinstance(value, float) else int(value))
    if "values" in attributes:
        name, kind = VALUE_LISTS[dtype := call.arguments["dtype"]]
        attributes[name] = kind, attributes["values"][1]
        if dtype is not torch.float64:  # the one old list that Paddle 3 does not convert
            del attributes["values"]
    return attributes


def encode_program(program: Program) -> bytes:
    """The ProgramDesc of a program that `for_inference` made."""
    program.legacy = True
    writer, block = _Writer(program), program.global_block()
    writer.all_named([variable.versions[0] for variable in stored_variables(program)])
    writer.boundary(VarType.FEED_MINIBATCH, [block.vars[n].versions[0] for n in program.feed_names])
    writer.block(block)
    writer.boundary(VarType.FETCH_LIST, [block.vars[name].value for name in program.fetch_names])
    return program_desc.encode(writer.blocks)
