"""Tensor arrays, and the indices that choose a branch."""

from __future__ import annotations

import functools
import itertools
from dataclasses import replace
from typing import Any

import torch

from paddleshim._core.tensor import TensorBase
from paddleshim._ir.node import Value
from paddleshim._ops.builders import as_dtype, as_scalar, builds, k
from paddleshim._ops.lowering import Lowering, decomposes, lowers
from paddleshim._ops.schema import Attribute as A
from paddleshim._ops.schema import define, dtype_of, hint, operand
from paddleshim._unsupported import require

# Paddle's operators change an array in place, and the kernels do not. The writers copy it first.

define("create_array:", "", dtype=dtype_of(torch.float32))
define("create_array_like:", "input", val=hint(0.0))
define("assign_array:=share_data", "x")
define("array_write:write_to_array", "array:Out x i")
define("array_read:read_from_array", "array:X i")
define("array_length:lod_array_length", "x=array")
define(
    "array_to_tensor:tensor_array_to_tensor", "x=array -> out out_index?", axis=0, use_stack=False
)
define("array_pop:", "input=array -> array_out out", index=A(-1, parameter="i"))
define("slice_array_dense:=array_read", "input=array starts=i")
define("slice_array:", "input=array", starts=operand([]), ends=operand([]))
define("add_n_array:", "inputs*")

builds("create_array_like")(lambda input: k.create_array(input._spec.dtype))
builds("assign")(lambda x: k.share_data(x) if x._spec.array else k.assign(x))


builds("array_pop")(lambda array, i: (k.array_without(array, i), k.array_read(array, i)))


@builds("slice_array")
def _slice_array(array: TensorBase, starts: Any, ends: Any) -> Any:
    start, end = (bound[0] if isinstance(bound, list) else bound for bound in (starts, ends))
    return k.array_range(array, start, end)


@lowers("array_without")
def _array_without(to: Lowering, array: Value, i: Any) -> Any:
    require(isinstance(i, int), "a tensor as the position")
    return to.emit("array_pop", input=array, index=i)[0]


@builds("array_write")
def _array_write(array: Any, x: TensorBase, i: TensorBase) -> Any:
    if array._spec.dtype is not x._spec.dtype:  # an empty array is declared as float32
        array = k.share_data(array)
        array.value.spec = replace(array._spec, dtype=x._spec.dtype)
    return k.array_write(array, x, i)


@lowers("array_write", "array_read")
def _at_position(to: Lowering, i: Any, **operands: Any) -> Any:
    position = to.tensor(i, torch.int64, (1,))
    if not position.spec.ndim:
        position = to.emit("reshape", x=position, shape=[1])
    return to.same(i=position, **operands)


def _leading_misses(found: list[Any]) -> Any:
    """How many of some conditions come before the first that holds."""
    flags = [k.logical_not(as_dtype(as_scalar(item), torch.bool)) for item in found]
    misses = itertools.accumulate(flags, k.logical_and)
    return functools.reduce(k.add, [k.cast(missed, torch.int64) for missed in misses])


decomposes("first_true")(lambda predicates: _leading_misses(predicates))
decomposes("position_of")(lambda key, keys: _leading_misses([k.equal(key, n) for n in keys]))
