"""Writing the `.json` programs of Paddle 3."""

from __future__ import annotations

import itertools
import json
import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch

from paddleshim._core.arguments import leaves, map_tree
from paddleshim._core.dtype import dtype_name
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._formats.model import is_parameter, lower_all, stored_variables
from paddleshim._formats.pir_json import ARRAY, DTYPES, SPECIAL_FLOATS, TENSOR, VECTOR
from paddleshim._ir.node import Node, Region, Value
from paddleshim._ir.program import Program
from paddleshim._ir.variable import Variable
from paddleshim._ops.call import Call, holds_values, plain
from paddleshim._ops.custom import CUSTOM, is_custom, is_in_place
from paddleshim._ops.lowering import Lowering
from paddleshim._ops.schema import SCHEMAS, Schema, Slot
from paddleshim._unsupported import UnsupportedError

_HEADER = {"magic": "pir", "trainable": True, "version": 4}
_ELEMENTS = {name: code for code, name in DTYPES.items()}
#: Paddle writes the first spelling of NaN, but reads only the last.
_SPELLINGS = {python: spelling for spelling, python in SPECIAL_FLOATS.items()}

#: The kind of attribute for each of ProgramDesc's types, or of its elements if it is a list.
_KINDS = {"int": "i32", "long": "i64", "float": "f32", "scalar": "f64"}
#: The operators that are written in their in-place form.
_IN_PLACE = {"batch_norm", "array_write"}
_ANYWHERE, _HOST = 0, 1


class _Result(NamedTuple):
    """A value in the file. A list of specs is a vector of tensors."""

    number: int
    spec: Any
    stopped: bool = True


_ABSENT = _Result(0, None)


def _type(spec: Spec | list[Spec]) -> dict[str, Any]:
    if isinstance(spec, list):
        return {"#": VECTOR, "D": list(map(_type, spec))}
    element = {"#": f"0.t_{_ELEMENTS[dtype_name(spec.dtype)]}"}
    described = [element, list(spec.shape), "NCHW"]
    return {"#": ARRAY, "D": described} if spec.array else {"#": TENSOR, "D": [*described, [], 0]}


def _attribute(kind: str, value: Any) -> dict[str, Any]:
    if kind in ("intarray", "place"):
        return {"#": f"1.a_{kind}", "D": [value, 0, ""] if kind == "place" else list(value)}
    if kind == "dtype":
        return {"#": "1.a_dtype", "D": dtype_name(value)}
    if isinstance(value, list):
        return {"#": "0.a_array", "D": [_attribute(kind, item) for item in value]}
    if isinstance(value, complex):
        raise UnsupportedError("a complex constant cannot be saved")
    value = {"f": float, "i": int, "b": bool, "s": str}[kind[0]](value)
    if isinstance(value, float) and not math.isfinite(value):
        return {"#": f"0.a_{kind}", "VD": _SPELLINGS[repr(value)]}
    return {"#": f"0.a_{kind}", "D": value}


def _named(attributes: Mapping[str, tuple[str, Any]]) -> list[dict[str, Any]]:
    return [{"AT": _attribute(*typed), "N": name} for name, typed in attributes.items()]


def _kind(schema: Schema, name: str, dtype: torch.dtype) -> str:
    kind = schema.attributes[name].type.removesuffix("s")
    if kind == "scalar" and dtype is torch.int64:
        return "i64"
    return schema.attributes[name].pir or _KINDS.get(kind, kind)


def _unused_output(slot: Slot, out: Spec, operands: Sequence[_Result]) -> Any:
    """The type of an output that nothing here reads. Paddle sizes those as it runs."""
    if slot.many:
        return operands[0].spec
    if slot.name == "mask":
        return Spec(out.shape, torch.uint8)
    if slot.name in ("mean_out", "variance_out"):
        return operands[1].spec
    if slot.name in ("indices", "index", "inverse", "counts", "arg_max", "medians"):
        return Spec((UNKNOWN,), torch.int64)
    return Spec((UNKNOWN,), torch.uint8 if slot.name == "reserve_space" else out.dtype)


