"""Fully connected layers, embeddings and their kin, as functions."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

from paddleshim._core import nest
from paddleshim._core.aliases import DTypeLike, TensorLike, TensorOrList
from paddleshim._core.dtype import as_torch
from paddleshim._core.errors import check_choice
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._core.versions import release
from paddleshim._kernels import dense, elementwise, sequences, shape
from paddleshim._kernels.spatial import ALL_FORMATS
from paddleshim.framework.param_attr import ParamAttrLike
from paddleshim.nn.functional import activation
from paddleshim.nn.functional import input as ids
from paddleshim.nn.initializer import Constant
from paddleshim.static.nn.building import Owner, activate


def _mapped(x: Any, weight: Any, first: int, bias: Any) -> Any:
    if not release.trusts_ranks:
        return dense.flat_linear(x, weight, bias, first)
    return dense.linear(x if first == x.ndim - 1 else shape.flatten(x, first, -1), weight, bias)


@public
def fc(
    x: TensorOrList,
    size: int,
    num_flatten_dims: int = 1,
    weight_attr: Any = None,
    bias_attr: Any = None,
    activation: str | None = None,
    name: str | None = None,
) -> TensorLike:
    """A linear map of the axes from `num_flatten_dims` on. For a list, the sum of a map of each."""
    inputs, attrs = nest.listed(x), nest.listed(weight_attr) or [None]
    owner = Owner("fc", name, inputs[0])
    if len(attrs) not in (1, len(inputs)):
        raise ValueError(f"fc() has {len(inputs)} inputs, but {len(attrs)} weight attributes")
    maps = []
    for item, attr in zip(inputs, attrs * (len(inputs) // len(attrs)), strict=True):
        first = item.ndim - 1 if num_flatten_dims == -1 else num_flatten_dims
        sizes = item.shape[first:]
        if not 0 <= first < item.ndim or -1 in sizes:
            raise ValueError(
                f"fc() needs known sizes from axis {first} on, but the shape is {list(item.shape)}"
            )
        maps.append((item, owner.weight([math.prod(sizes), size], attr), first))
    biases = [owner.bias([size], bias_attr), *[None] * (len(maps) - 1)]
    terms = [_mapped(*given, bias) for given, bias in zip(maps, biases, strict=True)]
    return activate(functools.reduce(elementwise.add, terms), activation)


@public
def embedding(
    input: TensorLike,
    size: Sequence[int],
    is_sparse: bool = False,
    is_distributed: bool = False,
    padding_idx: int | None = None,
    param_attr: ParamAttrLike = None,
    dtype: DTypeLike = "float32",
) -> TensorLike:
    """The rows at the ids `input` of a new table of the shape `size`."""
    if is_distributed:
        raise NotImplementedError("is_distributed=True needs a parameter server")
    owner = Owner("embedding", None, input)
    owner.dtype = as_torch(dtype)
    return ids.embedding(input, owner.weight(size, param_attr), padding_idx, sparse=is_sparse)


@public
def bilinear_tensor_product(
    x: TensorLike,
    y: TensorLike,
    size: int,
    act: str | None = None,
    name: str | None = None,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
) -> TensorLike:
    """`x @ weight[k] @ y + bias[k]` for each row, and each `k` below `size`."""
    owner = Owner("bilinear_tensor_product", name, x)
    if x.ndim != 2 or y.ndim != 2:
        raise ValueError(f"x and y must be matrices, but have the shapes {x.shape} and {y.shape}")
    weight = owner.weight([size, x.shape[1], y.shape[1]], param_attr)
    return activate(dense.bilinear(x, y, weight, owner.bias([1, size], bias_attr)), act)


def _slope_shape(mode: str, sizes: Sequence[int], data_format: str) -> list[int]:
    check_choice("mode", mode, ("all", "channel", "element"))
    if mode != "all" and len(sizes) < 2:
        raise ValueError(f"the mode {mode!r} needs two axes or more, not the shape {list(sizes)}")
    if mode == "channel":
        check_choice("data_format", data_format, ("NC", *ALL_FORMATS))
        return [1, sizes[1], 1, 1] if data_format[1] == "C" else [1, 1, 1, sizes[-1]]
    return [1] if mode == "all" else [1, *sizes[1:]]


def _rectify(x: Any, slope: Any, mode: str, data_format: str) -> Any:
    if mode == "all":
        return activation.prelu(x, slope)
    if mode == "channel":
        return activation.prelu(x, shape.reshape(slope, [-1]), data_format)
    rows = activation.prelu(shape.flatten(x, 1, -1), shape.reshape(slope, [-1]))
    return shape.reshape(rows, [0, *slope.shape[1:]])


@public
def prelu(
    x: Any, mode: str, param_attr: Any = None, data_format: str = "NCHW", name: str | None = None
) -> Any:
    """A leaky ReLU that learns one slope for "all", or one for each "channel" or "element"."""
    owner = Owner("prelu", name, x)
    slope = owner.weight(_slope_shape(mode, x.shape, data_format), param_attr, Constant(0.25))
    return _rectify(x, slope, mode, data_format)


@public
def row_conv(
    input: TensorLike, future_context_size: int, param_attr: Any = None, act: str | None = None
) -> TensorLike:
    """A weighted sum of each step and those after it, in sequences or `[batch, time, width]`."""
    owner = Owner("row_conv", None, input)
    weight = owner.weight([future_context_size + 1, input.shape[-1]], param_attr)
    return activate(sequences.row_conv(input, weight), act)


export(globals())
