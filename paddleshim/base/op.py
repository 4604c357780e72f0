"""The harness for Paddle's C++ kernels. Test support modules import it; using it is refused."""

from __future__ import annotations

from functools import partial
from typing import Any

from paddleshim._unsupported import Unsupported

_harness = partial(
    Unsupported,
    advice="it belongs to the harness for Paddle's C++ kernels (OpTest); test the Python API",
)

Operator = _harness("Operator")
OpProtoHolder = _harness("OpProtoHolder")
canonicalize_attrs = _harness("canonicalize_attrs")
_get_all_register_op_kernels = _harness("_get_all_register_op_kernels")
_clear_prim_vjp_skip_default_ops = _harness("_clear_prim_vjp_skip_default_ops")
framework_pb2 = _harness("framework_pb2")


def get_all_op_protos() -> list[Any]:
    """The descriptions of the registered C++ operators, of which there are none."""
    return []
