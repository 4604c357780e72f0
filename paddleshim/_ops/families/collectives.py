"""Communication by name. A `ring_id` is the id of a group, and a root or peer is a rank in it."""

from __future__ import annotations

from typing import Any

import torch

from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._job.group import Group, ReduceOp, get_group
from paddleshim._kernels.model_parallel import add, add_and_split, copy, join, split
from paddleshim._ops.builders import also_gives, builds, k, size_of
from paddleshim._ops.schema import define, dtype_of, hint, long, verbatim
from paddleshim._unsupported import require

_STREAM = {"use_calc_stream": hint(False)}
_RING = {"ring_id": 0, **_STREAM}
_LEGACY_RING = {"ring_id": 0, "use_calc_stream": hint(False, only="legacy")}
_PARALLEL = {"use_model_parallel": hint(True)}
_OPS = {"sum": ReduceOp.SUM, "max": ReduceOp.MAX, "min": ReduceOp.MIN, "prod": ReduceOp.PROD}
_ALL_REDUCING = [f"c_allreduce_{op}" for op in _OPS if op != "sum"]
_REDUCING = [f"c_reduce_{op}" for op in _OPS]
_SAME = verbatim("x -> out")


def _old(*names: str) -> str:
    return " ".join(f"legacy_{name}:{name}" for name in names)


def _built(*names: str) -> str:
    return " ".join(f"legacy_{name}" for name in names)


def _group(ring_id: int, nranks: int = 0) -> Group:
    group = get_group(ring_id)
    if group is None or not group.is_member():
        raise ValueError(f"(InvalidArgument) this process is in no group with the id {ring_id}")
    if nranks not in (0, group.nranks):
        raise ValueError(f"(InvalidArgument) the group has {group.nranks} ranks, not {nranks}")
    return group


def _member(group: Group, rank: int) -> int:
    """The rank in the whole job of a member of the group."""
    if not 0 <= rank < group.nranks:
        raise ValueError(f"(InvalidArgument) the group has no rank {rank}")
    return group.ranks[rank]


# Reducing and spreading

define("all_reduce", _SAME, ring_id=0, reduce_type=0)
define("reduce", _SAME, ring_id=0, root_id=0, reduce_type=0)
define("broadcast", _SAME, ring_id=0, root=0)
define("all_gather", _SAME, ring_id=0, nranks=0)
define("reduce_scatter", _SAME, ring_id=0, nranks=1)
define("all_to_all", _SAME, ring_id=0)
define("barrier", "x", "X Out", ring_id=0)
define("c_allreduce_sum", "x", **_RING, use_model_parallel=False)
define(_old(*_ALL_REDUCING), "x", **_RING, **_PARALLEL)
define(_old(*_REDUCING), "x", "X Out", **_RING, root_id=0)
define(_old("c_broadcast"), "x", "X Out", **_RING, root=0)
define(_old("c_allgather", "c_reducescatter"), "x", **_RING, nranks=0)
define(_old("alltoall"), "x", **_RING)
define("c_scatter", "x", "X Out", ring_id=0, root=0, nranks=0, **_STREAM)
define("partial_allgather", "x", nranks=0, rank=hint(0), **_LEGACY_RING)


def _reduction(reduce_type: int) -> int:
    require(ReduceOp.SUM <= reduce_type <= ReduceOp.AVG, f"the reduce_type {reduce_type}")
    return reduce_type


@builds("all_reduce")
def _all_reduce(x: Any, ring_id: int, reduce_type: int) -> Any:
    return k.all_reduce(x, _reduction(reduce_type), _group(ring_id))


@builds("reduce")
def _reduce(x: Any, ring_id: int, root_id: int, reduce_type: int) -> Any:
    group = _group(ring_id)
    return k.c_reduce(x, _member(group, root_id), _reduction(reduce_type), group)


@builds(_built(*_ALL_REDUCING, *_REDUCING))
def _by_name(name: str, **arguments: Any) -> Any:
    function: Any = _reduce if "root_id" in arguments else _all_reduce
    return function(reduce_type=_OPS[name.rpartition("_")[2]], **arguments)


