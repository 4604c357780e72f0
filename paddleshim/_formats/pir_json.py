"""Reading the `.json` programs of Paddle 3."""

from __future__ import annotations

import json
import math
from collections import ChainMap
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import torch

from paddleshim._core.arguments import leaves
from paddleshim._core.dtype import as_torch, differentiable
from paddleshim._core.spec import Spec
from paddleshim._core.tensor import TensorBase
from paddleshim._formats import control_flow
from paddleshim._formats.damage import check_depth
from paddleshim._formats.model import keep_stopped, new_program, refine
from paddleshim._formats.survey import Survey, at_operator
from paddleshim._ir.program import Program
from paddleshim._ir.variable import Variable
from paddleshim._ops.builders import build, build_outputs, few, k
from paddleshim._ops.call import attribute_value
from paddleshim._ops.custom import CUSTOM
from paddleshim._ops.schema import SCHEMAS, Schema
from paddleshim._unsupported import require

Op = dict[str, Any]

DTYPES = {
    "f16": "float16",
    "bf16": "bfloat16",
    "f32": "float32",
    "f64": "float64",
    "c64": "complex64",
    "c128": "complex128",
    "bool": "bool",
    "ui8": "uint8",
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
}
SPECIAL_FLOATS = {"INF": "inf", "-INF": "-inf", "NaN": "nan", "NAN": "nan"}
TENSOR, ARRAY, VECTOR = "0.t_dtensor", "1.t_dense_tensor_array", "0.t_vec"
_CUSTOM_DIALECT = "3"

#: An operator whose name ends in `_` overwrites its first operand. These overwrite another, or
#: with None only statistics and the like.
_TARGETS = {
    "1.array_pop": 0,
    **dict.fromkeys(["1.assign_out_", "1.where_"], 1),
    **dict.fromkeys(["1.batch_norm_", "1.sync_batch_norm_", "1.rnn_", "1.share_data_"]),
    **dict.fromkeys(["1.quantize_linear_", "1.dequantize_linear_"]),
}


def _attribute(encoded: Op) -> Any:
    if "VD" in encoded:
        return float(SPECIAL_FLOATS[encoded["VD"]])
    kind, data = encoded["#"].partition(".")[2], encoded.get("D", "")
    if kind == "a_array":
        return [_attribute(item) for item in data]
    if kind == "a_dtype":
        return None if data.lower().startswith("undefined") else as_torch(data)
    if kind in ("a_c64", "a_c128"):
        return complex(*data)
    return data[1] if kind == "a_scalar" else data


def _attributes(op: Op, key: str = "A") -> dict[str, Any]:
    return {item["N"]: _attribute(item["AT"]) for item in op.get(key, ())}


def _spec(value: Op) -> Spec | None:
    """The type of a tensor or of an array of them."""
    kind = value["TT"]
    if kind["#"] not in (TENSOR, ARRAY) or (code := kind["D"][0]["#"][4:]) not in DTYPES:
        return None
    return Spec(tuple(map(int, kind["D"][1])), as_torch(DTYPES[code]), array=kind["#"] == ARRAY)


def _input_spec(value: Op) -> Spec:
    spec = _spec(value)
    if spec is None or spec.array:
        raise NotImplementedError(f"an input of the type {value['TT']} is not supported")
    return spec


def _schema(op: Op) -> Schema | None:
    dialect, _, name = op["#"].partition(".")
    if dialect == _CUSTOM_DIALECT:
        return SCHEMAS.get(CUSTOM + name) or SCHEMAS.get(CUSTOM + name.removesuffix("_"))
    return SCHEMAS.get(name.removesuffix("_")) if dialect == "1" else None


def _target(op: Op) -> int | None:
    """The operand that an operator overwrites. A user's operator does its own writing."""
    is_in_place = op["#"].endswith("_") and op["#"].partition(".")[0] != _CUSTOM_DIALECT
    return _TARGETS.get(op["#"], 0 if is_in_place else None)


def _outputs(op: Op) -> list[Op]:
    return [op["O"]] if op["#"] == "p" else op["O"]


def _blocks(op: Op) -> list[Op]:
    return [block for region in op.get("regions", ()) for block in region["blocks"]]


def _walk(owner: Op, depth: int = 0) -> Iterator[Op]:
    for block in _blocks(owner):
        check_depth(depth)
        for op in block["ops"]:
            yield op
            yield from _walk(op, depth + 1)


