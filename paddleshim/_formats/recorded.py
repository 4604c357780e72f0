"""Programs in paddleshim's own format, for those that Paddle's operators cannot express.

A training step has a `grad` node where Paddle has a gradient operator for each forward one, so it
is written as it was recorded. The file is JSON, and names kernels and their parameters: reading it
runs no code. Nodes and variables refer to values and blocks by their places in the file's lists.
"""

from __future__ import annotations

import base64
import json
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from paddleshim._core import convert, errors
from paddleshim._core.dtype import as_torch, dtype_name
from paddleshim._core.kernel import KERNELS
from paddleshim._core.spec import Spec
from paddleshim._formats.model import is_parameter
from paddleshim._formats.survey import Survey
from paddleshim._ir.block import Block
from paddleshim._ir.editor import Editor
from paddleshim._ir.node import Node, Role, Value
from paddleshim._ir.program import Program, Strategy
from paddleshim._ir.variable import Parameter, Variable
from paddleshim._ir.verifier import verify
from paddleshim._ops.builders import all_kernels
from paddleshim._unsupported import UnsupportedError, require

#: How a file begins. Its number changes only if older readers would misread it.
SIGNATURE = b'{"paddleshim_program": '
_VERSION = 1
_FLAGS = ("is_data", "need_check_feed", "_lod_level")

Json = Any


def _encode_spec(spec: Spec) -> Json:
    return [spec.shape, dtype_name(spec.dtype), spec.values, spec.array]


def _decode_spec(shape: list[int], dtype: str, values: list[int] | None, array: bool) -> Spec:
    known = None if values is None else tuple(values)
    return Spec(tuple(map(int, shape)), as_torch(dtype), known, bool(array))


class _Writer:
    def __init__(self) -> None:
        self.places: dict[Value, int] = {}

    def tree(self, item: Any) -> Json:
        """What JSON has no form for is an object whose one key says what it is."""
        match item:
            case np.generic():
                return self.tree(item.item())
            case None | int() | float() | str():
                return item
            case list():
                return list(map(self.tree, item))
            case Value():
                return {"value": self.places.setdefault(item, len(self.places))}
            case Block():
                return {"block": item.idx}
            case tuple() if not hasattr(item, "_fields"):
                return {"tuple": self.tree(list(item))}
            case dict():
                return {"dict": self.tree(list(item.items()))}
            case slice():
                return {"slice": self.tree([item.start, item.stop, item.step])}
            case complex():
                return {"complex": [item.real, item.imag]}
            case torch.dtype():
                return {"dtype": [dtype_name(item)]}
            case np.ndarray() if item.dtype.kind in "biufc":
                return {
                    "array": [item.shape, item.dtype.str, base64.b64encode(item.tobytes()).decode()]
                }
            case torch.Tensor():
                return {"tensor": [self.tree(convert.to_numpy(item))]}
            case _ if item is ...:
                return {"ellipsis": []}
        raise UnsupportedError(f"it holds a Python object of type {type(item).__name__}")

    def node(self, node: Node) -> Json:
        kernel = node.kernel
        try:
            if KERNELS.get(kernel.name) is not kernel:
                raise UnsupportedError("it runs Python code")
            arguments = dict(
                zip(kernel.signature.parameters, self.tree(node.arguments), strict=True)
            )
        except UnsupportedError as error:
            raise UnsupportedError(
                f"{kernel.name} cannot be saved: {error}\n{node.origin}"
            ) from None
        return {
            "kernel": kernel.name,
            "arguments": arguments,
            "results": self.tree([node.returns, node.written]),
            "notes": [int(node.role), node.name_scope, node.device, node.as_primitive],
        }

    def block(self, block: Block) -> Json:
        return {
            "parent": block.parent_idx,
            "repeats": block.repeats,
            "ends": self.tree([block.arguments, block.captured, block.yields]),
            "nodes": list(map(self.node, block.nodes)),
        }

    def variable(self, variable: Variable) -> Json:
        return {
            "name": variable.name,
            "block": variable.block.idx,
            "declared": variable.block.vars.get(variable.name) is variable,
            "parameter": is_parameter(variable),
            "persistable": variable.persistable or variable.is_state,
            "flags": [getattr(variable, flag) for flag in _FLAGS],
            "values": self.tree([variable.value, variable.versions]),
        }


def encode_program(program: Program) -> bytes:
    """A program as it was recorded. An eager tensor that it uses becomes state of that name."""
    strategy, writer = program.strategy, _Writer()
    require(not (strategy.layouts or strategy.pipeline), "saving a sharded or pipelined program")
    blocks = list(map(writer.block, program.blocks))
    named = dict.fromkeys([*program.list_vars(), *(value.variable for value in writer.places)])
    variables = list(map(writer.variable, named))
    for block, encoded in zip(program.blocks, blocks, strict=True):
        for node, entry in zip(block.nodes, encoded["nodes"], strict=True):
            entry["cuts"] = sorted(writer.places[cut] for cut in node.cuts if cut in writer.places)
    values = [
        [value.block.idx, _encode_spec(value.spec), value.stop_gradient, value.follows_gradient]
        for value in writer.places
    ]
    return json.dumps(
        {
            "paddleshim_program": _VERSION,
            "legacy": program.legacy,
            "seed": program.random_seed,
            "feeds": program.feed_names,
            "fetches": program.fetch_names,
            "checkpoints": sorted(strategy.checkpoints),
            "values": values,
            "variables": variables,
            "blocks": blocks,
        }
    ).encode()


