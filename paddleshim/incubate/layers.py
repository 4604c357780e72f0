"""`paddle.incubate.layers`: small operators of recommendation models."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

from paddleshim._core import nest
from paddleshim._core.aliases import DTypeLike, IntLike, TensorLike
from paddleshim._core.namespace import alias_module, export
from paddleshim._kernels import legacy
from paddleshim._ops.by_name import operator
from paddleshim.base.layer_helper import LayerHelper
from paddleshim.framework.param_attr import ParamAttrLike


def shuffle_batch(x: TensorLike, seed: IntLike | None = None) -> TensorLike:
    """The rows of `x`, which lie along its last axis, in a random order."""
    return legacy.shuffle_batch(x, seed)


def partial_concat(input: Sequence[Any], start_index: int = 0, length: int = -1) -> TensorLike:
    """The same `length` columns of each matrix, side by side."""
    return operator("partial_concat")(list(nest.listed(input)), start_index, length)


def partial_sum(input: Sequence[Any], start_index: int = 0, length: int = -1) -> TensorLike:
    """The sum of the same `length` columns of each matrix."""
    return operator("partial_sum")(list(nest.listed(input)), start_index, length)


def tdm_child(
    x: TensorLike,
    node_nums: int,
    child_nums: int,
    param_attr: ParamAttrLike = None,
    dtype: DTypeLike = "int32",
) -> tuple[TensorLike, TensorLike]:
    """The children of each node of a tree that a parameter holds, and whether each is a leaf."""
    shape = [node_nums, 3 + child_nums]
    tree = LayerHelper("tdm_child").create_parameter(param_attr, shape, dtype, True, None, True)
    return operator("tdm_child")(x, tree, child_nums, dtype)


def batch_fc(
    input: TensorLike,
    param_size: Sequence[int],
    param_attr: ParamAttrLike,
    bias_size: Sequence[int],
    bias_attr: ParamAttrLike,
    act: str | None = None,
) -> TensorLike:
    """A dense layer for each slot of `[slots, rows, features]`."""
    helper = LayerHelper("batch_fc", act=act)
    weight = helper.create_parameter(param_attr, param_size, input.dtype)
    bias = helper.create_parameter(bias_attr, bias_size, input.dtype)
    return helper.append_activation(operator("batch_fc")(input, weight, bias))


def correlation(
    x: TensorLike,
    y: TensorLike,
    pad_size: int,
    kernel_size: int,
    max_displacement: int,
    stride1: int,
    stride2: int,
    corr_type_multiply: int = 1,
) -> TensorLike:
    """The cost volume of two feature maps, with a channel for each displacement."""
    window = pad_size, kernel_size, max_displacement, stride1, stride2
    return operator("correlation")(x, y, *window, corr_type_multiply)


alias_module(f"{__name__}.nn", sys.modules[__name__])
export(globals())
