"""ProgramDesc, the protobuf in `.pdmodel` and `__model__` files, as plain records."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from paddleshim._core.dtype import VarType
from paddleshim._core.spec import Spec
from paddleshim._formats.protobuf import Message, field
from paddleshim._formats.tensors import decode_spec, encode_spec

#: The release whose operators are written.
_VERSION = 2006002

#: For each type of attribute: its code, the field that holds it, and the kind of that field.
_TYPES = {
    "int": (0, 3, "int"),
    "float": (1, 4, "float"),
    "str": (2, 5, "str"),
    "ints": (3, 6, "int"),
    "floats": (4, 7, "float"),
    "strs": (5, 8, "str"),
    "bool": (6, 10, "bool"),
    "bools": (7, 11, "bool"),
    "block": (8, 12, "int"),
    "long": (9, 13, "int"),
    "blocks": (10, 14, "int"),
    "longs": (11, 15, "int"),
    "doubles": (12, 16, "double"),
    "var": (13, 17, "str"),
    "vars": (14, 18, "str"),
    "double": (15, 19, "double"),
    "scalar": (16, 20, "message"),
    "scalars": (17, 21, "message"),
}
_TYPE_NAMES = {code: name for name, (code, _, _) in _TYPES.items()}


@dataclass
class VarDesc:
    """A variable. Only tensors have a `spec`."""

    name: str
    spec: Spec | None
    kind: int = int(VarType.DENSE_TENSOR)
    persistable: bool = False
    parameter: bool = False
    stop_gradient: bool = False
    lod_level: int = 0


@dataclass
class OpDesc:
    """An operator: variable names by slot, and (type, value) by attribute."""

    type: str
    inputs: dict[str, list[str]]
    outputs: dict[str, list[str]]
    attributes: dict[str, tuple[str, Any]]


def _encode_attribute(name: str, type_name: str, value: Any) -> bytes:
    code, number, kind = _TYPES[type_name]
    values = value if type_name.endswith("s") else [value]
    if kind == "message":  # scalars are written as doubles
        kind, values = "bytes", [field(1, "int", 3) + field(4, "double", item) for item in values]
    return field(1, "str", name) + field(2, "int", code) + field(number, kind, *values)


def _scalar(message: Message) -> Any:
    if message.one(1, "int") == 4:
        parts = message.one(5, "message")
        return complex(parts.one(1, "double"), parts.one(2, "double"))
    return message.one(*{1: (2, "bool"), 2: (3, "int")}.get(message.one(1, "int"), (4, "double")))


def _decode_attribute(message: Message) -> tuple[str, Any]:
    type_name = _TYPE_NAMES.get(message.one(2, "int"))
    if type_name is None:
        raise ValueError(f"the attribute {message.one(1, 'str')} is of an unknown type")
    _, number, kind = _TYPES[type_name]
    many = type_name.endswith("s")
    values = message.all(number, kind) if many else [message.one(number, kind)]
    values = list(map(_scalar, values)) if kind == "message" else values
    return type_name, values if many else values[0]


def _encode_op(op: OpDesc) -> bytes:
    inputs, outputs = (
        [field(1, "str", slot) + field(2, "str", *names) for slot, names in slots.items()]
        for slots in (op.inputs, op.outputs)
    )
    attributes = [_encode_attribute(name, *typed) for name, typed in op.attributes.items()]
    slots = field(1, "bytes", *inputs) + field(2, "bytes", *outputs)
    return slots + field(3, "str", op.type) + field(4, "bytes", *attributes)


def _decode_op(message: Message) -> OpDesc:
    inputs, outputs = (
        {slot.one(1, "str"): slot.all(2, "str") for slot in message.all(number, "message")}
        for number in (1, 2)
    )
    attributes = {a.one(1, "str"): _decode_attribute(a) for a in message.all(4, "message")}
    return OpDesc(message.one(3, "str"), inputs, outputs, attributes)


def _encode_var(var: VarDesc) -> bytes:
    kind = field(1, "int", var.kind)
    if var.spec is not None:
        kind += field(3, "bytes", field(1, "bytes", encode_spec(var.spec)))
    flags = {3: var.persistable, 5: var.parameter, 6: var.stop_gradient}
    encoded = [field(number, "bool", flag) for number, flag in flags.items()]
    return field(1, "str", var.name) + field(2, "bytes", kind) + b"".join(encoded)


def _decode_var(message: Message) -> VarDesc:
    kind = message.one(2, "message")
    tensor = kind.one(3, "message")
    is_tensor = kind.one(1, "int") == int(VarType.DENSE_TENSOR)
    return VarDesc(
        message.one(1, "str"),
        decode_spec(tensor.one(1, "message")) if is_tensor else None,
        kind.one(1, "int"),
        persistable=message.one(3, "bool"),
        parameter=message.one(5, "bool"),
        stop_gradient=message.one(6, "bool"),
        lod_level=tensor.one(2, "int"),
    )


def encode(variables: list[VarDesc], operators: list[OpDesc]) -> bytes:
    """A program of one block."""
    block = field(1, "int", 0) + field(2, "int", -1)
    block += field(3, "bytes", *map(_encode_var, variables))
    block += field(4, "bytes", *map(_encode_op, operators))
    return field(1, "bytes", block) + field(4, "bytes", field(1, "int", _VERSION))


def decode(data: bytes) -> tuple[list[VarDesc], list[list[OpDesc]]]:
    """The variables of a program, and the operators of each of its blocks."""
    blocks = Message(data).all(1, "message")
    if not blocks:
        raise ValueError("this is not a ProgramDesc: it has no blocks")
    variables = [_decode_var(item) for block in blocks for item in block.all(3, "message")]
    return variables, [list(map(_decode_op, block.all(4, "message"))) for block in blocks]
