"""Inference programs: from a `Program` to a ProgramDesc, and back."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch

from paddleshim._core import unique_name
from paddleshim._core.arguments import leaves
from paddleshim._core.dtype import VarType, differentiable
from paddleshim._core.mode import mode
from paddleshim._core.parameter import ParameterBase
from paddleshim._core.spec import Spec
from paddleshim._formats import control_flow, program_desc
from paddleshim._formats.program_desc import OpDesc, VarDesc
from paddleshim._graph.ir import Node, Value
from paddleshim._graph.operators.builders import build_legacy, run
from paddleshim._graph.operators.call import VALUE_LISTS, Call, holds_values
from paddleshim._graph.operators.lowering import Implied, Lowering
from paddleshim._graph.operators.lowerings import lower
from paddleshim._graph.operators.schema import NoSchemaError
from paddleshim._graph.operators.table import LEGACY_SCHEMAS, SCHEMAS
from paddleshim._graph.program import Program
from paddleshim._graph.recorder import recording
from paddleshim._graph.variable import Variable

_CONTROL_FLOW = ("conditional_block", "select_input", "while")


def is_parameter(variable: Variable) -> bool:
    """Whether it is a parameter, of the program or of an eager layer."""
    return isinstance(variable, ParameterBase) or isinstance(variable.captured, ParameterBase)


def stored_variables(program: Program) -> list[Variable]:
    """The state of a program, in the order of its `.pdiparams`."""
    state = [variable for variable in program.global_block().vars.values() if variable.is_state]
    return sorted(state, key=lambda variable: variable.name)


def for_inference(
    program: Program, feeds: Sequence[Variable], fetches: Sequence[Variable]
) -> Program:
    """A copy for evaluation with only what computes `fetches` from `feeds`."""
    pruned = program.clone(for_test=True)
    block = pruned.global_block()
    for variable in (*feeds, *fetches):
        if variable.name not in block.vars:
            raise ValueError(f"{variable.name} is not in the forward part of the program")
    fed = {block.vars[variable.name] for variable in feeds}
    for variable in fed:
        if not variable.is_data:  # the program is cut here
            variable.value.node, variable.versions = None, [variable.value]
    needed = {block.vars[variable.name].value for variable in fetches}
    kept: list[Node] = []
    for node in reversed(block.nodes):
        if any(result in needed and result.node is node for result in node.results):
            kept.append(node)
            needed.update(node.operands, node.results)
    block.nodes = kept[::-1]
    for variable in list(block.vars.values()):
        first = variable.versions[0]
        if first in needed and first.node is None and not (variable.is_state or variable in fed):
            raise ValueError(f"fetch_vars need {variable.name}, which is not among feed_vars")
        variable.versions = [v for v in variable.versions if v in needed or v is first]
        variable.value = variable.versions[-1]
        if needed.isdisjoint(variable.versions) and variable not in fed:
            block.forget(variable)
    pruned.feed_names, pruned.fetch_names = ([v.name for v in given] for given in (feeds, fetches))
    pruned.touch()
    return pruned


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


def lower_all(program: Program) -> list[Lowering]:
    """Every node as Paddle's operators, or an error that names each one that has none."""
    block = program.global_block()
    lowerings = [lower(block, node) for node in block.nodes]
    refused = {found.node.kernel.name: found for found in lowerings if found.obstacle is not None}
    if refused:
        reasons = [f"{name}: {low.obstacle}\n{low.node.origin}" for name, low in refused.items()]
        raise NoSchemaError("these operators cannot be saved as Paddle's:\n" + "\n".join(reasons))
    for call in (call for lowering in lowerings for call in lowering.calls):
        follows = not all(v.stopped for v in leaves(list(call.arguments.values()), Value))
        for value in leaves(call.results, Value):
            if isinstance(value.variable, Implied):
                value.follows_gradient = follows and differentiable(value.spec.dtype)
    return lowerings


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
    return program_desc.encode(list(writer.variables.values()), writer.operators)


@contextmanager
def new_program(legacy: bool) -> Iterator[Program]:
    """Record a program that is being read, leaving the user's names and settings alone."""
    program = Program()
    program.legacy = legacy
    names, block = unique_name.guard("loaded_"), program.global_block()
    with names, recording(block), mode.using(autocast=None), torch.enable_grad():
        yield program


def refuse_unknown(operators: set[str]) -> None:
    """Name every operator that stops a file from loading."""
    if operators:
        raise NoSchemaError(
            f"the model uses operators that cannot be loaded: {', '.join(sorted(operators))}"
        )


def keep_stopped(result: Any, stopped: bool) -> None:
    """Stop the gradient where a file does, as after `detach`, if there is one to stop."""
    if stopped and isinstance(result, Variable) and not result.stop_gradient:
        result.stop_gradient = True


