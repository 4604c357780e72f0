"""Layers of text matching and tree models, each one of Paddle's operators."""

from __future__ import annotations

from collections.abc import Sequence

from paddleshim._core.aliases import DTypeLike, TensorLike
from paddleshim._core.dtype import as_torch
from paddleshim._core.errors import check_choice
from paddleshim._core.namespace import export
from paddleshim._core.tensor import TensorBase
from paddleshim._ops.builders import apply
from paddleshim.base.layer_helper import LayerHelper
from paddleshim.framework.param_attr import ParamAttrLike
from paddleshim.nn.initializer import Constant
from paddleshim.static.nn.building import Owner, activate


def fused_elemwise_activation(
    x: TensorBase,
    y: TensorBase,
    functor_list: Sequence[str] | str,
    axis: int = -1,
    scale: float = 0.0,
    save_intermediate_out: bool = True,
) -> TensorLike:
    """A binary and a unary operator, by their names, of which the second is applied first."""
    names = functor_list.split(",") if isinstance(functor_list, str) else list(functor_list)
    if len(names) != 2:
        raise ValueError(f"functor_list must name two operators, but is {functor_list!r}")
    options = {"functor_list": names, "axis": axis, "scale": scale}
    return apply("fused_elemwise_activation", x=x, y=y, **options)[0]


def fused_embedding_seq_pool(
    input: TensorBase,
    size: Sequence[int],
    is_sparse: bool = False,
    padding_idx: int | None = None,
    combiner: str = "sum",
    param_attr: ParamAttrLike = None,
    dtype: DTypeLike = "float32",
) -> TensorLike:
    """For each sequence of ids, the sum of their rows in a new table."""
    check_choice("combiner", combiner, ["sum"])
    table = LayerHelper("fused_embedding_seq_pool").create_parameter(param_attr, size, dtype)
    padding = -1 if padding_idx is None else padding_idx % size[0]
    options = {"padding_idx": padding, "is_sparse": is_sparse}
    return apply("fused_embedding_seq_pool", w=table, ids=input, **options)


def match_matrix_tensor(
    x: TensorBase,
    y: TensorBase,
    channel_num: int,
    act: str | None = None,
    param_attr: ParamAttrLike = None,
    dtype: DTypeLike = "float32",
    name: str | None = None,
) -> tuple[TensorLike, TensorLike]:
    """`x @ w[k] @ y.T` for each pair of sequences and each channel `k`, and also `x @ w`."""
    sizes = [x.shape[-1], channel_num, y.shape[-1]]
    w = LayerHelper("match_matrix_tensor", name=name).create_parameter(param_attr, sizes, dtype)
    matches, mapped = apply("match_matrix_tensor", x=x, y=y, w=w, dim_t=channel_num)
    return activate(matches, act), mapped


def tree_conv(
    nodes_vector: TensorBase,
    edge_set: TensorBase,
    output_size: int,
    num_filters: int = 1,
    max_depth: int = 2,
    act: str | None = "tanh",
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    name: str | None = None,
) -> TensorLike:
    """A convolution over each node of a tree and its descendants down to `max_depth`."""
    owner = Owner("tree_conv", name, nodes_vector)
    filter = owner.weight([nodes_vector.shape[2], 3, output_size, num_filters], param_attr)
    tree = {"nodes_vector": nodes_vector, "edge_set": edge_set, "max_depth": max_depth}
    y = apply("tree_conv", filter=filter, **tree)
    bias = owner.bias(y.shape[1:], bias_attr)
    return activate(y if bias is None else y + bias, act)


def tdm_child(
    x: TensorBase,
    node_nums: int,
    child_nums: int,
    param_attr: ParamAttrLike = None,
    dtype: DTypeLike = "int32",
) -> tuple[TensorLike, TensorLike]:
    """The children of each node in the tree that `param_attr` holds, and which are leaves."""
    sizes = [node_nums, 3 + child_nums]
    tree = LayerHelper("tdm_child").create_parameter(param_attr, sizes, dtype, False, Constant(0))
    return apply("tdm_child", x=x, tree_info=tree, child_nums=child_nums, dtype=as_torch(dtype))


export(globals())
