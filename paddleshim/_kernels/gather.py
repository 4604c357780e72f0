"""Operators that read the elements at given indices. A negative index counts from the end."""

from __future__ import annotations

from typing import Any

import torch

from paddleshim._core.arguments import Int, Operand, Tensors
from paddleshim._core.dtype import dtype_name
from paddleshim._core.errors import check_choice
from paddleshim._core.kernel import kernel
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._kernels.axes import positive_axis
from paddleshim._kernels.joining import MixedDtypeError


class IndexDtypeError(MixedDtypeError, AssertionError):
    """Some of Paddle's functions also assert this."""


def check_index(index: torch.Tensor | Spec) -> None:
    """Refuse indices that are not integers."""
    if index.dtype is not torch.int64 and index.dtype is not torch.int32:
        raise IndexDtypeError(
            f"(InvalidArgument) indices must be int32 or int64, not {dtype_name(index.dtype)}"
        )


def from_front(index: torch.Tensor, size: int) -> torch.Tensor:
    """Int64 indices with none negative, except those that are out of range."""
    check_index(index)
    return index.long().add(index < 0, alpha=size)


def check_vector(index: torch.Tensor | Spec) -> None:
    """Refuse indices that are not one integer, a vector or a column."""
    check_index(index)
    if index.ndim > 1 and tuple(index.shape[1:]) not in ((1,), (UNKNOWN,)):
        raise ValueError(
            f"(InvalidArgument) the index must be of shape [N] or [N, 1], not {list(index.shape)}"
        )


def _select(x: torch.Tensor, index: torch.Tensor, axis: int) -> torch.Tensor:
    check_vector(index)
    size = x.size(axis)
    if x.is_cpu and index.ndim == 1:
        try:
            return x.index_select(axis, index)
        except (IndexError, RuntimeError):
            pass  # an index is negative, or out of range
    try:
        chosen = x.index_select(axis, from_front(index.reshape(-1), size))
    except (IndexError, RuntimeError) as error:
        if "bounds" not in str(error) and "out of range" not in str(error):
            raise
        raise IndexError(f"each index must be in [{-size}, {size})") from None
    return chosen if index.ndim else chosen.squeeze(axis)


def _select_spec(x: Spec, index: Spec, axis: int | None) -> Spec:
    check_vector(index)
    if axis is None:
        return x.with_shape([None] * (x.ndim - (index.ndim == 0)))
    axis = positive_axis(axis, x.ndim)
    return x.with_shape([*x.shape[:axis], *index.shape[:1], *x.shape[axis + 1 :]])


@kernel(infer=_select_spec, moves=True)
def gather(x: torch.Tensor, index: torch.Tensor, axis: Int = 0) -> torch.Tensor:
    """The slices along `axis` at a vector of indices. A 0-D index drops the axis."""
    return _select(x, index, axis)


@kernel(infer=_select_spec, moves=True, primitive="gather_p")
def index_select(x: torch.Tensor, index: torch.Tensor, axis: Int = 0) -> torch.Tensor:
    """The slices along `axis` at a vector of indices."""
    return _select(x, index, axis)


def _gather_nd_spec(x: Spec, index: Spec) -> Spec:
    check_index(index)
    if not index.ndim or not 0 <= index.shape[-1] <= x.ndim:
        raise ValueError(
            "(InvalidArgument) Input(Index).shape[-1] should be no greater than Input(X).rank, "
            f"and must be known; the index is {list(index.shape)} and x has {x.ndim} axes"
        )
    return x.with_shape([*index.shape[:-1], *x.shape[index.shape[-1] :]])


@kernel(infer=_gather_nd_spec, integer_gradient=True)
def gather_nd(x: torch.Tensor, index: torch.Tensor) -> torch.Tensor:
    """The slices at the coordinates along the last axis of `index`."""
    check_index(index)
    if index.size(-1) == 0:
        return x.expand(*index.shape[:-1], *x.shape).clone(memory_format=torch.contiguous_format)
    if not x.numel() and 0 in x.shape[index.shape[-1] :]:
        return x.reshape(*index.shape[:-1], *x.shape[index.shape[-1] :]).clone()
    return x[index.unsqueeze(0).unbind(-1)].squeeze(0)  # a 0-D index would give a view


def check_same_rank(arr: torch.Tensor, indices: torch.Tensor) -> None:
    """Refuse indices that do not have one axis for each of the tensor's."""
    if arr.ndim != indices.ndim:
        raise ValueError(
            f"the indices {list(indices.shape)} must have the rank of the tensor {list(arr.shape)}"
        )


def check_fits(arr: torch.Tensor, indices: torch.Tensor, axis: int | None) -> None:
    """Refuse indices that are longer than the tensor, except along `axis`."""
    if any(i != axis and n < indices.shape[i] for i, n in enumerate(arr.shape)):
        raise DoesNotFitError(
            f"the indices {list(indices.shape)} are larger than the tensor {list(arr.shape)}"
        )


