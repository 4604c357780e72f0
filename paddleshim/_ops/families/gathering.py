"""Gathering and scattering by tensors of indices."""

from __future__ import annotations

from typing import Any

import torch

from paddleshim._core.spec import UNKNOWN
from paddleshim._core.tensor import TensorBase
from paddleshim._ir.node import Value
from paddleshim._ops.builders import as_dtype, builds, k, run, size_of
from paddleshim._ops.gradient_forms import recorded_otherwise
from paddleshim._ops.lowering import Lowering, decomposes, lowers
from paddleshim._ops.schema import Attribute as A
from paddleshim._ops.schema import define, hint, legacy_only, operand

define("gather", "x index", axis=operand(0, tensor="Axis"), overwrite=legacy_only(False, hint=True))
define("gather_nd index_sample", "x index")
define("index_select", "x index", axis=A(0, "dim"))
define("take_along_axis", "arr:Input indices:Index -> out:Result", axis=A(0, "Axis"))
recorded_otherwise("take_along_axis")
define("masked_select", "x mask -> out:Y")
define("nonzero:where_index", "condition=x")
define("restrict_nonzero:=nonzero", "condition=x", total_true_num=hint(0, type="long"))
define("multiplex", "inputs:X* index:Ids")
define("shard_index", "input:X", index_num=0, nshards=1, shard_id=0, ignore_value=-1)
define("scatter", "x index:Ids updates", overwrite=True)
define("scatter_nd_add", "x index updates")
define("index_add", "x index add_value=value", axis=0)
define("index_put", "x:x indices:indices* value:value -> out:out", accumulate=False)
define(
    "put_along_axis",
    "arr:Input indices:Index values:Value -> out:Result",
    axis=A(0, "Axis"),
    reduce=A("assign", "Reduce"),
    include_self=A(True, "Include_self"),
)


@builds("take_along_axis put_along_axis")
def _along_axis(name: str, **arguments: Any) -> Any:
    """Paddle's functions broadcast before they call these."""
    return run(name, broadcast=False, **arguments)


def _sizes_but(x: TensorBase, axis: int) -> list[Any]:
    return [-1 if at == axis else size_of(x, at) for at in range(x.ndim)]


def _broadcast_but(arr: TensorBase, indices: TensorBase, axis: int) -> Any:
    pairs = enumerate(zip(_sizes_but(arr, axis), _sizes_but(indices, axis), strict=True))
    shape = [-1 if at == axis else k.maximum(*sizes) for at, sizes in pairs]
    return k.expand(arr, shape), k.expand(indices, shape)


def _may_broadcast(arr: Value, indices: Value, axis: int) -> bool:
    pairs = enumerate(zip(arr.spec.shape, indices.spec.shape, strict=True))
    return any(at != axis and (m != n or m == UNKNOWN) for at, (m, n) in pairs)


@lowers("take_along_axis")
def _take_along_axis(to: Lowering, arr: Value, indices: Value, axis: int, broadcast: bool) -> Any:
    axis %= arr.spec.ndim or 1
    if broadcast and _may_broadcast(arr, indices, axis):
        arr, indices = to.inline(_broadcast_but, arr=arr, indices=indices, axis=axis)
    return to.same(arr=arr, indices=indices, axis=axis)


@lowers("put_along_axis")
def _put_along_axis(
    to: Lowering, arr: Value, indices: Value, values: Any, axis: int, broadcast: bool, **how: Any
) -> Any:
    axis, values = axis % (arr.spec.ndim or 1), to.tensor(values, arr.spec.dtype)
    if broadcast and _may_broadcast(arr, indices, axis):
        _, indices = to.inline(_broadcast_but, arr=arr, indices=indices, axis=axis)
    if broadcast or not values.spec.ndim:
        values = to.emit("expand", x=values, shape=to.emit("shape", input=indices))
    return to.same(arr=arr, indices=indices, values=values, axis=axis, **how)


@lowers("gather", "index_select")
def _gather(to: Lowering, x: Value, index: Value, axis: Any) -> Any:
    return to.same(x=x, index=index, axis=axis if isinstance(axis, Value) else axis % x.spec.ndim)


