"""Views, and the operators that address a tensor's memory by strides."""

from __future__ import annotations

import itertools
from typing import Any

from paddleshim._core.mode import mode
from paddleshim._core.tensor import Tensor, TensorBase
from paddleshim._ops.builders import as_dtype, builds, k
from paddleshim._ops.lowering import decomposes, unwritten
from paddleshim._ops.schema import Attribute as A
from paddleshim._ops.schema import define, dtype_of, hint, long, longs
from paddleshim._unsupported import require

#: The bytes that Paddle aligns each part of a joint buffer to, on the CPU and elsewhere.
_CPU_CHUNK, _GPU_CHUNK = 4096, 256

define("view_shape:", "input=x", dims=longs([]))
define("view_dtype:", "input=x", dtype=dtype_of(None))
define(
    "as_strided:", "input=x", dims=longs([], parameter="shape"), stride=longs([]), offset=long(0)
)
define("tensor_unfold:", "input=x", axis=long(0), size=long(1), step=long(1))
define("view_slice:", "input", begin_idx=long(0), end_idx=long(0))
define("index_select_strided:", "x", index=long(0), axis=0)
define("trans_layout:=transpose", "x", perm=[])
define("set:=as_strided", "x source", dims=longs([]), stride=longs([]), offset=long(0))
_PLACES = dict.fromkeys(["input_dims", "input_strides", "index_dims"], longs([]))
_WRITTEN = {**_PLACES, "index_strides": longs([]), "slice_offset": long(0)}
define(
    "index_elementwise_get:",
    "x index* -> out:Out",
    **_PLACES,
    index_stride=longs([], parameter="index_strides"),
    slice_offset=long(0),
    accumulate=hint(True),
    is_combined=hint(False),
)
define("index_elementwise_put:", "x index*", value=A(0.0, pir="f64"), **_WRITTEN)
define("index_elementwise_put_with_tensor:", "x index* value -> out:Out", **_WRITTEN)
define(
    "coalesce_tensor:",
    "input:Input* -> output:Output* fused_output:FusedOutput",
    dtype=dtype_of(None),
    copy_data=False,
    set_constant=False,
    persist_output=hint(False),
    constant=0.0,
    use_align=True,
    align_size=-1,
    size_of_dtype=-1,
    concated_shapes=hint([], type="longs"),
    concated_ranks=hint([], type="longs"),
)

unwritten("view_dtype", "as_strided", "tensor_unfold", because="Paddle runs it in eager mode only")
decomposes("view_shape")(lambda x, dims: k.reshape(x, dims))


@builds("view_slice")
def _view_slice(input: TensorBase, begin_idx: int, end_idx: int) -> Any:
    return k.narrow(input, 0, begin_idx, end_idx - begin_idx)


@builds("index_select_strided")
def _select(x: TensorBase, index: int, axis: int) -> Any:
    return k.getitem(x, (*[slice(None)] * (axis % x.ndim), index))


@builds("set")
def _set(x: TensorBase, source: TensorBase, dims: list[int], stride: list[int], offset: int) -> Any:
    return k.as_strided(source, dims, stride, offset)


@builds("index_elementwise_get")
def _get_at(x: TensorBase, **places: Any) -> Any:
    return k.getitem(k.flatten(x), (k.strided_positions(x, **places),))


@builds("index_elementwise_put index_elementwise_put_with_tensor")
def _put_at(_: str, x: TensorBase, value: Any, **places: Any) -> Any:
    written = k.setitem(k.flatten(x), (k.strided_positions(x, **places),), value)
    return k.reshape(written, k.shape(x))


@builds("coalesce_tensor")
def _coalesce(input: list[Tensor], dtype: Any, use_align: bool, **options: Any) -> Any:
    """One buffer for all the tensors, and a view of it in the shape of each."""
    require(mode.recorder is None, "sharing memory between the variables of a program")
    chunk = _CPU_CHUNK if input[0].place.is_cpu_place() else _GPU_CHUNK
    chunk = options["align_size"] if options["align_size"] > 0 else chunk
    width = options["size_of_dtype"] if options["size_of_dtype"] > 0 else dtype.itemsize
    parts, filling = [], options["constant"] if options["set_constant"] else 0
    for x in input:
        flat = as_dtype(k.flatten(x), dtype)
        flat = flat if options["copy_data"] else k.full_like(flat, filling)
        spare = -len(flat) * width % chunk // width if use_align else 0
        parts += [flat, k.full([spare], filling, dtype)]
    fused = k.concat(parts)
    fused.stop_gradient = True
    starts = list(itertools.accumulate(map(len, parts), initial=0))[:-1:2]
    return [
        k.view_shape(k.narrow(fused, 0, start, x._t.numel()), x.shape)
        for x, start in zip(input, starts, strict=True)
    ], fused
