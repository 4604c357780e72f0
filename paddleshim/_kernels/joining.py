"""Operators that join tensors or take them apart."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from paddleshim._core.arguments import Int, Ints, Tensors
from paddleshim._core.dtype import dtype_name
from paddleshim._core.kernel import kernel
from paddleshim._core.lod import Lod, joined, lod_of
from paddleshim._core.spec import UNKNOWN, Spec, broadcast
from paddleshim._kernels.axes import positive_axis, unknown, viewable


class MixedDtypeError(ValueError, TypeError):
    """Paddle raises ValueError for this in eager mode and TypeError in static mode."""


def check_one_dtype(parts: Sequence[Any]) -> None:
    """Refuse tensors of several dtypes, which torch would promote."""
    if not parts:
        raise ValueError("(InvalidArgument) expected one tensor or more, but got empty list")
    dtype = parts[0].dtype
    for part in parts:
        if part.dtype is not dtype:
            raise MixedDtypeError(
                "(InvalidArgument) the tensors must have one dtype, but received "
                f"{dtype_name(dtype)} and {dtype_name(part.dtype)}"
            )


def _agreed(parts: Sequence[Spec], free: int | None = None) -> list[int]:
    """The sizes that all parts have, and their sum along the `free` axis."""
    check_one_dtype(parts)
    shapes = [list(part.shape) for part in parts]
    if len(set(map(len, shapes))) > 1:
        raise ValueError(f"(InvalidArgument) the shapes {shapes} must have one rank")
    result = []
    for axis, column in enumerate(zip(*shapes, strict=True)):
        known = set(column) - {UNKNOWN}
        if axis == free:
            result.append(UNKNOWN if UNKNOWN in column else sum(column))
        elif len(known) > 1:
            raise ValueError(f"(InvalidArgument) the shapes {shapes} differ along axis {axis}")
        else:
            result.append(max(known, default=UNKNOWN))
    return result


def _copies(parts: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    return [part.clone(memory_format=torch.contiguous_format) for part in parts]


def _concat_spec(x: list[Spec], axis: int | None) -> Spec:
    check_one_dtype(x)
    if axis is None:
        return unknown(x[0].ndim, x[0].dtype)
    return x[0].with_shape(_agreed(x, positive_axis(axis, x[0].ndim)))


def _concat_lod(x: list[torch.Tensor], axis: int) -> Lod:
    return joined([lod_of(item) for item in x]) if axis in (0, -x[0].ndim) else lod_of(x[0])


@kernel(infer=_concat_spec, moves=True, shards="concat", primitive="concat_p", lod=_concat_lod)
def concat(x: Tensors, axis: Int = 0) -> torch.Tensor:
    """Join tensors along an existing axis."""
    check_one_dtype(x)
    return torch.cat(x, axis)  # type: ignore[arg-type]


def _stack_spec(x: list[Spec], axis: int | None) -> Spec:
    shape = _agreed(x)
    if axis is None:
        return unknown(len(shape) + 1, x[0].dtype)
    shape.insert(positive_axis(axis, len(shape) + 1), len(x))
    return x[0].with_shape(shape)


@kernel(infer=_stack_spec, moves=True)
def stack(x: Tensors, axis: Int = 0) -> torch.Tensor:
    """Join tensors of one shape along a new axis."""
    check_one_dtype(x)
    return torch.stack(x, axis)  # type: ignore[arg-type]


def _sections(size: int, num_or_sections: Any) -> list[Any]:
    """The size of each part of an axis, None where it is not known."""
    if not isinstance(num_or_sections, list):
        count = num_or_sections
        if count is None:
            raise ValueError("the number of parts must be known when the program is recorded")
        if count < 1 or (size != UNKNOWN and size % count):
            raise ValueError(f"(InvalidArgument) cannot split a size of {size} evenly in {count}")
        return [None if size == UNKNOWN else size // count] * count
    if size == 0:  # as in Paddle, every part of nothing is empty
        return [0] * len(num_or_sections)
    given = [section for section in num_or_sections if section != -1]
    free = len(num_or_sections) - len(given)
    rest = None if size == UNKNOWN or None in given else size - sum(given)
    if free > 1 or (rest and (rest < 0 or not free)):
        raise ValueError(
            f"(InvalidArgument) the sections {num_or_sections} must add up to {size}, "
            "and at most one may be -1"
        )
    return [rest if section == -1 else section for section in num_or_sections]


def _split_spec(x: Spec, num_or_sections: Any, axis: int | None) -> list[Spec]:
    if axis is None:
        return [unknown(x.ndim, x.dtype) for _ in _sections(UNKNOWN, num_or_sections)]
    axis = positive_axis(axis, x.ndim)
    before, size, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    return [x.with_shape([*before, part, *after]) for part in _sections(size, num_or_sections)]


@kernel(infer=_split_spec, moves=True, shards="other_axes", primitive="split_p")
def split(x: torch.Tensor, num_or_sections: Ints, axis: Int = 0) -> list[torch.Tensor]:
    """Copies of so many equal parts, or of parts with these sizes, one of which may be -1."""
    return _copies(x.split_with_sizes(_sections(x.size(axis), num_or_sections), axis))


@kernel(moves=True)
def tensor_split(x: torch.Tensor, num_or_indices: Ints, axis: Int = 0) -> list[torch.Tensor]:
    """Copies of so many nearly equal parts, or views of the parts between these indices."""
    parts = viewable(x).tensor_split(num_or_indices, axis)
    return list(parts) if isinstance(num_or_indices, list) else _copies(parts)


def _unbind_spec(x: Spec, axis: int, num: int | None = None) -> list[Spec]:
    axis = positive_axis(axis, x.ndim)
    count = x.shape[axis] if num is None else num
    if count == UNKNOWN:
        raise ValueError(f"the size of axis {axis} must be known, since it counts the results")
    return [x.with_shape(x.shape[:axis] + x.shape[axis + 1 :]) for _ in range(count)]


@kernel(infer=_unbind_spec, moves=True)
def unbind(input: torch.Tensor, axis: int = 0) -> list[torch.Tensor]:
    """A view of each slice along `axis`."""
    return list(viewable(input).unbind(axis))


@kernel(infer=_unbind_spec, moves=True)
def unstack(x: torch.Tensor, axis: int = 0, num: int | None = None) -> list[torch.Tensor]:
    """A copy of each slice along `axis`, of which there must be `num`."""
    if num not in (None, x.size(axis)):
        raise ValueError(f"(InvalidArgument) num is {num}, but the axis has size {x.size(axis)}")
    return _copies(x.unbind(axis))


def _broadcast_specs(input: list[Spec]) -> list[Spec]:
    shape = broadcast(*(part.shape for part in input))
    return [part.with_shape(shape) for part in input]


@kernel(infer=_broadcast_specs, integer_gradient=True)
def broadcast_tensors(input: Tensors) -> list[torch.Tensor]:
    """A copy of each tensor, broadcast to their common shape."""
    return _copies(torch.broadcast_tensors(*input))


@kernel(integer_gradient=True)
def meshgrid(inputs: Tensors, indexing: str = "ij") -> list[torch.Tensor]:
    """The coordinates of each point of the grid over these vectors."""
    return _copies(torch.meshgrid(*inputs, indexing=indexing))


@kernel
def block_diag(inputs: Tensors) -> torch.Tensor:
    """A matrix with these along its diagonal."""
    check_one_dtype(inputs)
    return torch.block_diag(*inputs)