@lowers("index_add")
def _index_add(to: Lowering, value: Value, alpha: Any, **arguments: Any) -> Any:
    return to.same(
        value=value if alpha == 1 else to.emit("scale", x=value, scale=alpha), **arguments
    )


@decomposes("nonzero_by_axis")
def _nonzero_by_axis(x: TensorBase) -> Any:
    return k.unstack(k.nonzero(x), 1, x.ndim)


@decomposes("take")
def _take(x: TensorBase, index: TensorBase, mode: str) -> Any:
    index, count = as_dtype(index, torch.int64), k.numel(x)
    if mode == "wrap":
        index = k.remainder(index, count)
    elif mode == "clip":
        index = k.minimum(k.maximum(index, 0), k.subtract(count, 1))
    return k.getitem(k.flatten(x), (index,))


@decomposes("masked_scatter")
def _masked_scatter(x: TensorBase, mask: TensorBase, value: TensorBase) -> Any:
    mask = k.expand_as(mask, x)
    places = k.maximum(k.subtract(k.cumsum(k.cast(mask, torch.int64)), 1), 0)
    return k.where(mask, k.reshape(k.gather(k.flatten(value), places), k.shape(x)), x)


# Graphs

_RECEIVING = {"reduce_op": "SUM", "out_size": operand([0], type="longs", tensor="Out_size")}
_EDGES = "src_index:Src_index dst_index:Dst_index"
define("segment_pool", "x segment_ids -> out summed_ids~", pooltype="SUM")
define("send_u_recv:graph_send_recv", f"x {_EDGES} -> out dst_count:Dst_count~", **_RECEIVING)
define(
    "send_ue_recv:graph_send_ue_recv",
    f"x y {_EDGES} -> out dst_count:Dst_count~",
    message_op="ADD",
    **_RECEIVING,
)
define(
    "send_uv:graph_send_uv",
    "x:x y:y src_index:src_index dst_index:dst_index -> out:out",
    message_op="ADD",
)


def _message(x: TensorBase, y: TensorBase, message_op: str) -> Any:
    """The axes after the first, which is the edges', broadcast."""
    rank = max(x.ndim, y.ndim, 2)
    x, y = (k.unsqueeze(t, [1] * (rank - t.ndim)) if t.ndim < rank else t for t in (x, y))
    return k.add(x, y) if message_op == "ADD" else k.multiply(x, y)


@builds("send_uv")
def _send_uv(x: Any, y: Any, src_index: Any, dst_index: Any, message_op: str) -> Any:
    return _message(k.gather(x, src_index), k.gather(y, dst_index), message_op)


@builds("send_u_recv send_ue_recv")
def _send(
    _: str, x: Any, src_index: Any, dst_index: Any, reduce_op: str, out_size: Any, **edges: Any
) -> Any:
    messages, size = k.gather(x, src_index), out_size[0] if isinstance(out_size, list) else out_size
    messages = _message(messages, **edges) if edges else messages
    return k.receive_messages(messages, dst_index, x, reduce_op, size)


@lowers("receive_messages")
def _receive(to: Lowering, messages: Value, nodes: Value, out_size: Any, **given: Any) -> Any:
    def edges_and_size(messages: Any, nodes: Any, size: Any) -> Any:
        edges = k.arange(0, size_of(messages, 0), 1, given["dst_index"].spec.dtype)
        size = (
            as_dtype(size, torch.int64)
            if isinstance(size, TensorBase)
            else k.full([], size, torch.int64)
        )
        return edges, k.reshape(k.where(k.greater_than(size, 0), size, size_of(nodes, 0)), [1])

    edges, size = to.inline(edges_and_size, messages=messages, nodes=nodes, size=out_size)
    return to.emit("send_u_recv", x=messages, src_index=edges, out_size=size, **given)


decomposes("last_gradient_wins")(lambda rows, index: k.assign(rows))
decomposes("clip_gradient")(lambda x, low, high: k.assign(x))
decomposes("sharing_gradient")(lambda y, x: k.assign(y))
