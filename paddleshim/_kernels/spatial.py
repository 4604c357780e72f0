"""Checking and normalising the arguments that describe images and windows on them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from paddleshim._core.arguments import NotATensorError
from paddleshim._core.errors import check_choice
from paddleshim._core.tensor import TensorBase
from paddleshim._kernels.axes import AssertedError
from paddleshim._kernels.shape import squeeze, unsqueeze

#: The layouts for each number of spatial axes, channels first and then channels last.
FORMATS = {1: ("NCL", "NLC"), 2: ("NCHW", "NHWC"), 3: ("NCDHW", "NDHWC")}
ALL_FORMATS = tuple(name for names in FORMATS.values() for name in names)


def rank(x: Any, name: str = "the input") -> int:
    """The number of axes of a tensor argument."""
    if not isinstance(x, TensorBase):
        raise NotATensorError(f"{name} must be a Tensor, but received {type(x).__name__}")
    return x.ndim


def check_format(dims: int, data_format: str) -> None:
    """Refuse a layout that does not have `dims` spatial axes."""
    check_choice("data_format", data_format, FORMATS[dims])


def check_image(x: Any, dims: int, data_format: str | None = None, name: str = "the input") -> None:
    """Refuse anything but a batch with `dims` spatial axes, in a layout that has as many."""
    if data_format is not None:
        check_format(dims, data_format)
    if rank(x, name) != dims + 2:
        raise ValueError(f"{name} must be {dims + 2}-D, but its shape is {list(x.shape)}")


def per_axis(value: Any, dims: int, name: str, least: int = 1) -> list[int]:
    """An int for each axis, from one int or a sequence."""
    if type(value) is int:
        items = [value] * dims
    else:
        items = list(value) if hasattr(value, "__iter__") else [value] * dims
        if len(items) != dims or not all(isinstance(item, (int, np.integer)) for item in items):
            raise AssertedError(f"{name} must be an int or {dims} ints, but received {value!r}")
        items = [int(item) for item in items]
    if min(items) < least:
        raise AssertedError(f"{name} must be at least {least}, but received {value!r}")
    return items


def sizes(value: Any, dims: int, name: str) -> list[Any]:
    """A size for each axis, where sizes may be tensors. None, for the input's size, becomes -1."""
    if isinstance(value, TensorBase) and value.ndim:
        items = [value[i] for i in range(value.shape[0])] if value.shape[0] > 1 else [value] * dims
    else:
        items = list(value) if isinstance(value, (list, tuple, np.ndarray)) else [value] * dims
    if len(items) != dims or value is None or any(isinstance(i, (str, float)) for i in items):
        raise ValueError(f"{name} must give {dims} size(s), but received {value!r}")
    return [-1 if item is None else item for item in items]


def padding(value: Any, dims: int, data_format: str) -> tuple[list[int], str]:
    """Any of Paddle's forms of padding, as the kernels' `paddings` and `padding_algorithm`."""
    if isinstance(value, str):
        check_choice("padding", value.upper(), ("SAME", "VALID"))
        return [0] * dims, value.upper()
    if not isinstance(value, (list, tuple)) or len(value) == dims:
        return per_axis(value, dims, "padding", 0), "EXPLICIT"
    if len(value) == dims + 2 and all(isinstance(pair, (list, tuple)) for pair in value):
        pairs = [per_axis(pair, 2, "padding", 0) for pair in value]
        if pairs.pop(1 if data_format[1] == "C" else -1) != [0, 0] or pairs.pop(0) != [0, 0]:
            raise ValueError(f"the batch and the channels cannot be padded, as {value} asks")
        value = [side for pair in pairs for side in pair]
    sides = per_axis(value, 2 * dims, "padding", 0)
    return sides[::2] if sides[::2] == sides[1::2] else sides, "EXPLICIT"


def positional(
    start: int, names: tuple[str, ...], unless: tuple[type, ...] = ()
) -> Callable[..., Any]:
    """Take a second order of arguments, torch's or an older Paddle's: `names`, from `start` on.

    They are in the signature's own order if the first of them has one of the types `unless`.
    """

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            if not start < len(args) <= start + len(names) or type(args[start]) in unless:
                return function(*args, **kwargs)
            return function(*args[:start], **dict(zip(names, args[start:], strict=False)), **kwargs)

        return call

    return decorate


class AsImage:
    """Paddle has no operators for sequences: a sequence goes through as an image one pixel high.

    For images and volumes, every method leaves its argument as it is.
    """

    def __init__(self, dims: int, data_format: str) -> None:
        last = data_format[1] != "C"
        self.axis = None if dims > 1 else 1 if last else 2
        self.data_format = FORMATS[max(dims, 2)][last]

    def to_image(self, x: Any, axis: int | None = None) -> Any:
        return x if self.axis is None else unsqueeze(x, axis or self.axis)

    def from_image(self, y: Any) -> Any:
        return y if self.axis is None else squeeze(y, self.axis)

    def axes(self, values: list[Any], neutral: int = 1) -> list[Any]:
        """A per-axis attribute, such as strides, with `neutral` put in for the added axis."""
        return values if self.axis is None else [neutral] * len(values) + values
