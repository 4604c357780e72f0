"""Tensor arrays of static mode. At run time an array is a list, which a write copies."""

from __future__ import annotations

import itertools

import torch

from paddleshim._core.arguments import DType, Int, Tree
from paddleshim._core.kernel import kernel
from paddleshim._core.lod import grouped_like
from paddleshim._core.place import current_device
from paddleshim._core.spec import UNKNOWN, Spec, common_shape
from paddleshim._core.tensor import describe


@kernel(infer=lambda dtype: Spec((), dtype, array=True))
def create_array(dtype: DType) -> list[torch.Tensor]:
    """An empty array."""
    return []


def _write_spec(array: Spec, x: Spec, i: int | None) -> Spec:
    if array.dtype is not x.dtype:
        raise TypeError(f"cannot write {describe(x)} to an array of {describe(array)}")
    shape = common_shape(array.shape, x.shape) if array.ndim == x.ndim else x.shape
    return Spec(shape, x.dtype, array=True)


@kernel(infer=_write_spec, amp_casts=0, lod="itself")
def array_write(array: Tree, x: torch.Tensor, i: Int) -> list[torch.Tensor]:
    """The array with `x` at position `i`, which may be one past the end."""
    if not 0 <= i <= len(array):
        raise IndexError(f"cannot write at {i} in an array of length {len(array)}")
    return [*array[:i], grouped_like(x.clone(), x), *array[i + 1 :]]


@kernel(infer=lambda array, i: Spec(array.shape, array.dtype), lod="itself")
def array_read(array: Tree, i: Int) -> torch.Tensor:
    """The tensor at position `i`."""
    if not -len(array) <= i < len(array):
        raise IndexError(f"cannot read at {i} in an array of length {len(array)}")
    return grouped_like(array[i].clone(), array[i])


@kernel(infer=lambda array: Spec((), torch.int64))
def array_length(array: Tree) -> torch.Tensor:
    """The number of tensors."""
    return torch.tensor(len(array), device=current_device())


def _joined_spec(array: Spec, axis: int, use_stack: bool) -> tuple[Spec, Spec]:
    shape = list(array.shape)
    if use_stack:
        shape.insert(axis % (array.ndim + 1), UNKNOWN)
    else:
        shape[axis] = UNKNOWN
    return array.with_shape(shape), Spec((UNKNOWN,), torch.int32)


@kernel(infer=_joined_spec, lod="none")
def array_to_tensor(array: Tree, axis: int, use_stack: bool) -> tuple[torch.Tensor, torch.Tensor]:
    """The tensors stacked or concatenated, and how much of `axis` each takes."""
    joined = torch.stack(array, axis) if use_stack else torch.cat(array, axis)
    sizes = [1 if use_stack else item.shape[axis] for item in array]
    return joined, torch.tensor(sizes, dtype=torch.int32, device=joined.device)


@kernel(infer=lambda array, i: array, lod="itself")
def array_without(array: Tree, i: Int) -> list[torch.Tensor]:
    """The array without the tensor at position `i`."""
    return [x for at, x in enumerate(array) if at not in (i, i + len(array))]


@kernel(infer=lambda array, start, end: array, lod="itself")
def array_range(array: Tree, start: Int, end: Int) -> list[torch.Tensor]:
    """The array of the tensors from position `start` up to `end`."""
    return array[start:end]


@kernel(infer=lambda inputs: inputs[0], lod="none")
def add_n_array(inputs: Tree) -> list[torch.Tensor]:
    """The sum of several arrays at each position that any of them has."""
    columns = ([x for x in column if x is not None] for column in itertools.zip_longest(*inputs))
    return [torch.stack(column).sum(0) for column in columns]