class _Deferred(NamedTuple):
    """A constant, or a list of sizes. PIR passes attributes so, and they need not be tensors."""

    schema: Schema
    arguments: dict[str, Any]

    def numbers(self) -> Any:
        given = self.arguments
        if self.schema.name == "stack":
            return list(map(_number, given["x"]))
        value = given["value"]
        if self.schema.name == "full_int_array":
            return value
        value = value if differentiable(given["dtype"]) else int(value)
        return value if (count := math.prod(given["shape"])) == 1 else [value] * few(count)


def _tensor(item: Any) -> Any:
    if isinstance(item, _Deferred):
        return build(item.schema, {name: _tensor(a) for name, a in item.arguments.items()})
    return list(map(_tensor, item)) if isinstance(item, list) else item


def _number(item: Any) -> Any:
    if isinstance(item, list):
        return list(leaves(list(map(_number, item)), (int, float, TensorBase)))
    return item.numbers() if isinstance(item, _Deferred) else item


def _integer(item: Any) -> Any:
    if isinstance(item, TensorBase):
        return k.cast(item, torch.int64) if differentiable(item._spec.dtype) else item
    return list(map(_integer, item)) if isinstance(item, list) else int(item)


def _operand_as_attribute(schema: Schema, name: str, operand: Any) -> Any:
    attribute, value = schema.attributes[name], _number(operand)
    if isinstance(value, list) and not attribute.type.endswith("s"):
        (value,) = value
    is_integral = attribute.type.startswith(("int", "long"))
    return attribute_value(attribute, _integer(value) if is_integral else value)


def _is_size(item: Any) -> bool:
    if isinstance(item, _Deferred):
        return item.schema.name == "full" and item.arguments["shape"] == []
    return item.ndim == 0 and not differentiable(item._spec.dtype)


class _Reader:
    def __init__(self, program: Program, module: Op) -> None:
        self.program = program
        self.values: ChainMap[int, Any] = ChainMap({0: None})
        self.fetches: list[tuple[int, str]] = []
        #: The values that some operator overwrites, under any of their numbers.
        self.overwritten = {
            value["%"]
            for op in _walk(module)
            if (at := _target(op)) is not None
            for value in (op["I"][at], op["O"][0])
        }
        self.changing: set[int] = set()
        self.used = {value["%"] for op in _walk(module) for value in op.get("I", ())}

    def block(self, block: Op, arguments: list[Any] | None = None) -> list[Any]:
        """Record a block, and return what it yields."""
        numbers = [item["#"] for item in block["args"]]
        outer = self.values
        self.values = outer.new_child(dict(zip(numbers, arguments or (), strict=True)))
        self.changing.update(id(self.values[n]) for n in self.overwritten.intersection(numbers))
        try:
            for op in block["ops"]:
                with at_operator(op["#"].partition(".")[2] or "parameter"):
                    if op["#"] == "2.yield":
                        return _tensor(self.operands(op))
                    self.record(op)
            return []
        finally:
            self.values = outer

    def operands(self, op: Op) -> list[Any]:
        numbers = [item["%"] for item in op.get("I", ())]
        require(all(n in self.values for n in numbers), "using what only gradients should need")
        return [self.values[number] for number in numbers]

    def record(self, op: Op) -> None:
        operands = self.operands(op)
        results = _HANDLERS.get(op["#"], _Reader.call)(self, op, operands)
        stopped = () if op["#"] == "p" else _attributes(op, "OA").get("stop_gradient", ())
        for at, (output, result) in enumerate(zip(_outputs(op), results, strict=False)):
            if output["%"] in self.overwritten:
                result = _tensor(result)
                self.changing.add(id(result))
            if isinstance(result, Variable) and result.value.node is not None:
                result = refine(result, _spec(output))
                keep_stopped(result, at < len(stopped) and stopped[at])
            if at == 0 and (target := _target(op)) is not None:
                operands[target]._receive(result)
                result = operands[target]
            if result is not None:
                self.values[output["%"]] = result

    def call(self, op: Op, operands: list[Any]) -> list[Any]:
        schema, attributes = _schema(op), _attributes(op)
        assert schema is not None
        if _target(op) is not None and not schema.inputs:
            operands = operands[1:]
        arguments = schema.defaults() | {
            n: a for n, a in attributes.items() if n in schema.attributes
        }
        names = [slot.name for slot in schema.inputs]
        names += [n for n, a in schema.attributes.items() if a.operand and n not in attributes]
        require(len(names) == len(operands), f"a form with {len(operands)} operands")
        given = dict(zip(names, operands, strict=True))
        if not operands and schema.name in ("full", "full_int_array"):
            return [_Deferred(schema, arguments)]
        if schema.name == "stack" and self.are_sizes(operands[0]):
            return [_Deferred(schema, arguments | given)]
        for name, operand in given.items():
            is_attribute = name in schema.attributes
            convert = partial(_operand_as_attribute, schema, name) if is_attribute else _tensor
            arguments[name] = convert(operand)
        if schema.name == "divide" and not differentiable(_input_spec(op["O"][0]).dtype):
            schema = SCHEMAS["legacy_divide"]
        slots = zip(schema.outputs, _outputs(op), strict=False)
        wanted = [slot.name for slot, output in slots if output["%"] in self.used]
        results = dict(build_outputs(schema, arguments, wanted))
        return list(map(results.get, schema.outputs))

    def are_sizes(self, items: list[Any]) -> bool:
        return all(_is_size(item) and id(item) not in self.changing for item in items)

    def parameter(self, op: Op, _: list[Any]) -> list[Any]:
        persistable, stop_gradient = map(bool, op.get("OA", (1, 1))[:2])
        is_parameter, top = persistable and bool(op["A"][1]), self.program.global_block()
        name = str(op["A"][3])
        if name not in top.vars:
            top.add_input(name, _input_spec(op["O"]), persistable, is_parameter)
            top.vars[name].stop_gradient = stop_gradient
        return [top.vars[name]]

    def data(self, op: Op, _: list[Any]) -> list[Any]:
        name = str(_attributes(op)["name"])
        variable = self.program.global_block().add_input(name, _input_spec(op["O"][0]))
        variable.is_data = variable.stop_gradient = True
        self.program.feed_names.append(name)
        return [variable]

    def fetch(self, op: Op, operands: list[Any]) -> list[Any]:
        attributes, variable = (
            _attributes(op),
            build(SCHEMAS["assign"], {"x": _tensor(operands[0])}),
        )
        if attributes["name"] not in variable.block.vars:  # an input that is fetched keeps its name
            variable.name = str(attributes["name"])
        self.fetches.append((attributes["col"], variable.name))
        return []

    def branch(self, op: Op, operands: list[Any]) -> list[Any]:
        branches = [partial(self.block, block) for block in _blocks(op)[::-1]]
        if len(branches) == 1:  # there is no `else`
            branches.insert(0, partial(list))
        return control_flow.choose(_tensor(operands[0]), branches, list(map(_spec, op["O"])))

    def loop(self, op: Op, operands: list[Any]) -> list[Any]:
        (body,) = _blocks(op)
        return control_flow.repeat(_tensor(operands), lambda now: self.block(body, now[1:]))[1:]