class _Writer:
    def __init__(self, program: Program) -> None:
        self.steps = lower_all(program)
        self.ops: list[dict[str, Any]] = []
        self.results: dict[Value, _Result] = {}
        self.numbers, self.regions = itertools.count(1), itertools.count(1)

    def op(
        self,
        name: str,
        operands: Sequence[_Result],
        attributes: Mapping[str, tuple[str, Any]],
        specs: Sequence[Any],
        stopped: Sequence[bool] = (),
    ) -> list[_Result]:
        """Add an operator. The results beyond `stopped` want a gradient if an operand does."""
        flags = itertools.chain(stopped, itertools.repeat(all(o.stopped for o in operands)))
        results = [_Result(next(self.numbers), spec, next(flags)) for spec in specs]
        self.ops.append(
            {
                "#": name,
                "A": _named(attributes),
                "I": [{"%": operand.number} for operand in operands],
                "O": [{"%": result.number, "TT": _type(result.spec)} for result in results],
                "OA": _named({"stop_gradient": ("bool", [result.stopped for result in results])}),
            }
        )
        return results

    def state(self, variable: Variable) -> None:
        value, parameter = variable.versions[0], is_parameter(variable)
        result = self.results[value] = _Result(next(self.numbers), value.spec, value.stopped)
        self.ops.append(
            {
                "#": "p",
                "A": [0, int(parameter), 1, variable.name],
                "DA": [],
                "O": {"%": result.number, "TT": _type(value.spec)},
                "OA": [1, int(value.stopped), int(not value.stopped)],
                "QA": [],
            }
        )

    def feed(self, value: Value) -> None:
        attributes = {
            "name": ("str", value.name),
            "shape": ("intarray", value.spec.shape),
            "dtype": ("dtype", value.spec.dtype),
            "place": ("place", _ANYWHERE),
        }
        (self.results[value],) = self.op("1.data", [], attributes, [value.spec], [value.stopped])

    def fetch(self, column: int, value: Value) -> None:
        """Paddle renames what it fetches, so each fetch needs a value of its own."""
        operands = [self.results[value]]
        if value.spec.dtype is torch.bool or value.spec.array:
            copy = [self.copy(operands[0])]
        else:
            operands.append(self.constant(1.0, torch.float32))
            attributes = {"bias": ("f32", 0.0), "bias_after_scale": ("bool", True)}
            copy = self.op("1.scale", operands, attributes, [value.spec])
        place = {"name": ("str", f"fetch_name_{column}"), "col": ("i32", column)}
        self.op("1.fetch", copy, place, [value.spec])
        self.ops[-1]["OA"] += _named({"persistable": ("bool", [True])})

    def store(self, state: Sequence[Variable]) -> None:
        """Write back the state that changed, from copies: one may be a view of another."""
        ends = [(self.results[v.versions[0]], self.results[v.value]) for v in state]
        changes = [(first, self.copy(last)) for first, last in ends if last is not first]
        for first, last in changes:
            self.op("1.assign_out_", [last, first], {}, [first.spec])

    def constant(self, number: Any, dtype: torch.dtype) -> _Result:
        """A number or a list of integers, as the operand that Paddle wants in its place."""
        if isinstance(number, list):
            name, given, size = "full_int_array", {"value": number}, len(number)
        elif isinstance(number, int) and float(number) != number:
            name, given, size = "assign_value", {"shape": [1], "values": [number]}, 1
        else:
            name, given, size = "full", {"shape": [1], "value": number}, 1
        attributes = self.attributes(SCHEMAS[name], given, dtype) | {"place": ("place", _HOST)}
        return self.op(f"1.{name}", [], attributes, [Spec((size,), dtype)])[0]

    def operand(self, argument: Any, floats: torch.dtype) -> _Result:
        if argument is None or isinstance(argument, Value):
            return _ABSENT if argument is None else self.results[argument]
        if not holds_values(argument):
            return self.constant(argument, floats if isinstance(argument, float) else torch.int64)
        parts = [self.operand(item, floats) for item in argument]
        return self.op("0.combine", parts, {}, [[part.spec for part in parts]])[0]

    def attributes(
        self, schema: Schema, arguments: Mapping[str, Any], dtype: torch.dtype
    ) -> dict[str, tuple[str, Any]]:
        """Those that are not operands. A dtype that is left out is `dtype`, the result's."""
        typed: dict[str, Any] = {}
        for name, attribute in schema.attributes.items():
            if attribute.only == "legacy" or attribute.operand:
                continue
            if holds_values(value := plain(arguments.get(name))):
                raise UnsupportedError(f"{schema.name} cannot be saved with a tensor as {name}")
            unset = _ANYWHERE if attribute.type == "place" else dtype
            typed[name] = _kind(schema, name, dtype), unset if value is None else value
        return typed

    def call(self, call: Call) -> None:
        schema, arguments = _pir_form(call), call.arguments
        first = next(leaves(call.results, Value)).spec
        floats = torch.float32 if first.dtype is torch.float32 else torch.float64
        names = [slot.name for slot in schema.inputs]
        names += [name for name, attribute in schema.attributes.items() if attribute.operand]
        operands = [self.operand(arguments[name], floats) for name in names]
        slots = [slot for slot in schema.outputs if slot.name != "xshape"]
        wanted = list(itertools.zip_longest(slots, call.results[: len(slots)]))
        specs = [
            _unused_output(slot, first, operands) if own is None else map_tree(_spec, own, Value)
            for slot, own in wanted
        ]
        stopped = [all(v.stopped for v in leaves(result, Value)) for result in call.results]
        if schema.name in ("array_write", "array_pop"):
            operands[0] = self.copy(operands[0])
        name = f"3.{schema.name.removeprefix(CUSTOM)}" if is_custom(schema) else f"1.{schema.name}"
        name += "_" * (schema.name in _IN_PLACE or is_in_place(schema))
        attributes = self.attributes(schema, arguments, first.dtype)
        results = self.op(name, operands, attributes, specs, stopped)
        for own, result in zip(call.results, results, strict=False):
            if isinstance(own, list):
                parts = self.op("0.split", [result], {}, result.spec, [v.stopped for v in own])
                self.results.update(zip(own, parts, strict=True))
            elif own is not None:
                self.results[own] = result

    def copy(self, result: _Result, spec: Spec | None = None) -> _Result:
        name = "1.assign_array" if result.spec.array else "1.assign"
        return self.op(name, [result], {}, [spec or result.spec])[0]

    def block(self, block: Region) -> list[_Result]:
        """Add a block's operators, and return what it yields."""
        for step in self.steps[block]:
            if isinstance(step, Lowering):
                for call in step.calls:
                    self.call(call)
                for before, after in step.node.written:  # Paddle writes those in place
                    self.results[after] = self.results[before]
            else:
                made = self.switch(step, 0) if step.kernel.name == "switch" else self.loop(step)
                self.results.update(zip(step.returns, made, strict=True))
        return [self.results[value] for value in block.yields]

    def region(
        self, fill: Callable[[], list[_Result]], specs: list[Spec], given: Sequence[_Result] = ()
    ) -> dict[str, Any]:
        """A region that yields copies of what `fill` gives, since Paddle frees and moves those."""
        outer, number = (self.ops, self.results), next(self.regions)
        self.ops, self.results = [], dict(self.results)
        self.op("2.yield", list(map(self.copy, fill(), specs)), {}, [])
        ops, (self.ops, self.results) = self.ops, outer
        return _region(number, ops, given)

    def switch(self, node: Node, number: int) -> list[_Result]:
        """The branch of this number if it is chosen, and otherwise the later ones."""
        branch, *later = node["branches"][number:]
        if not later:
            return self.block(branch)
        index, specs = self.results[node["index"]], list(map(_spec, node.returns))
        operands = [index, self.constant(number, index.spec.dtype)]
        chosen = self.op("1.equal", operands, {}, [Spec((1,), torch.bool)])
        fills = (partial(self.block, branch), partial(self.switch, node, number + 1))
        regions = [self.region(fill, specs) for fill in fills]
        results = self.op("1.if", chosen, {}, specs, [value.stopped for value in node.returns])
        self.ops[-1]["regions"] = regions
        return results

    def loop(self, node: Node) -> list[_Result]:
        """The condition is carried too, since the body or what follows may read it."""
        body, specs = node["body"], list(map(_spec, node.returns))
        stopped = [value.stopped for value in node.returns]
        first = list(map(self.copy, map(self.results.__getitem__, node["carried"]), specs))
        given = [_Result(-next(self.numbers), *pair) for pair in zip(specs, stopped, strict=True)]

        def fill() -> list[_Result]:
            self.results.update(zip(body.arguments, given, strict=True))
            yields = self.block(body)
            return [yields[0], *yields]

        region = self.region(fill, [specs[0], *specs], given)
        results = self.op("1.while", [self.copy(first[0]), *first], {}, specs, stopped)
        self.ops[-1]["regions"] = [region]
        return results


