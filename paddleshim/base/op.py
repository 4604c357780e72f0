"""The descriptions of legacy operators, and the harness for Paddle's C++ kernels.

Test support modules import the harness. Using it is refused.
"""

from __future__ import annotations

from typing import NamedTuple

from paddleshim._formats.program_desc import ATTRIBUTE_TYPES
from paddleshim._ops.schema import LEGACY_SCHEMAS, Slot
from paddleshim._unsupported import Unsupported

_harness = Unsupported("the harness for Paddle's C++ kernels", "test the Python API")
Operator = canonicalize_attrs = framework_pb2 = _harness
_get_all_register_op_kernels = _clear_prim_vjp_skip_default_ops = _harness


class _Var(NamedTuple):
    name: str
    duplicable: bool
    dispensable: bool
    intermediate: bool


class _Attr(NamedTuple):
    name: str
    type: int


class OpProto:
    """The slots and attributes of a legacy operator, from its record."""

    def __init__(self, type: str) -> None:
        def described(slot: Slot) -> _Var:
            return _Var(slot.legacy, slot.many, slot.optional, slot.intermediate)

        schema, self.type = LEGACY_SCHEMAS[type], type
        self.inputs = list(map(described, schema.legacy_inputs()))
        self.outputs = list(map(described, schema.outputs))
        self.attrs = [
            _Attr(a.legacy, ATTRIBUTE_TYPES.index("int" if a.type == "dtype" else a.type))
            for a in schema.attributes.values()
            if a.only != "pir"
        ]


def get_all_op_protos() -> list[OpProto]:
    """The description of every operator that has a legacy name."""
    return list(map(OpProto, LEGACY_SCHEMAS))


class OpProtoHolder:
    """Looks those descriptions up by name."""

    @classmethod
    def instance(cls) -> OpProtoHolder:
        """A holder. All are alike."""
        return cls()

    @property
    def op_proto_map(self) -> dict[str, OpProto]:
        """Every description, by name."""
        return {proto.type: proto for proto in get_all_op_protos()}

    def has_op_proto(self, type: str) -> bool:
        """Whether there is such an operator."""
        return type in LEGACY_SCHEMAS

    def get_op_proto(self, type: str) -> OpProto:
        """The description of an operator."""
        if type not in LEGACY_SCHEMAS:
            raise ValueError(f"the operator {type!r} has not been registered")
        return OpProto(type)