_HANDLERS: dict[str, Any] = {
    "p": _Reader.parameter,
    "1.data": _Reader.data,
    "1.feed": _Reader.data,
    "1.fetch": _Reader.fetch,
    "1.if": _Reader.branch,
    "1.while": _Reader.loop,
    "0.combine": lambda _, op, operands: [operands],
    "0.split": lambda _, op, operands: operands[0],
    "0.slice": lambda _, op, operands: [operands[0][_attributes(op)["index"]]],
    "1.assign_out_": lambda _, op, operands: [k.assign(_tensor(operands[0]))],
    # These compute nothing. An assertion is not checked.
    **dict.fromkeys(["0.shadow_output", "1.assert", "2.yield"], lambda *_: []),
}


def parse(data: bytes) -> Op:
    """The contents of a file, for `survey` and `record`."""
    try:
        document = json.loads(data)
    except json.JSONDecodeError as error:
        raise ValueError(f"it is cut short or damaged: {error}") from None
    except RecursionError:
        check_depth(len(data))
        raise
    if document.get("base_code", {}).get("magic") != "pir":
        raise ValueError("it is JSON, but not a PIR program")
    return document["program"]


def survey(module: Op) -> Survey:
    """What a PIR program holds."""
    found = Survey("PIR")
    for op in _walk(module):
        dialect, _, name = op["#"].partition(".")
        if op["#"] == "p":
            if op.get("OA", [1])[0]:
                found.parameters[op["A"][3]] = _input_spec(op["O"])
        elif name in ("data", "feed", "fetch"):
            tensors = found.outputs if name == "fetch" else found.inputs
            tensors[_attributes(op)["name"]] = _spec(op["O"][0])
        elif op["#"] in _HANDLERS:
            if dialect == "1":
                found.add(name, {})
        elif schema := _schema(op):
            found.add(
                name, {n: a for n, a in _attributes(op).items() if n not in schema.attributes}
            )
        else:
            found.add(CUSTOM + name if dialect == _CUSTOM_DIALECT else name, None)
    return found


def record(module: Op) -> Program:
    """The program in a `.json` file, with its `feed_names` and `fetch_names`."""
    with new_program(legacy=False) as program:
        reader = _Reader(program, module)
        reader.block(_blocks(module)[0])
        program.fetch_names = [name for _, name in sorted(reader.fetches)]
    return program
