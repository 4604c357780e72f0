"""Operators that read or change a tensor's shape."""

from __future__ import annotations

import math

import torch

from paddleshim._core.arguments import Ints
from paddleshim._core.kernel import kernel
from paddleshim._core.spec import UNKNOWN, Spec


def _shape_spec(x: Spec) -> Spec:
    return Spec((x.ndim,), torch.int64, tuple(None if n == UNKNOWN else n for n in x.shape))


@kernel(infer=_shape_spec)
def shape(x: torch.Tensor) -> torch.Tensor:
    """The sizes of `x`, as a tensor."""
    return torch.tensor(x.shape, dtype=torch.int64, device=x.device)


def _copy_zeros(shape: list[int], sizes: tuple[int, ...]) -> list[int]:
    """A 0 copies the size of that axis, except that an empty tensor takes it literally."""
    if 0 in sizes:
        return shape
    if 0 in shape[len(sizes) :]:
        raise ValueError(f"(InvalidArgument) a 0 in {shape} has no axis of {list(sizes)} to copy")
    return [sizes[axis] if size == 0 else size for axis, size in enumerate(shape)]


def _reshape_spec(x: Spec, shape: list[int]) -> Spec:
    if shape.count(-1) > 1 or any(size is not None and size < -1 for size in shape):
        raise ValueError(f"(InvalidArgument) only one size of {shape} may be -1, and none less")
    target = x.with_shape(_copy_zeros(shape, x.shape))
    # Axes that are copied cancel, known or not.
    copied = {axis for axis, size in enumerate(shape) if size == 0 and 0 not in x.shape}
    have = [size for axis, size in enumerate(x.shape) if axis not in copied]
    want = [size for axis, size in enumerate(shape) if axis not in copied]
    if UNKNOWN in have or None in want:
        return target
    try:
        sizes = iter(torch.empty(math.prod(have), device="meta").view(want).shape)
    except RuntimeError:
        raise ValueError(f"(InvalidArgument) cannot reshape {list(x.shape)} to {shape}") from None
    return x.with_shape(
        [n if axis in copied else next(sizes) for axis, n in enumerate(target.shape)]
    )


@kernel(infer=_reshape_spec, moves=True)
def reshape(x: torch.Tensor, shape: Ints) -> torch.Tensor:
    """The same elements in another shape, sharing memory where possible. 0 copies a size."""
    return torch.reshape(x, _copy_zeros(shape, x.shape) if 0 in shape else shape)
