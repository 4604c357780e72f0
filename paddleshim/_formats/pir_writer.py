"""Writing the `.json` programs of Paddle 3."""

from __future__ import annotations

import itertools
import json
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch

from paddleshim._core.arguments import leaves
from paddleshim._core.dtype import dtype_name
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._formats.model import is_parameter, lower_all, stored_variables
from paddleshim._formats.pir_json import DTYPES, SPECIAL_FLOATS
from paddleshim._graph.ir import Value
from paddleshim._graph.operators.call import Call, holds_values, plain
from paddleshim._graph.operators.schema import NoSchemaError, Schema
from paddleshim._graph.operators.table import SCHEMAS
from paddleshim._graph.program import Program
from paddleshim._graph.variable import Variable

_HEADER = {"magic": "pir", "trainable": True, "version": 4}
_ELEMENTS = {name: code for code, name in DTYPES.items()}
_SPELLINGS = {python: spelling for spelling, python in SPECIAL_FLOATS.items()}

#: The kind of attribute for each of ProgramDesc's types, or of its elements if it is a list.
_KINDS = {"int": "i32", "long": "i64", "float": "f32", "scalar": "f64"}
#: The attributes whose kind is another. Paddle refuses a file that has the wrong width.
_OTHER_KINDS = {
    "intarray": "full.shape",
    "i64": "full_int_array.value pool2d.strides pool2d.paddings slice.axes slice.infer_flags "
    "slice.decrease_axis all.axis any.axis roll.axis",
    "f64": "full.value full_batch_size_like.value group_norm.epsilon leaky_relu.negative_slope "
    "softplus.beta softplus.threshold pad3d.pad_value nearest_interp.scale bilinear_interp.scale "
    "bicubic_interp.scale",
}
_KIND_OF = {name: kind for kind, names in _OTHER_KINDS.items() for name in names.split()}
#: The operators that say where their result is made.
_PLACED = {"full", "full_like", "full_batch_size_like", "assign_value", "arange"}
_PLACED |= {"uniform", "gaussian", "truncated_gaussian_random"}
_ANYWHERE, _HOST = 0, 1


class _Result(NamedTuple):
    """A value in the file. A list of specs is a vector of tensors."""

    number: int
    spec: Any
    stopped: bool = True


_ABSENT = _Result(0, None)


def _type(spec: Spec | list[Spec]) -> dict[str, Any]:
    if isinstance(spec, list):
        return {"#": "0.t_vec", "D": list(map(_type, spec))}
    element = {"#": f"0.t_{_ELEMENTS[dtype_name(spec.dtype)]}"}
    return {"#": "0.t_dtensor", "D": [element, list(spec.shape), "NCHW", [], 0]}


def _attribute(kind: str, value: Any) -> dict[str, Any]:
    if kind in ("intarray", "place"):
        return {"#": f"1.a_{kind}", "D": [value, 0, ""] if kind == "place" else list(value)}
    if kind == "dtype":
        return {"#": "1.a_dtype", "D": dtype_name(value)}
    if isinstance(value, list):
        return {"#": "0.a_array", "D": [_attribute(kind, item) for item in value]}
    if isinstance(value, complex):
        raise NoSchemaError("a complex constant cannot be saved")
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
    return _KIND_OF.get(f"{schema.name}.{name}") or _KINDS.get(kind, kind)


def _gradients_output(slot: str, out: Spec, operands: Sequence[_Result]) -> Spec:
    """The type of an output that only Paddle's gradients need. It sizes those as it runs."""
    if slot == "mask":
        return Spec(out.shape, torch.uint8)
    if slot in ("mean_out", "variance_out"):
        return operands[1].spec
    return Spec((UNKNOWN,), torch.uint8 if slot == "reserve_space" else out.dtype)


class _Writer:
    def __init__(self) -> None:
        self.ops: list[dict[str, Any]] = []
        self.results: dict[Value, _Result] = {}
        self.numbers = itertools.count(1)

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
        if value.spec.dtype is torch.bool:
            copy = self.op("1.assign", operands, {}, [value.spec])
        else:
            operands.append(self.constant(1.0, torch.float32))
            attributes = {"bias": ("f32", 0.0), "bias_after_scale": ("bool", True)}
            copy = self.op("1.scale", operands, attributes, [value.spec])
        place = {"name": ("str", f"fetch_name_{column}"), "col": ("i32", column)}
        self.op("1.fetch", copy, place, [value.spec])
        self.ops[-1]["OA"] += _named({"persistable": ("bool", [True])})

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
        typed: dict[str, Any] = {"place": ("place", _ANYWHERE)} if schema.name in _PLACED else {}
        for name, attribute in schema.attributes.items():
            if attribute.only == "legacy" or attribute.operand:
                continue
            if holds_values(value := plain(arguments.get(name))):
                raise NoSchemaError(f"{schema.name} cannot be saved with a tensor as {name}")
            typed[name] = _kind(schema, name, dtype), dtype if value is None else value
        return typed

    def call(self, call: Call) -> None:
        schema, arguments = _pir_form(call), call.arguments
        first = next(leaves(call.results, Value)).spec
        floats = torch.float32 if first.dtype is torch.float32 else torch.float64
        names = [slot.name for slot in schema.inputs]
        names += [name for name, attribute in schema.attributes.items() if attribute.operand]
        operands = [self.operand(arguments[name], floats) for name in names]
        specs = [
            [value.spec for value in result] if isinstance(result, list) else result.spec
            for result in call.results
        ]
        stopped = [all(v.stopped for v in leaves(result, Value)) for result in call.results]
        spare = [slot.name for slot in schema.outputs[len(specs) :] if slot.name != "xshape"]
        specs += [_gradients_output(slot, first, operands) for slot in spare]
        name = "1.batch_norm_" if schema.name == "batch_norm" else f"1.{schema.name}"
        attributes = self.attributes(schema, arguments, first.dtype)
        results = self.op(name, operands, attributes, specs, stopped)
        for own, result in zip(call.results, results, strict=False):
            if isinstance(own, list):
                parts = self.op("0.split", [result], {}, result.spec, [v.stopped for v in own])
                self.results.update(zip(own, parts, strict=True))
            else:
                self.results[own] = result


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
    writer, block = _Writer(), program.global_block()
    lowerings = lower_all(program)
    for variable in stored_variables(program):
        if any(value.node is not None and not value.node.written for value in variable.versions):
            raise NoSchemaError(f"a model that changes its state, {variable.name}, cannot be saved")
        writer.state(variable)
    for name in program.feed_names:
        writer.feed(block.vars[name].versions[0])
    for lowering in lowerings:
        for call in lowering.calls:
            writer.call(call)
        for before, after in lowering.node.written:  # Paddle writes those in place
            writer.results[after] = writer.results[before]
    for column, name in enumerate(program.fetch_names):
        writer.fetch(column, block.vars[name].value)
    top = {"#": "region_0", "blocks": [{"#": "block_0", "args": [], "ops": writer.ops}]}
    document = {"base_code": _HEADER, "program": {"regions": [top]}}
    return json.dumps(document, separators=(",", ":")).encode()