@builds("c_allreduce_sum")
def _sum(x: Any, ring_id: int, use_model_parallel: bool) -> Any:
    if x.stop_gradient:
        return _all_reduce(x, ring_id, ReduceOp.SUM)
    return k.model_parallel_exchange(
        x, add, copy if use_model_parallel else add, 0, _group(ring_id)
    )


@builds("broadcast legacy_c_broadcast")
def _broadcast(_: str, x: Any, ring_id: int, root: int) -> Any:
    group = _group(ring_id)
    return k.broadcast(x, _member(group, root), group)


@builds("all_gather legacy_c_allgather")
def _all_gather(_: str, x: Any, ring_id: int, nranks: int) -> Any:
    group, x = _group(ring_id, nranks), x if x.ndim else k.flatten(x)
    if x.stop_gradient:
        return k.concat(k.all_gather(x, group))
    return k.model_parallel_exchange(x, join, add_and_split, 0, group)


@builds("reduce_scatter legacy_c_reducescatter")
def _reduce_scatter(_: str, x: Any, ring_id: int, nranks: int) -> Any:
    group = _group(ring_id, nranks)
    if x.stop_gradient:
        return k.reduce_scatter(k.split(x, group.nranks), ReduceOp.SUM, group)
    return k.model_parallel_exchange(x, add_and_split, join, 0, group)


@builds("all_to_all legacy_alltoall")
def _all_to_all(_: str, x: Any, ring_id: int) -> Any:
    return k.all_to_all(x, x, [], [], _group(ring_id))


@builds("c_scatter")
def _scatter(x: Any, ring_id: int, root: int, nranks: int) -> Any:
    group = _group(ring_id, nranks)
    parts = k.split(x, group.nranks)
    return k.c_scatter(parts[0], parts if group.rank == root else [], _member(group, root), group)


@builds("partial_allgather")
def _fill_in(x: Any, nranks: int, ring_id: int) -> Any:
    """Each process has a right run of the flattened tensor, and gets those of the others."""
    group = _group(ring_id, nranks)
    own = k.split(k.flatten(x), group.nranks)[group.rank]
    return k.reshape(k.concat(k.all_gather(own, group)), k.shape(x))


@builds("barrier")
def _barrier(x: Any, ring_id: int) -> Any:
    k.barrier(_group(ring_id))
    return x


# Between two processes

_PEERS = {"peer": 0, **_STREAM, "dynamic_shape": False}
define("send_v2", "x -> out?", ring_id=0, **_PEERS)
define(
    "recv_v2",
    "",
    "Out",
    out_shape=[],
    dtype=dtype_of(torch.float32),
    peer=0,
    **_RING,
    dynamic_shape=False,
)


@builds("send_v2")
def _send(x: Any, ring_id: int, peer: int, dynamic_shape: bool) -> Any:
    group, shape = _group(ring_id), (UNKNOWN if dynamic_shape else 0,) * x.ndim
    return k.send_v2(x, _member(group, peer), Spec(shape, x._spec.dtype), group)


@builds("recv_v2")
def _receive(out_shape: Any, dtype: Any, peer: int, ring_id: int, dynamic_shape: bool) -> Any:
    if UNKNOWN in out_shape and not dynamic_shape:
        raise ValueError("(InvalidArgument) an unknown size in out_shape needs dynamic_shape")
    require(out_shape or not dynamic_shape, "receiving a tensor whose rank out_shape does not give")
    group, shape = _group(ring_id), (UNKNOWN,) * len(out_shape) if dynamic_shape else out_shape
    return k.recv_v2(_member(group, peer), Spec(tuple(shape), dtype), group)


# Model parallelism

