"""Making parameters, in either mode."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import torch

from paddleshim._core import unique_name
from paddleshim._core.dtype import as_torch, default_dtype, differentiable
from paddleshim._core.namespace import export
from paddleshim._core.parameter import EagerParamBase, persistent
from paddleshim._core.tensor import Tensor
from paddleshim._ir.program import default_main_program
from paddleshim._kernels.axes import AssertedError
from paddleshim.framework.initializers.base import GLOBAL_INITIALIZERS
from paddleshim.framework.initializers.fixed import Constant
from paddleshim.framework.initializers.random import XavierUniform
from paddleshim.framework.param_attr import ParamAttr


def _initializer(attr: ParamAttr, dtype: torch.dtype, is_bias: bool, default: Any) -> Any:
    chosen = attr.initializer or GLOBAL_INITIALIZERS["bias" if is_bias else "weight"] or default
    if chosen is not None:
        return chosen
    if is_bias:
        return Constant(0.0)
    if not differentiable(dtype):
        raise TypeError("a parameter that is not of a float dtype needs an initializer")
    return XavierUniform()


def make_parameter(
    owner: str,
    shape: Sequence[int],
    dtype: Any = None,
    attr: Any = None,
    is_bias: bool = False,
    default_initializer: Any = None,
) -> Any:
    """A parameter named `OWNER.w_N` or `OWNER.b_N` unless `attr` names it. None if it is False."""
    attr = ParamAttr._to_attr(attr)
    if attr is False:
        return None
    if not isinstance(attr, ParamAttr):
        raise TypeError("one parameter takes one ParamAttr, not a list")
    dtype = default_dtype() if dtype is None else as_torch(dtype)
    if hasattr(attr, "_compose"):  # a WeightNormParamAttr stands for a function of two parameters
        return attr._compose(owner, shape, dtype, default_initializer)
    initializer = _initializer(attr, dtype, is_bias, default_initializer)
    name = attr.name or unique_name.generate(f"{owner}.{'b' if is_bias else 'w'}")

    def initialize(parameter: Any) -> None:
        initializer(parameter, default_main_program().current_block())

    if min(map(int, shape), default=0) < 0:
        raise AssertedError(f"every size of {name} must be known, but its shape is {list(shape)}")
    parameter = persistent(name, shape, dtype, initialize, parameter=True)
    parameter.trainable = attr.trainable
    parameter.optimize_attr = {"learning_rate": attr.learning_rate}
    parameter.regularizer = attr.regularizer
    parameter.do_model_average = attr.do_model_average
    parameter.need_clip = attr.need_clip
    if LazyGuard.depth:
        parameter.initialize = functools.partial(initialize, parameter)
    return parameter


def create_parameter(
    shape: Sequence[int],
    dtype: Any,
    name: str | None = None,
    attr: Any = None,
    is_bias: bool = False,
    default_initializer: Any = None,
) -> Any:
    """A parameter that belongs to no layer."""
    if not hasattr(shape, "__len__") or not all(hasattr(size, "__index__") for size in shape):
        raise TypeError(f"shape must be a list of ints, but received {shape!r}")
    if default_initializer is not None and not callable(default_initializer):
        raise TypeError(f"default_initializer must be an Initializer, not {default_initializer!r}")
    owner = name or unique_name.generate("create_parameter")
    attr = ParamAttr(name=name) if attr is None else attr
    return make_parameter(owner, shape, dtype, attr, is_bias, default_initializer)


class _IsParameter(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, EagerParamBase)


class Parameter(metaclass=_IsParameter):
    """`nn.Parameter(tensor)`: a parameter with a copy of the tensor's elements."""

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = True) -> Any:
        data = Tensor() if data is None else data
        name = unique_name.generate("_eager_param_base")
        parameter = EagerParamBase([], data.dtype, name=name)
        parameter._t = data._t.detach().clone()
        parameter.trainable = requires_grad
        return parameter


class LazyGuard:
    """Parameters made within it have `initialize()`, which draws their values again.

    Unlike Paddle's, they also hold values from the start.
    """

    depth = 0

    def __enter__(self) -> None:
        LazyGuard.depth += 1

    def __exit__(self, *_: object) -> None:
        LazyGuard.depth -= 1


export(globals())
