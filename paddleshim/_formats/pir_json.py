"""Reading the `.json` programs of Paddle 3."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

from paddleshim._core.arguments import leaves
from paddleshim._core.dtype import as_torch
from paddleshim._core.spec import Spec
from paddleshim._core.tensor import TensorBase
from paddleshim._formats import control_flow
from paddleshim._formats.model import keep_stopped, new_program, refuse_unknown
from paddleshim._graph.operators.builders import build
from paddleshim._graph.operators.call import attribute_value, check_unused
from paddleshim._graph.operators.schema import NoSchemaError, Schema
from paddleshim._graph.operators.table import SCHEMAS
from paddleshim._graph.program import Program

_STRUCTURAL = {"p", "1.data", "1.fetch", "0.combine", "0.split", "0.slice", "0.shadow_output"}
_STRUCTURAL |= {"1.if", "1.while", "2.yield"}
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
SPECIAL_FLOATS = {"INF": "inf", "-INF": "-inf", "NaN": "nan"}


class _Constant:
    """The result of `full` or `full_int_array`: a tensor only if an operator needs one."""

    def __init__(self, schema: Schema, arguments: dict[str, Any]) -> None:
        self.schema, self.arguments = schema, arguments

    def number(self) -> Any:
        value = self.arguments["value"]
        return (
            value
            if isinstance(value, list) or self.arguments["dtype"].is_floating_point
            else int(value)
        )


def _attribute(encoded: dict[str, Any]) -> Any:
    if "VD" in encoded:
        return float(SPECIAL_FLOATS[encoded["VD"]])
    kind, data = encoded["#"].partition(".")[2], encoded.get("D", "")
    if kind == "a_array":
        return [_attribute(item) for item in data]
    if kind == "a_dtype":
        return None if data.lower().startswith("undefined") else as_torch(data)
    return data[1] if kind == "a_scalar" else data


def _spec(output: dict[str, Any]) -> Spec:
    if output["TT"]["#"] != "0.t_dtensor":
        raise NotImplementedError(f"an input of the type {output['TT']['#']} is not supported")
    element, shape, *_ = output["TT"]["D"]
    return Spec(tuple(shape), as_torch(DTYPES[element["#"].removeprefix("0.t_")]))


def _schema(op: dict[str, Any]) -> Schema | None:
    dialect, _, name = op["#"].partition(".")
    return SCHEMAS.get(name.removesuffix("_")) if dialect == "1" else None


def _tensor(item: Any) -> Any:
    if isinstance(item, list):
        return list(map(_tensor, item))
    return build(item.schema, item.arguments) if isinstance(item, _Constant) else item


def _number(item: Any, schema: Schema, name: str) -> Any:
    if isinstance(item, list):
        return list(leaves([_number(part, schema, name) for part in item], (int, TensorBase)))
    if not isinstance(item, _Constant):
        return item
    number, kind = item.number(), schema.attributes[name].type
    if kind in ("int", "long"):
        return int(number[0] if isinstance(number, list) else number)
    return attribute_value(schema.attributes[name], number)


def _call(schema: Schema, operands: list[Any], attributes: dict[str, Any]) -> list[Any]:
    arguments = schema.defaults()
    for name, value in attributes.items():
        if name in schema.attributes:
            arguments[name] = value
        else:
            check_unused(schema.name, name, value)
    if schema.name in ("full", "full_int_array"):
        return [_Constant(schema, arguments)]
    names = [slot.name for slot in schema.inputs]
    names += [n for n, a in schema.attributes.items() if a.operand and n not in attributes]
    if len(names) != len(operands):
        raise NoSchemaError(f"{schema.name} has {len(operands)} operands here, not {len(names)}")
    for name, operand in zip(names, operands, strict=True):
        is_attribute = name in schema.attributes
        arguments[name] = _number(operand, schema, name) if is_attribute else _tensor(operand)
    results = build(schema, arguments)
    return list(results) if isinstance(results, tuple) else [results]


def _read(program: Program, op: dict[str, Any], values: dict[int, Any]) -> list[Any]:
    """Record an operator, and return its results."""
    block = program.global_block()
    if op["#"] == "p":
        persistable, stop_gradient, _ = map(bool, op["OA"])
        parameter = persistable and bool(op["A"][1])
        variable = block.add_input(op["A"][3], _spec(op["O"]), persistable, parameter)
        variable.stop_gradient = stop_gradient
        return [variable]
    attributes = {item["N"]: _attribute(item["AT"]) for item in op.get("A", ())}
    if any(item["%"] not in values for item in op["I"]):
        raise NoSchemaError(f"{op['#']} uses a result that only Paddle's gradients should need")
    operands = [values[item["%"]] for item in op["I"]]
    match op["#"]:
        case "1.data":
            variable = block.add_input(attributes["name"], _spec(op["O"][0]))
            variable.is_data = variable.stop_gradient = True
            program.feed_names.append(variable.name)
            return [variable]
        case "1.fetch":
            variable = build(SCHEMAS["assign"], {"x": _tensor(operands[0])})
            if attributes["name"] not in block.vars:  # an input that is fetched keeps its name
                variable.name = attributes["name"]
            program.fetch_names.insert(attributes["col"], variable.name)
            return [variable]
        case "1.if":
            branches = [partial(_read_block, program, b, values) for b in _blocks(op)[::-1]]
            return control_flow.choose(_tensor(operands[0]), branches)
        case "1.while":
            (body,) = _blocks(op)

            def step(carried: list[Any]) -> list[Any]:
                arguments = zip((item["#"] for item in body["args"]), carried[1:], strict=True)
                return _read_block(program, body, values | dict(arguments))

            return control_flow.repeat(_tensor(operands), step)[1:]
        case "0.combine":
            return [operands]
        case "0.split":
            return list(operands[0])
        case "0.slice":
            return [operands[0][attributes["index"]]]
    schema = _schema(op)
    if schema is None:
        return []
    in_place = op["#"].endswith("_") and schema.name != "batch_norm"
    results = _call(
        schema, operands[1:] if in_place and not schema.inputs else operands, attributes
    )
    flags = {item["N"]: _attribute(item["AT"]) for item in op.get("OA", ())}
    for result, stopped in zip(results, flags.get("stop_gradient", ()), strict=False):
        keep_stopped(result, stopped)
    if in_place:  # later operators may still use the operand's number
        target = operands[0]
        if program.current_block() is not getattr(target, "block", program.current_block()):
            raise NoSchemaError(f"{op['#']} changes a tensor from outside its branch or loop")
        values.update({key: results[0] for key, item in values.items() if item is target})
    return results


def _blocks(op: dict[str, Any]) -> list[dict[str, Any]]:
    return [block for region in op.get("regions", ()) for block in region["blocks"]]


def _walk(owner: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for op in (op for block in _blocks(owner) for op in block["ops"]):
        yield op
        yield from _walk(op)


def _read_block(program: Program, block: dict[str, Any], outer: dict[int, Any]) -> list[Any]:
    """Record a block, and return what it yields."""
    values = dict(outer)
    for op in block["ops"]:
        if op["#"] == "2.yield":
            return _tensor([values[item["%"]] for item in op["I"]])
        outputs = [op["O"]] if op["#"] == "p" else op["O"]
        results = _read(program, op, values)
        values.update(zip((item["%"] for item in outputs), results, strict=False))
    return []


def decode_program(data: bytes) -> Program:
    """The program in a `.json` file, with its `feed_names` and `fetch_names`."""
    document = json.loads(data)
    if document.get("base_code", {}).get("magic") != "pir":
        raise ValueError("this JSON is not a PIR program")
    ops = _walk(document["program"])
    refuse_unknown(
        {op["#"].partition(".")[2] for op in ops if not (op["#"] in _STRUCTURAL or _schema(op))}
    )
    with new_program(legacy=False) as program:
        _read_block(program, _blocks(document["program"])[0], {0: None})
    return program
