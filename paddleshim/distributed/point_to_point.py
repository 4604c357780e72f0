"""Messages from one process to another. `src` and `dst` are global ranks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch.distributed as dist

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import export
from paddleshim._ir.recorder import in_dynamic_mode
from paddleshim._job.group import Group, _or_world, get_rank
from paddleshim._job.transfers import Finished, Transfer
from paddleshim._kernels import collective as kernels
from paddleshim._kernels.model_parallel import copy
from paddleshim.distributed.collective import _check_rank


def _check_peer(name: str, rank: int | None, group: Group) -> None:
    if rank is not None:
        _check_rank(name, rank, group)
    if rank == get_rank() or group.nranks == 1:
        raise ValueError(f"{name} must be another process than this one, rank {get_rank()}")


def send(tensor: Any, dst: int = 0, group: Group | None = None, sync_op: bool = True) -> Finished:
    """Send `tensor`. With `sync_op=False`, call `wait()` on the result."""
    if not (group := _or_world(group)).is_member():
        return Finished()
    _check_peer("dst", dst, group)
    if sync_op or not in_dynamic_mode():
        kernels.send(tensor, dst, tensor._spec.bare(), group)
        return Finished()
    return Transfer(group._call(dist.isend, copy(tensor._t), dst), group)


def recv(
    tensor: TensorLike, src: int | None = 0, group: Group | None = None, sync_op: bool = True
) -> Finished:
    """Overwrite `tensor` with one of its shape and dtype. With `sync_op=False`, `wait()` does."""
    if not (group := _or_world(group)).is_member():
        return Finished()
    _check_peer("src", src, group)
    if not in_dynamic_mode():
        tensor._overwrite(kernels.recv(src, tensor._spec.bare(), group))
        return Finished()
    target = tensor._t.data
    message = target.contiguous()
    transfer = Transfer(group._call(dist.irecv, message, src), group, lambda: target.copy_(message))
    if sync_op:
        transfer.wait()
    return transfer


def isend(tensor: TensorLike, dst: int, group: Group | None = None) -> Finished:
    """Start to send `tensor`."""
    return send(tensor, dst, group, sync_op=False)


def irecv(tensor: TensorLike, src: int | None = None, group: Group | None = None) -> Finished:
    """Start to receive `tensor`, by default from any process."""
    return recv(tensor, src, group, sync_op=False)


class P2POp:
    """An `isend` or `irecv` for `batch_isend_irecv` to start."""

    def __init__(
        self, op: Callable[..., Any], tensor: TensorLike, peer: int, group: Group | None = None
    ) -> None:
        if op not in (isend, irecv):
            raise RuntimeError("op must be paddle.distributed.isend or paddle.distributed.irecv")
        self.op, self.tensor, self.peer, self.group = op, tensor, peer, _or_world(group)


def batch_isend_irecv(p2p_op_list: Sequence[P2POp]) -> list[Finished]:
    """Do these transfers together, so that their order cannot block two processes."""
    if not p2p_op_list or not all(isinstance(item, P2POp) for item in p2p_op_list):
        raise RuntimeError("p2p_op_list must be a list of P2POp")
    if not (group := p2p_op_list[0].group).is_member():
        return []
    batch = []
    for item in p2p_op_list:
        _check_peer("peer", item.peer, item.group)
        start = dist.isend if item.op is isend else dist.irecv
        batch.append(dist.P2POp(start, copy(item.tensor._t), item.peer, item.group._connected()))
    with group._explaining("batch_isend_irecv"):
        for work in dist.batch_isend_irecv(batch):
            work.wait()
    for item, done in zip(p2p_op_list, batch, strict=True):
        if item.op is irecv:
            item.tensor._t.data.copy_(done.tensor)
    return [Finished() for _ in batch]


export(globals())
