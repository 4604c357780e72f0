"""The dtypes that Paddle refuses while it builds a program, though torch could compute them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from paddleshim._core.arguments import Kind, leaves
from paddleshim._core.dtype import dtype_name
from paddleshim._core.errors import UnsupportedDtypeError
from paddleshim._core.kernel import Kernel
from paddleshim._core.tensor import TensorBase

_BOOL = frozenset({torch.bool})
_BYTES = _BOOL | {torch.int8, torch.uint8}
_INTEGERS = _BYTES | {torch.int16, torch.int32, torch.int64}
#: Half precision is left out everywhere, since Paddle has it on a GPU.
_REFUSED = {"bool": _BOOL, "bytes": _BYTES, "integers": _INTEGERS}


def check_dtype(kernel: Kernel, arguments: Sequence[Any]) -> None:
    """Refuse a call by the dtype of its data, or if it only makes a tensor, of its result."""
    if kernel.refuses is None:
        return
    named = dict(zip(kernel.signature.parameters, arguments, strict=True))
    makes = "dtype" in named and kernel.parameters[0].kind is not Kind.TENSOR
    data = leaves(arguments[0], TensorBase)
    dtypes = [named["dtype"]] if makes else [x._spec.dtype for x in data]
    if dtypes and dtypes[0] in _REFUSED[kernel.refuses]:
        raise UnsupportedDtypeError(
            f"(InvalidType) {kernel.name} takes no {dtype_name(dtypes[0])} in static mode"
        )
