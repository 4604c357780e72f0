"""ProgramDesc, the protobuf in `.pdmodel` and `__model__` files, as plain records."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from paddleshim._core.dtype import VarType
from paddleshim._core.spec import Spec
from paddleshim._formats import messages
from paddleshim._formats.tensors import decode_spec, encode_spec

#: The release whose operators are written.
_VERSION = 2006002

#: The types of attributes in the order of their codes. Each is held by the field of its name.
ATTRIBUTE_TYPES = """int float str ints floats strs bool bools block long blocks longs doubles
    var vars double scalar scalars""".split()  # noqa: SIM905
#: The same for scalars, whose codes start at 1.
_SCALARS = [bool, int, float, complex]


@dataclass
class VarDesc:
    """A variable. Only tensors and arrays of them have a `spec`."""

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


@dataclass
class BlockDesc:
    """The top level of a program, or the body of a branch or a loop."""

    variables: list[VarDesc] = field(default_factory=list)
    operators: list[OpDesc] = field(default_factory=list)
    parent: int = -1


def _encode_scalar(number: Any) -> dict[str, Any]:
    kind = type(number)
    value = {"real": number.real, "imag": number.imag} if kind is complex else number
    return {"type": _SCALARS.index(kind) + 1, kind.__name__: value}


def _decode_scalar(message: Any) -> Any:
    kind = _SCALARS[message.type - 1]
    value = getattr(message, kind.__name__)
    return complex(value.real, value.imag) if kind is complex else value


_ENCODERS: dict[str, Any] = {"scalar": _encode_scalar, "str": str, "var": str, "bool": bool}
_ENCODERS |= {"float": float, "double": float}


def _encode_attribute(name: str, kind: str, value: Any) -> dict[str, Any]:
    encode = _ENCODERS.get(kind.removesuffix("s"), int)
    value = list(map(encode, value)) if kind.endswith("s") else encode(value)
    return {"name": name, "type": ATTRIBUTE_TYPES.index(kind), kind: value}


def _decode_attribute(message: Any) -> tuple[str, Any]:
    if not 0 <= message.type < len(ATTRIBUTE_TYPES):
        raise ValueError(f"the attribute {message.name} is of an unknown type")
    kind = ATTRIBUTE_TYPES[message.type]
    value, decode = getattr(message, kind), _decode_scalar if "scalar" in kind else lambda x: x
    return kind, list(map(decode, value)) if kind.endswith("s") else decode(value)


def _encode_op(op: OpDesc) -> dict[str, Any]:
    inputs, outputs = (
        [{"name": slot, "variables": names} for slot, names in slots.items()]
        for slots in (op.inputs, op.outputs)
    )
    attributes = [_encode_attribute(name, *typed) for name, typed in op.attributes.items()]
    return {"type": op.type, "inputs": inputs, "outputs": outputs, "attributes": attributes}


def _decode_op(message: Any) -> OpDesc:
    inputs, outputs = (
        {slot.name: list(slot.variables) for slot in slots}
        for slots in (message.inputs, message.outputs)
    )
    attributes = {item.name: _decode_attribute(item) for item in message.attributes}
    return OpDesc(message.type, inputs, outputs, attributes)


def _encode_var(var: VarDesc) -> dict[str, Any]:
    kind: dict[str, Any] = {"kind": var.kind}
    if var.spec is not None and var.kind != int(VarType.LOD_RANK_TABLE):
        dense = {"tensor": encode_spec(var.spec), "lod_level": var.lod_level}
        array = {"kind": int(VarType.DENSE_TENSOR_ARRAY), "array": dense}
        kind = array if var.spec.array else kind | {"dense": dense}
    flags = {name: getattr(var, name) for name in ("persistable", "parameter", "stop_gradient")}
    return {"name": var.name, "type": kind, **flags}


def _decode_var(message: Any) -> VarDesc:
    kind, spec = message.type, None
    if kind.kind == int(VarType.DENSE_TENSOR):
        spec = decode_spec(kind.dense.tensor)
    elif kind.kind == int(VarType.DENSE_TENSOR_ARRAY):
        spec = replace(decode_spec(kind.array.tensor), array=True)
    flags = message.persistable, message.parameter, message.stop_gradient
    return VarDesc(message.name, spec, kind.kind, *flags, max(kind.dense.lod_level, 0))


def encode(blocks: list[BlockDesc]) -> bytes:
    """A program."""
    encoded = [
        {
            "index": index,
            "parent": block.parent,
            "variables": list(map(_encode_var, block.variables)),
            "operators": list(map(_encode_op, block.operators)),
        }
        for index, block in enumerate(blocks)
    ]
    return messages.serialize("Program", {"blocks": encoded, "version": {"version": _VERSION}})


def decode(data: bytes) -> list[BlockDesc]:
    """The blocks of a program."""
    blocks = messages.parse("Program", data).blocks
    if not blocks:
        raise ValueError("it is not a ProgramDesc: it has no blocks")
    return [
        BlockDesc(
            list(map(_decode_var, block.variables)),
            list(map(_decode_op, block.operators)),
            block.parent,
        )
        for block in blocks
    ]
