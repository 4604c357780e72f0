"""The layers with parameters whose arguments differ from those in `paddle.static.nn`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._core.aliases import DTypeLike, TensorLike, TensorOrList
from paddleshim._core.errors import check_choice
from paddleshim._core.namespace import export
from paddleshim._ir.program import default_main_program
from paddleshim._kernels import crf, shape
from paddleshim._ops.builders import apply
from paddleshim.fluid import input as whole_ids
from paddleshim.framework.param_attr import ParamAttr, ParamAttrLike
from paddleshim.nn.functional import elu, hsigmoid_loss, leaky_relu
from paddleshim.static import nn as current
from paddleshim.static.nn.building import Owner


def fc(
    input: TensorOrList,
    size: int,
    num_flatten_dims: int = 1,
    param_attr: Any = None,
    bias_attr: Any = None,
    act: str | None = None,
    name: str | None = None,
) -> Any:
    """A linear map of the axes from `num_flatten_dims` on. For a list, the sum of a map of each."""
    return current.fc(input, size, num_flatten_dims, param_attr, bias_attr, act, name=name)


def _without_last_axis(ids: Any, caller: str) -> Any:
    if ids.ndim == 0 or ids.shape[-1] not in (1, -1):
        raise ValueError(
            f"fluid.layers.{caller} takes ids whose last size is 1, but their shape is "
            f"{list(ids.shape)}; fluid.{caller} takes any shape"
        )
    return shape.flatten(ids, -2, -1) if ids.ndim > 1 else shape.reshape(ids, [])


def embedding(
    input: TensorLike,
    size: Sequence[int],
    is_sparse: bool = False,
    is_distributed: bool = False,
    padding_idx: int | None = None,
    param_attr: ParamAttrLike = None,
    dtype: DTypeLike = "float32",
) -> TensorLike:
    """The rows of a new table at the ids `input`, in place of their last axis, of size 1."""
    ids = _without_last_axis(input, "embedding")
    return current.embedding(ids, size, is_sparse, is_distributed, padding_idx, param_attr, dtype)


def one_hot(input: TensorLike, depth: Any, allow_out_of_range: bool = False) -> TensorLike:
    """Vectors that are 1 at each label, in place of the labels' last axis, of size 1."""
    return whole_ids.one_hot(_without_last_axis(input, "one_hot"), depth, allow_out_of_range)


def instance_norm(
    input: TensorLike,
    epsilon: float = 1e-05,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    name: str | None = None,
) -> TensorLike:
    """Normalise each channel of each sample, with a scale and a bias unless either is False."""
    scale, bias = [ParamAttr._to_attr(attr) for attr in (param_attr, bias_attr)]
    return current.instance_norm(input, epsilon, scale, bias, name=name)


def inplace_abn(
    input: TensorLike,
    act: str | None = None,
    is_test: bool = False,
    momentum: Any = 0.9,
    epsilon: float = 1e-05,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    data_layout: str = "NCHW",
    name: str | None = None,
    moving_mean_name: str | None = None,
    moving_variance_name: str | None = None,
    do_model_average_for_mean_and_var: bool = True,
    use_global_stats: bool = False,
    act_alpha: float = 1.0,
) -> TensorLike:
    """`batch_norm`, then "leaky_relu" or "elu" with `act_alpha`. The result replaces `input`."""
    activations = {"leaky_relu": leaky_relu, "elu": elu}
    check_choice("act", act, (None, "identity", *activations))
    first = is_test, momentum, epsilon, param_attr, bias_attr, data_layout, False
    kept = moving_mean_name, moving_variance_name, do_model_average_for_mean_and_var
    owner = Owner("inplace_abn", name, input).name
    y = current.batch_norm(input, None, *first, owner, *kept, use_global_stats)
    input._receive(activations[act](y, act_alpha) if act in activations else y)
    return input


def lstm(
    input: TensorLike,
    init_h: TensorLike,
    init_c: TensorLike,
    max_len: int,
    hidden_size: int,
    num_layers: int,
    dropout_prob: float = 0.0,
    is_bidirec: bool = False,
    is_test: bool = False,
    name: str | None = None,
    default_initializer: Any = None,
    seed: int = -1,
) -> tuple[TensorLike, TensorLike, TensorLike]:
    """cuDNN's LSTM over `[time, batch, size]`: its outputs, last states and last cells.

    One flat parameter holds every weight. `max_len` is a hint.
    """
    directions = 1 + bool(is_bidirec)
    widths = [input.shape[-1], *[directions * hidden_size] * (num_layers - 1)]
    count = sum(directions * 4 * hidden_size * (width + hidden_size + 2) for width in widths)
    weight = Owner("cudnn_lstm", name, input).weight([count], None, default_initializer)
    sizes = {"hidden_size": hidden_size, "num_layers": num_layers, "is_bidirec": is_bidirec}
    dropout = {"dropout_prob": dropout_prob, "is_test": is_test, "seed": max(seed, 0)}
    states = {"init_h": init_h, "init_c": init_c}
    return apply("cudnn_lstm", x=input, w=weight, **states, **sizes, **dropout)[:3]


def hsigmoid(
    input: TensorLike,
    label: TensorLike,
    num_classes: int,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    name: str | None = None,
    path_table: Any = None,
    path_code: Any = None,
    is_custom: bool = False,
    is_sparse: bool = False,
) -> TensorLike:
    """The hierarchical sigmoid loss. With `is_custom`, `num_classes` counts the inner nodes."""
    if is_custom == (path_table is None):
        raise ValueError("path_table and path_code are given exactly when is_custom is set")
    owner = Owner("hierarchical_sigmoid", name, input)
    nodes = num_classes if is_custom else num_classes - 1
    weights = owner.weight([nodes, input.shape[1]], param_attr), owner.bias([nodes, 1], bias_attr)
    sparse = is_sparse and is_custom  # the default tree is always dense
    return hsigmoid_loss(input, label, num_classes, *weights, path_table, path_code, sparse)


def linear_chain_crf(input: Any, label: Any, param_attr: Any = None, length: Any = None) -> Any:
    """The negative log-likelihood of each sequence of tags, under learnt transitions."""
    tags = input.shape[-1]
    transition = Owner("linear_chain_crf", None, input).weight([tags + 2, tags], param_attr)
    return crf.linear_chain_crf(input, transition, label, length)


def crf_decoding(input: TensorLike, param_attr: Any, label: Any = None, length: Any = None) -> Any:
    """The most likely tags under the transitions that `param_attr` names, or which are right."""
    transition = default_main_program().global_block().var(ParamAttr._to_attr(param_attr).name)
    return crf.crf_decoding(input, transition, label, length)


export(globals())
