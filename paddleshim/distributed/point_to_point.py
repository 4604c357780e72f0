"""Messages from one process to another. `src` and `dst` are global ranks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.distributed as dist

from paddleshim._core.kernel import kernel
from paddleshim._core.namespace import export
from paddleshim._core.place import current_device
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._ir.recorder import in_dynamic_mode
from paddleshim._job.group import Group, _or_world, get_rank
from paddleshim._kernels.model_parallel import copy
from paddleshim.distributed.collective import _check_rank, _Finished


class _Transfer(_Finished):
    """A message in flight. Torch cancels one that nothing refers to, so `_pending` holds it."""

    def __init__(self, work: Any, group: Group, then: Callable[[], Any] | None = None) -> None:
        self._work, self._group, self._then = work, group, then
        _pending[self] = None

    def wait(self) -> bool:
        if self in _pending:
            del _pending[self]
            with self._group._explaining("a send or recv"):
                self._work.wait()
            if self._then is not None:
                self._then()
        return True

    def is_completed(self) -> bool:
        return self not in _pending or (self._work.is_completed() and self.wait())


_pending: dict[_Transfer, None] = {}


def _finish_transfers() -> None:
    for transfer in list(_pending):
        transfer.wait()


@kernel(name="send_v2", infer=lambda *_: (), effect=True)
def _send(x: torch.Tensor, peer: int, spec: Spec, group: Group, wait: bool = True) -> tuple[()]:
    """Send a tensor, after its shape if `spec` leaves that open."""
    shape = [x.new_tensor(x.shape, dtype=torch.int64)] if UNKNOWN in spec.shape else []
    for message in (*shape, copy(x)):
        transfer = _Transfer(group._call(dist.isend, message, peer), group)
        if wait:
            transfer.wait()
    return ()


@kernel(name="recv_v2", infer=lambda peer, spec, group: spec, effect=True)
def _recv(peer: int, spec: Spec, group: Group) -> torch.Tensor:
    def receive(shape: Sequence[int], dtype: torch.dtype) -> torch.Tensor:
        message = torch.empty(shape, dtype=dtype, device=current_device())
        group._call(dist.recv, message, peer)
        return message

    shape = receive([spec.ndim], torch.int64).tolist() if UNKNOWN in spec.shape else spec.shape
    return receive(shape, spec.dtype)


def _check_peer(name: str, rank: int | None, group: Group) -> None:
    if rank is not None:
        _check_rank(name, rank, group)
    if rank == get_rank() or group.nranks == 1:
        raise ValueError(f"{name} must be another process than this one, rank {get_rank()}")


def send(tensor: Any, dst: int = 0, group: Group | None = None, sync_op: bool = True) -> _Finished:
    """Send `tensor`. With `sync_op=False`, call `wait()` on the result."""
    if not (group := _or_world(group)).is_member():
        return _Finished()
    _check_peer("dst", dst, group)
    if sync_op or not in_dynamic_mode():
        _send(tensor, dst, tensor._spec.bare(), group)
        return _Finished()
    return _Transfer(group._call(dist.isend, copy(tensor._t), dst), group)


def recv(
    tensor: Any, src: int | None = 0, group: Group | None = None, sync_op: bool = True
) -> _Finished:
    """Overwrite `tensor` with one of its shape and dtype. With `sync_op=False`, `wait()` does."""
    if not (group := _or_world(group)).is_member():
        return _Finished()
    _check_peer("src", src, group)
    if not in_dynamic_mode():
        tensor._overwrite(_recv(src, tensor._spec.bare(), group))
        return _Finished()
    target = tensor._t.data
    message = target.contiguous()
    transfer = _Transfer(
        group._call(dist.irecv, message, src), group, lambda: target.copy_(message)
    )
    if sync_op:
        transfer.wait()
    return transfer


def isend(tensor: Any, dst: int, group: Group | None = None) -> _Finished:
    """Start to send `tensor`."""
    return send(tensor, dst, group, sync_op=False)


def irecv(tensor: Any, src: int | None = None, group: Group | None = None) -> _Finished:
    """Start to receive `tensor`, by default from any process."""
    return recv(tensor, src, group, sync_op=False)


class P2POp:
    """An `isend` or `irecv` for `batch_isend_irecv` to start."""

    def __init__(
        self, op: Callable[..., Any], tensor: Any, peer: int, group: Group | None = None
    ) -> None:
        if op not in (isend, irecv):
            raise RuntimeError("op must be paddle.distributed.isend or paddle.distributed.irecv")
        self.op, self.tensor, self.peer, self.group = op, tensor, peer, _or_world(group)


def batch_isend_irecv(p2p_op_list: Sequence[P2POp]) -> list[_Finished]:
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
    return [_Finished() for _ in batch]


export(globals())
