"""What is known about a tensor before a program runs, and helpers for shape rules."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import torch

UNKNOWN = -1


@dataclass(frozen=True, slots=True)
class Spec:
    """A shape, with -1 for unknown sizes, and a dtype."""

    shape: tuple[int, ...]
    dtype: torch.dtype
    #: The elements of a small integer tensor, such as a shape, with None for those not known.
    values: tuple[int | None, ...] | None = None
    #: A tensor array: a list of tensors, which `shape` and `dtype` describe.
    array: bool = False

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def bare(self) -> Spec:
        """The same, with nothing known of the elements."""
        return self if self.values is None else Spec(self.shape, self.dtype)

    def with_shape(self, shape: Sequence[int | None]) -> Spec:
        """The same dtype in another shape. None stands for an unknown size."""
        return Spec(tuple(UNKNOWN if size is None else size for size in shape), self.dtype)

    def admits(self, shape: Sequence[int]) -> bool:
        """Whether a tensor of this `shape`, itself perhaps partly unknown, could be the same."""
        return len(shape) == len(self.shape) and all(
            a == b or UNKNOWN in (a, b) for a, b in zip(self.shape, shape, strict=True)
        )


def broadcast(*shapes: Sequence[int]) -> tuple[int, ...]:
    """The shape that these broadcast to."""
    result = []
    for axis in range(-max(map(len, shapes), default=0), 0):
        sizes = {shape[axis] for shape in shapes if len(shape) >= -axis} - {1}
        known = sizes - {UNKNOWN}
        if len(known) > 1:
            listed = " and ".join(str(list(shape)) for shape in shapes)
            raise ValueError(f"(InvalidArgument) the shapes {listed} cannot be broadcast together")
        result.append(next(iter(known or sizes or {1})))
    return tuple(result)


def common_shape(a: Sequence[int], b: Sequence[int]) -> tuple[int, ...]:
    """The sizes on which two shapes of one rank agree, and -1 elsewhere."""
    return tuple(m if m == n else UNKNOWN for m, n in zip(a, b, strict=True))
