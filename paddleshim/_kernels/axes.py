"""Checks on the shapes and axes that kernels are given. They serve tensors and specs alike."""

from __future__ import annotations

import operator
from typing import Any

import torch

from paddleshim._core.spec import UNKNOWN, Spec


def listed(value: Any) -> list[Any]:
    """`Ints` as a list: a single number stands for a list of one."""
    return value if isinstance(value, list) else [value]


def sizes(shape: Any) -> list[Any]:
    """The shape of a new tensor. Sizes that are not known yet are None."""
    shape = listed(shape)
    for size in shape:
        if size is not None and size < 0:
            raise ValueError(
                f"(InvalidArgument) each size is expected to be no less than 0, "
                f"but the shape is {shape}"
            )
    return shape


def new_spec(shape: Any, dtype: torch.dtype) -> Spec:
    """The spec of a new tensor."""
    return Spec((), dtype).with_shape(sizes(shape))


def unknown(ndim: int, dtype: torch.dtype) -> Spec:
    """A spec of which only the rank is known."""
    return Spec((UNKNOWN,) * ndim, dtype)


def positive_axis(axis: int, ndim: int) -> int:
    """An axis counted from the front."""
    if not -ndim <= operator.index(axis) < ndim:
        raise ValueError(
            f"(InvalidArgument) the axis must be in [{-ndim}, {ndim}), but received {axis}"
        )
    return axis % ndim


class AssertedError(ValueError, AssertionError):
    """A bad argument that Paddle refuses with an `assert`."""


def viewable(x: torch.Tensor) -> torch.Tensor:
    """The tensor to take a view of. Under `no_grad`, torch's view would still want gradients."""
    return x.detach() if x.requires_grad and not torch.is_grad_enabled() else x