def _declare(program: Program, declared: VarDesc) -> Variable:
    if declared.spec is None or declared.lod_level:
        raise NotImplementedError(f"{declared.name} is not a dense tensor without LoD")
    variable = program.global_block().add_input(
        declared.name, declared.spec, declared.persistable, declared.parameter
    )
    variable.stop_gradient, variable.is_data = declared.stop_gradient, not declared.persistable
    return variable


def _by_column(operators: list[OpDesc], kind: str) -> list[OpDesc]:
    found = [op for op in operators if op.type == kind]
    return sorted(found, key=lambda op: op.attributes["col"][1])


class _Reader:
    """Variables are assigned by name, more than once, and a sub-block assigns to outer ones."""

    def __init__(
        self, program: Program, variables: list[VarDesc], blocks: list[list[OpDesc]]
    ) -> None:
        self.program, self.blocks = program, blocks
        self.declared = {variable.name: variable for variable in reversed(variables)}
        self.state = {v.name: None for v in variables if v.persistable and v.spec is not None}
        names = [*program.feed_names, *self.state]
        self.current = {name: _declare(program, self.declared[name]) for name in names}

    def read(self, name: str) -> Variable:
        if name not in self.current:  # a program with no `feed` operators
            self.current[name] = _declare(self.program, self.declared[name])
        return self.current[name]

    def write(self, name: str, result: Variable) -> None:
        declared, top = self.declared[name], self.program.global_block()
        if result.ndim == 0 and declared.spec and declared.spec.shape == (1,):  # before 2.5
            result = run("reshape", result, [1])
        if name in self.state:
            self.current[name]._overwrite(result)
            return
        keep_stopped(result, declared.stop_gradient)
        if result.block is top and not (name in top.vars and top.vars[name].is_data):
            result.name = name
        self.current[name] = result

    def record(self, operators: list[OpDesc]) -> None:
        for op in operators:
            if op.type in _CONTROL_FLOW:
                written = getattr(self, f"_{op.type}")(op)
            elif op.type in ("feed", "fetch"):
                continue
            else:
                inputs = {slot: list(map(self.read, names)) for slot, names in op.inputs.items()}
                attributes = {name: value for name, (_, value) in op.attributes.items()}
                written = build_legacy(op.type, inputs, op.outputs, attributes)
            for name, result in written:
                self.write(name, result)

    def _assigned(self, op: OpDesc) -> list[str]:
        return [name for name in op.outputs["Out"] if name not in self.state]

    def _sub_block(self, op: OpDesc, names: list[str], entry: Sequence[Variable] = ()) -> list[Any]:
        """The values of `names` after the block, before which they are `entry`."""
        outer, self.current = self.current, self.current | dict(zip(names, entry, strict=False))
        self.record(self.blocks[op.attributes["sub_block"][1]])
        results, self.current = list(map(self.read, names)), outer
        return results

    def _conditional_block(self, op: OpDesc) -> Any:
        if not op.attributes["is_scalar_condition"][1]:
            raise NoSchemaError("conditional_block is supported with a scalar condition only")
        names, results = self._assigned(op), []

        def taken() -> list[Any]:
            results.extend(self._sub_block(op, names))
            return results

        def skipped() -> list[Any]:
            """What only the branch assigns is never read otherwise, so it may be anything."""
            return [
                self.current[name]
                if name in self.current
                else run("full", [max(size, 0) for size in like._spec.shape], 0, like._spec.dtype)
                for name, like in zip(names, results, strict=True)
            ]

        condition = self.read(op.inputs["Cond"][0])
        return zip(names, control_flow.choose(condition, [skipped, taken]), strict=True)

    def _select_input(self, op: OpDesc) -> Any:
        branches: list[Any] = [partial(list, [self.read(name)]) for name in op.inputs["X"]]
        mask = self.read(op.inputs["Mask"][0])
        return zip(op.outputs["Out"], control_flow.choose(mask, branches), strict=True)

    def _while(self, op: OpDesc) -> Any:
        names = list(dict.fromkeys([*op.inputs["Condition"], *self._assigned(op)]))
        first = list(map(self.read, names))
        return zip(
            names, control_flow.repeat(first, partial(self._sub_block, op, names)), strict=True
        )


def decode_program(data: bytes) -> Program:
    """The program in a ProgramDesc, with its `feed_names` and `fetch_names`."""
    variables, blocks = program_desc.decode(data)
    known = {"feed", "fetch", *_CONTROL_FLOW, *LEGACY_SCHEMAS}
    refuse_unknown({op.type for block in blocks for op in block} - known)
    with new_program(legacy=True) as program:
        program.feed_names = [op.outputs["Out"][0] for op in _by_column(blocks[0], "feed")]
        reader = _Reader(program, variables, blocks)
        reader.record(blocks[0])
        fetches = _by_column(blocks[0], "fetch")
        program.fetch_names = [reader.read(op.inputs["X"][0]).name for op in fetches]
    return program