#: The step of each operator, and that of its gradient. They join and split along the last axis.
_EXCHANGES = {
    "c_identity": (copy, add),
    "mp_allreduce_sum": (add, copy),
    "c_concat": (join, split),
    "c_split": (split, join),
}
_SHARE = {"rank": hint(0), "nranks": 1}
define("c_identity", "x", **_RING, **_PARALLEL)
define("mp_allreduce_sum", "x", **_LEGACY_RING)
define("c_concat", "x", **_SHARE, **_RING, **_PARALLEL)
define("c_split", "x", rank=0, nranks=1, **_LEGACY_RING, **_PARALLEL)
define("c_embedding", "weight:W x:Ids", start_index=long(0), vocab_size=hint(-1, type="long"))
define(
    "c_softmax_with_cross_entropy",
    "logits label -> softmax? loss",
    ignore_index=long(-100),
    ring_id=0,
    rank=hint(0),
    nranks=0,
)
define(
    "c_softmax_with_multi_label_cross_entropy",
    "logits label smooth_weight -> softmax? loss",
    ignore_index=long(-100),
    sum_multi_label_loss=True,
    ring_id=0,
    rank=hint(0),
    nranks=0,
)
define(
    "global_scatter global_gather",
    "x local_count:local_count global_count:global_count",
    **_LEGACY_RING,
)


@builds(" ".join(_EXCHANGES))
def _exchange(name: str, x: Any, ring_id: int, nranks: int = 0, rank: int | None = None) -> Any:
    group = _group(ring_id, nranks)
    if rank not in (None, group.rank):
        raise ValueError(f"(InvalidArgument) this process has the rank {group.rank}, not {rank}")
    return k.model_parallel_exchange(x, *_EXCHANGES[name], -1, group)


@builds("c_embedding")
def _own_rows(weight: Any, x: Any, start_index: int) -> Any:
    """The rows of this process's part of a table, and zeros for the ids of other parts."""
    ids = k.subtract(x, start_index)
    own = k.clip(ids, 0, k.subtract(size_of(weight, 0), 1))
    return k.where(k.unsqueeze(k.equal(ids, own), -1), k.embedding(own, weight), 0.0)


@builds("c_softmax_with_cross_entropy")
def _cross_entropy(logits: Any, label: Any, ignore_index: int, ring_id: int, nranks: int) -> Any:
    group = _group(ring_id, nranks)
    return None, k.c_softmax_with_cross_entropy(logits, label, ignore_index, group)


@builds("c_softmax_with_multi_label_cross_entropy")
def _weighted_cross_entropy(
    logits: Any, label: Any, smooth_weight: Any, sum_multi_label_loss: bool, **how: int
) -> Any:
    labels = k.split(label, label._spec.shape[-1], -1)
    each = k.concat([_cross_entropy(logits, one, **how)[1] for one in labels], -1)
    losses = k.multiply(each, smooth_weight)
    return None, k.sum(losses, -1, keepdim=True) if sum_multi_label_loss else losses


@also_gives("c_softmax_with_cross_entropy c_softmax_with_multi_label_cross_entropy", "softmax")
def _own_probabilities(_: Any, logits: Any, ring_id: int, **__: Any) -> Any:
    logits = logits.detach()
    sums = k.concat(k.all_gather(k.logsumexp(logits, -1, True), _group(ring_id)), -1)
    return k.exp(k.subtract(logits, k.logsumexp(sums, -1, True)))


@builds("global_scatter global_gather")
def _with_experts(name: str, x: Any, local_count: Any, global_count: Any, ring_id: int) -> Any:
    returning = name == "global_gather"
    return k.exchange_with_experts(x, local_count, global_count, returning, _group(ring_id))


# Streams. Every operator has finished before the next one starts, so these only pass tensors on.

define("sync_calc_stream:c_sync_calc_stream", "x", "X Out")
define("sync_comm_stream:c_sync_comm_stream", "x* -> out*", "X Out", ring_id=hint(0))
define(_old("c_wait_comm", "c_wait_compute"), "x* -> out*", ring_id=hint(0))

builds("sync_calc_stream")(lambda x: x)
builds(f"sync_comm_stream {_built('c_wait_comm', 'c_wait_compute')}")(
    lambda _, x: list(map(k.share_data, x))
)
