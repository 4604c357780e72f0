"""Views, and the operators that address a tensor's memory by strides."""

from __future__ import annotations

from typing import Any

from paddleshim._core.tensor import TensorBase
from paddleshim._ops.builders import builds, k
from paddleshim._ops.lowering import decomposes, unwritten
from paddleshim._ops.schema import define, dtype_of, long, longs

define("view_shape:", "input=x", dims=longs([]))
define("view_dtype:", "input=x", dtype=dtype_of(None))
define(
    "as_strided:", "input=x", dims=longs([], parameter="shape"), stride=longs([]), offset=long(0)
)
define("tensor_unfold:", "input=x", axis=long(0), size=long(1), step=long(1))
define("view_slice:", "input", begin_idx=long(0), end_idx=long(0))
define("index_select_strided:", "x", index=long(0), axis=0)
define("trans_layout:=transpose", "x", perm=[])

unwritten("view_dtype", "as_strided", "tensor_unfold", because="Paddle runs it in eager mode only")
decomposes("view_shape")(lambda x, dims: k.reshape(x, dims))


@builds("view_slice")
def _view_slice(input: TensorBase, begin_idx: int, end_idx: int) -> Any:
    return k.narrow(input, 0, begin_idx, end_idx - begin_idx)


@builds("index_select_strided")
def _select(x: TensorBase, index: int, axis: int) -> Any:
    return k.getitem(x, (*[slice(None)] * (axis % x.ndim), index))