class DoesNotFitError(RuntimeError, ValueError):
    """Paddle raises RuntimeError for this in some functions and ValueError in others."""


@kernel(integer_gradient=True)
def take_along_axis(
    arr: torch.Tensor, indices: torch.Tensor, axis: int, broadcast: bool = True
) -> torch.Tensor:
    """For each index, the element at its own position with that along `axis` replaced by it."""
    check_same_rank(arr, indices)
    axis = positive_axis(axis, arr.ndim or 1)
    indices = from_front(indices, arr.size(axis) if arr.ndim else 1)
    if broadcast and arr.ndim:
        pairs = enumerate(zip(arr.shape, indices.shape, strict=True))
        shape = [-1 if i == axis else m if n == 1 else n for i, (n, m) in pairs]
        arr, indices = arr.expand(shape), indices.expand(shape)
    else:
        check_fits(arr, indices, axis)
    return arr.gather(axis, indices)


@kernel
def index_sample(x: torch.Tensor, index: torch.Tensor) -> torch.Tensor:
    """From each row of a matrix, the elements at that row's indices, which cannot be negative."""
    check_index(index)
    if not (x.ndim == index.ndim == 2 and len(x) == len(index)):
        raise ValueError("(InvalidArgument) x and index must be matrices with equally many rows")
    return x.gather(1, index.long())


@kernel
def take(x: torch.Tensor, index: torch.Tensor, mode: str = "raise") -> torch.Tensor:
    """The elements at flat indices. `mode` is for those out of range: raise, wrap or clip."""
    check_choice("mode", mode, ("raise", "wrap", "clip"))
    check_index(index)
    flat = index.reshape(-1)
    if mode != "raise":
        flat = flat % x.numel() if mode == "wrap" else flat.clamp(0, x.numel() - 1)
    return _select(x.reshape(-1), flat, 0).reshape(index.shape)


def _repeated_spec(x: Spec, repeats: Any, axis: int, output_size: int | None) -> Spec:
    axis = positive_axis(axis, x.ndim)
    size = output_size
    if not isinstance(repeats, Spec) and x.shape[axis] != UNKNOWN:
        size = x.shape[axis] * repeats
    return x.with_shape([*x.shape[:axis], size, *x.shape[axis + 1 :]])


@kernel(infer=_repeated_spec)
def repeat_interleave(
    x: torch.Tensor, repeats: Operand, axis: int, output_size: int | None = None
) -> torch.Tensor:
    """Each slice along `axis` so many times in a row."""
    return x.repeat_interleave(repeats, axis, output_size=output_size)


def _shard_spec(input: Spec, *_: int) -> Spec:
    check_index(input)
    return input.bare()


@kernel(infer=_shard_spec)
def shard_index(
    input: torch.Tensor, index_num: int, nshards: int, shard_id: int, ignore_value: int = -1
) -> torch.Tensor:
    """Each index's offset within shard `shard_id`, or `ignore_value` if it is in another."""
    check_index(input)
    if not 0 <= shard_id < nshards:
        raise ValueError(f"shard_id must be in [0, {nshards}), but received {shard_id}")
    if ((input < 0) | (input >= index_num)).any():
        raise IndexError(f"each index must be in [0, {index_num})")
    size = -(-index_num // nshards)
    return (input % size).masked_fill(input // size != shard_id, ignore_value)


@kernel(infer=lambda x, index, input_dims, *_: Spec(tuple(input_dims), torch.int64))
def strided_positions(
    x: torch.Tensor,
    index: Tensors,
    input_dims: list[int],
    input_strides: list[int],
    index_dims: list[int],
    index_strides: list[int],
    slice_offset: int,
) -> torch.Tensor:
    """The flat positions in `x` of a strided view, each moved on by a stride for each index.

    `index_strides` and `slice_offset` are in bytes. Each index runs over one of `index_dims`.
    """
    if not x.is_contiguous():
        raise ValueError("(InvalidArgument) a tensor that is indexed by strides must be contiguous")
    positions = x.new_full(input_dims, slice_offset // x.itemsize, dtype=torch.int64)
    for axis, (size, stride) in enumerate(zip(input_dims, input_strides, strict=True)):
        steps = torch.arange(size, device=x.device) * stride
        positions += steps.view(-1, *[1] * (len(input_dims) - 1 - axis))
    for own, size, stride in zip(index, index_dims, index_strides, strict=False):
        if ((own < -size) | (own >= size)).any():
            raise IndexError(f"(OutOfRange) an index does not fit an axis of size {size}")
        positions += own % size * (stride // x.itemsize)
    return positions