def parse(data: bytes) -> Json:
    """The contents of a file."""
    file = json.loads(data)
    require(file["paddleshim_program"] == _VERSION, "a program that a newer paddleshim wrote")
    return file


def survey(file: Json) -> Survey:
    """What a file holds."""
    found, kernels = Survey("paddleshim"), all_kernels()
    for node in (node for block in file["blocks"] for node in block["nodes"]):
        name = node["kernel"]
        found.operators[name] += 1
        if name not in kernels:
            found.unsupported.add(name)
        elif unknown := node["arguments"].keys() - kernels[name].signature.parameters.keys():
            found.unsupported.add(f"{name} with {', '.join(sorted(unknown))}")
    for variable in file["variables"]:
        name, spec = (
            variable["name"],
            _decode_spec(*file["values"][variable["values"][0]["value"]][1]),
        )
        if variable["persistable"]:
            found.parameters[name] = spec
        elif variable["flags"][0]:
            found.inputs[name] = spec
        if name in file["fetches"]:
            found.outputs[name] = spec
    return found


def _array(shape: list[int], dtype: str, data: str) -> np.ndarray:
    return np.frombuffer(base64.b64decode(data), dtype).reshape(shape).copy()


_MAKERS: dict[str, Callable[..., Any]] = {
    "tuple": lambda *items: items,
    "dict": lambda *pairs: dict(pairs),
    "slice": slice,
    "complex": complex,
    "dtype": as_torch,
    "array": _array,
    "tensor": convert.view_numpy,
    "ellipsis": lambda: ...,
}


class _Reader:
    def __init__(self, program: Program, file: Json) -> None:
        self.blocks = program.blocks
        for block in file["blocks"][1:]:
            Block(program, self.blocks[block["parent"]], bool(block["repeats"]))
        self.values: list[Value] = []
        for block, spec, stopped, follows in file["values"]:
            value = Value(_decode_spec(*spec), self.blocks[block], follows_gradient=bool(follows))
            if stopped is not None:
                program.set_stop_gradient(value, bool(stopped))
            self.values.append(value)

    def tree(self, item: Json) -> Any:
        if isinstance(item, list):
            return list(map(self.tree, item))
        if not isinstance(item, dict):
            return item
        ((kind, content),) = item.items()
        if kind in ("value", "block"):
            return (self.values if kind == "value" else self.blocks)[content]
        return _MAKERS[kind](*self.tree(content))

    def variable(self, entry: Json) -> None:
        (latest, versions), block = self.tree(entry["values"]), self.blocks[entry["block"]]
        kind, name = Parameter if entry["parameter"] else Variable, str(entry["name"])
        # A variable declares itself, and a parameter sets its flag, so it is made from a spare.
        namesake, spare = block.vars.get(name), Value(latest.spec, block)
        variable = kind(spare, name, bool(entry["persistable"]))
        variable.value, variable.versions = latest, versions
        vars(variable).update(zip(_FLAGS, entry["flags"], strict=True))
        for value in versions:
            value.variable = variable
        if not entry["declared"]:
            block.forget(variable) if namesake is None else block.declare(namesake)

    def node(self, entry: Json) -> Node:
        kernel = all_kernels()[entry["kernel"]]
        bound = kernel.signature.bind(**{n: self.tree(x) for n, x in entry["arguments"].items()})
        bound.apply_defaults()
        role, name_scope, device, as_primitive = entry["notes"]
        node = Node(kernel, list(bound.arguments.values()), errors.origin(), Role(role), name_scope)
        node.returns, node.written = self.tree(entry["results"])
        node.device, node.as_primitive = str(device), bool(as_primitive)
        node.cuts = frozenset(self.values[cut] for cut in entry["cuts"])
        return node


def record(file: Json) -> Program:
    """The program of a file."""
    program = Program()
    program.legacy, program.random_seed = bool(file["legacy"]), file["seed"]
    program.feed_names, program.fetch_names = list(file["feeds"]), list(file["fetches"])
    program.strategy = Strategy(frozenset(file["checkpoints"]))
    reader = _Reader(program, file)
    for variable in file["variables"]:
        reader.variable(variable)
    for block, entry in zip(program.blocks, file["blocks"], strict=True):
        block.arguments, block.captured, block.yields = reader.tree(entry["ends"])
        for node in entry["nodes"]:
            Editor(block).insert(reader.node(node))
    verify(program)
    return program
