"""The protobuf messages in Paddle's files, declared to the protobuf library as it runs.

Generated code would tie the package to one release of that library.
"""

from __future__ import annotations

import functools
from typing import Any

#: The fields that are used, as `number name type`. A `*` marks a repeated one. The enumerations are
#: declared as the integers that they are written as, so that an unknown member is not dropped.
_MESSAGES = {
    "Program": "1 blocks Block*, 4 version Version",
    "Version": "1 version int64",
    "Block": "1 index int32, 2 parent int32, 3 variables Variable*, 4 operators Operator*",
    "Variable": "1 name string, 2 type Type, 3 persistable bool, 5 parameter bool, "
    "6 stop_gradient bool",
    "Type": "1 kind int32, 3 dense Dense, 4 array Dense",
    "Dense": "1 tensor Tensor, 2 lod_level int32",
    "Tensor": "1 dtype int32, 2 shape int64*",
    "Operator": "1 inputs Slot*, 2 outputs Slot*, 3 type string, 4 attributes Attribute*",
    "Slot": "1 name string, 2 variables string*",
    "Attribute": "1 name string, 2 type int32, 3 int int32, 4 float float, 5 str string, "
    "6 ints int32*, 7 floats float*, 8 strs string*, 10 bool bool, 11 bools bool*, "
    "12 block int32, 13 long int64, 14 blocks int32*, 15 longs int64*, 16 doubles double*, "
    "17 var string, 18 vars string*, 19 double double, 20 scalar Scalar, 21 scalars Scalar*",
    "Scalar": "1 type int32, 2 bool bool, 3 int int64, 4 float double, 5 complex Complex",
    "Complex": "1 real double, 2 imag double",
    # The constants beside a model
    "Properties": "1 entries Property*",
    "Property": "1 name string, 2 type int32, 3 float float, 4 int int64, 5 string string, "
    "7 floats float*, 8 ints int64*, 9 strings string*",
    # A profiler's recording
    "Trace": "1 version string, 2 index uint32, 3 threads TraceThread*",
    "TraceThread": "1 thread uint64, 2 nodes TraceNode*",
    "TraceNode": "1 id int64, 2 parent int64, 3 event TraceEvent",
    "TraceEvent": "1 name string, 2 type int32, 3 start uint64, 4 end uint64, 5 process uint64, "
    "6 thread uint64",
}
_PACKAGE = "paddleshim"


@functools.cache
def _classes() -> dict[str, Any]:
    from google.protobuf import descriptor_pb2, message_factory

    file = descriptor_pb2.FileDescriptorProto(name=f"{_PACKAGE}.proto", package=_PACKAGE)
    for name, fields in _MESSAGES.items():
        declared = file.message_type.add(name=name)
        for number, field_name, kind in map(str.split, fields.split(",")):
            field = declared.field.add(name=field_name, number=int(number))
            field.label = field.LABEL_REPEATED if kind.endswith("*") else field.LABEL_OPTIONAL
            if (kind := kind.rstrip("*")) in _MESSAGES:
                field.type, field.type_name = field.TYPE_MESSAGE, f".{_PACKAGE}.{kind}"
            else:
                field.type = getattr(field, f"TYPE_{kind.upper()}")
    return message_factory.GetMessages([file])


def serialize(name: str, fields: dict[str, Any]) -> bytes:
    """A message. An inner one is given as a dict too."""
    return _classes()[f"{_PACKAGE}.{name}"](**fields).SerializeToString()


def parse(name: str, data: bytes) -> Any:
    """A message, from its bytes."""
    from google.protobuf.message import DecodeError

    try:
        return _classes()[f"{_PACKAGE}.{name}"].FromString(data)
    except DecodeError:
        raise ValueError("it is cut short or damaged, or is not in Paddle's format") from None
