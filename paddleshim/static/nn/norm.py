"""Normalisation layers, as functions that make their own parameters."""

from __future__ import annotations

import math
from typing import Any

from paddleshim._core import unique_name
from paddleshim._core.aliases import TensorLike
from paddleshim._core.errors import check_choice
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._kernels import norm as kernels
from paddleshim.framework.param_attr import ParamAttr, ParamAttrLike
from paddleshim.nn.initializer import Constant, Normal
from paddleshim.static.nn.building import Owner, activate, channels


def _affine(owner: Owner, size: int, param_attr: Any, bias_attr: Any) -> tuple[Any, Any]:
    return owner.widened().weight([size], param_attr, Constant(1.0)), owner.bias([size], bias_attr)


def _channels(x: Any, data_layout: str) -> int:
    check_choice("data_layout", data_layout, ("NCHW", "NHWC"))
    return channels(x, data_layout)


@public
def batch_norm(
    input: TensorLike,
    act: str | None = None,
    is_test: bool = False,
    momentum: Any = 0.9,
    epsilon: float = 1e-05,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    data_layout: str = "NCHW",
    in_place: bool = False,
    name: str | None = None,
    moving_mean_name: str | None = None,
    moving_variance_name: str | None = None,
    do_model_average_for_mean_and_var: bool = True,
    use_global_stats: bool = False,
) -> TensorLike:
    """Normalise each channel over the batch. `in_place` is a hint."""
    owner = Owner("batch_norm", name, input)
    size = _channels(input, data_layout)
    affine = _affine(owner, size, param_attr, bias_attr)
    fixed = {"trainable": False, "do_model_average": do_model_average_for_mean_and_var}
    mean = owner.weight([size], ParamAttr(moving_mean_name, Constant(0.0), **fixed))
    variance = owner.weight([size], ParamAttr(moving_variance_name, Constant(1.0), **fixed))
    options = is_test, momentum, epsilon, data_layout, use_global_stats, False
    return activate(kernels.batch_norm(input, mean, variance, *affine, *options), act)


@public
def layer_norm(
    input: TensorLike,
    scale: bool = True,
    shift: bool = True,
    begin_norm_axis: int = 1,
    epsilon: float = 1e-05,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    act: str | None = None,
    name: str | None = None,
) -> TensorLike:
    """Normalise over the axes from `begin_norm_axis` on."""
    owner = Owner("layer_norm", name, input)
    first = range(input.ndim)[begin_norm_axis]
    sizes = input.shape[first:]
    size = -1 if -1 in sizes else math.prod(sizes)
    affine = _affine(owner, size, param_attr if scale else False, bias_attr if shift else False)
    return activate(kernels.layer_norm(input, *affine, epsilon, first), act)


@public
def group_norm(
    input: TensorLike,
    groups: int,
    epsilon: float = 1e-05,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    act: str | None = None,
    data_layout: str = "NCHW",
    name: str | None = None,
) -> TensorLike:
    """Normalise each group of channels. It has a scale or a bias only if given its attribute."""
    unique_name.skip_unnamed(3)
    owner = Owner("group_norm", name, input)
    affine = _affine(owner, _channels(input, data_layout), param_attr or False, bias_attr or False)
    return activate(kernels.group_norm(input, *affine, epsilon, groups, data_layout), act)


@public
def instance_norm(
    input: TensorLike,
    epsilon: float = 1e-05,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    name: str | None = None,
) -> TensorLike:
    """Normalise each channel of each sample. It has parameters only if given both attributes."""
    owner = Owner("instance_norm", name, input)
    attrs = (param_attr, bias_attr) if param_attr and bias_attr else (False, False)
    affine = _affine(owner, channels(input, "NCHW"), *attrs)
    return kernels.instance_norm(input, *affine, epsilon, "NCHW")


@public
def spectral_norm(
    weight: Any, dim: int = 0, power_iters: int = 1, eps: float = 1e-12, name: str | None = None
) -> Any:
    """`weight` over an estimate of its largest singular value, with `dim` as the rows."""
    unique_name.skip_unnamed(1)
    owner = Owner("spectral_norm", name, weight)
    check_choice("dim", dim, (0, 1))
    rows = weight.shape[dim]
    u, v = (
        owner.weight([size], ParamAttr(trainable=False), Normal())
        for size in (rows, math.prod(weight.shape) // rows)
    )
    return kernels.spectral_norm(weight, u, v, dim, power_iters, eps)


export(globals())