def _spec(value: Value) -> Spec:
    return value.spec


def _region(number: int, ops: list[Any], given: Sequence[_Result] = ()) -> dict[str, Any]:
    arguments = [{"#": result.number, "TT": _type(result.spec)} for result in given]
    block = {"#": f"block_{number}", "args": arguments, "ops": ops}
    return {"#": f"region_{number}", "blocks": [block]}


def _pir_form(call: Call) -> Schema:
    """PIR has two operators for some that ProgramDesc has one for."""
    if call.schema.name == "split" and call.arguments["num"]:
        return SCHEMAS["split_with_num"]
    if call.schema.name == "full":
        value = call.arguments["value"]
        inexact = isinstance(value, int) and float(value) != value
        if inexact or holds_values([value, call.arguments["shape"]]):
            return SCHEMAS["full_with_tensor"]
    return call.schema


def encode_program(program: Program) -> bytes:
    """The `.json` of a program that `for_inference` made."""
    program.legacy = False
    writer, block = _Writer(program), program.global_block()
    for variable in stored_variables(program):
        writer.state(variable)
    for name in program.feed_names:
        writer.feed(block.vars[name].versions[0])
    writer.block(block)
    for column, name in enumerate(program.fetch_names):
        writer.fetch(column, block.vars[name].value)
    writer.store(stored_variables(program))
    document = {"base_code": _HEADER, "program": {"regions": [_region(0, writer.ops)]}}
    return json.dumps(document, separators=(",", ":")).encode()
