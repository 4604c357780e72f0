"""Kernels by which the processes of a group exchange tensors. No gradient flows through them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
import torch.distributed as dist

from paddleshim._core.arguments import Tensors
from paddleshim._core.kernel import KERNELS, kernel
from paddleshim._core.place import current_device
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._job.group import Group, ReduceOp, get_rank
from paddleshim._job.transfers import Transfer
from paddleshim._kernels.model_parallel import copy

_TORCH_OPS = ("SUM", "MAX", "MIN", "PRODUCT", "SUM")


def _like_first(x: Spec, *_: Any) -> Spec:
    return x.bare()


def _one_each(x: Spec, group: Group) -> list[Spec]:
    return [x.bare()] * group.nranks


def _torch_op(op: int) -> Any:
    return getattr(dist.ReduceOp, _TORCH_OPS[op])


def _averaged(total: torch.Tensor, op: int, group: Group) -> torch.Tensor:
    if op == ReduceOp.AVG:
        total.div_(group.nranks, rounding_mode=None if total.is_floating_point() else "trunc")
    return total


@kernel(infer=_like_first, effect=True)
def all_reduce(x: torch.Tensor, op: int, group: Group) -> torch.Tensor:
    result = copy(x)
    if group.nranks > 1:
        group._call(dist.all_reduce, result, _torch_op(op))
    return _averaged(result, op, group)


@kernel(name="c_reduce", infer=_like_first, effect=True)
def reduce(x: torch.Tensor, dst: int, op: int, group: Group) -> torch.Tensor:
    result = copy(x)
    if group.nranks > 1:
        group._call(dist.reduce, result, dst, _torch_op(op))
    return _averaged(result, op, group) if get_rank() == dst else copy(x)


@kernel(infer=lambda parts, *_: parts[0].bare(), effect=True)
def reduce_scatter(parts: Tensors, op: int, group: Group) -> torch.Tensor:
    result = copy(parts[0])
    if group.nranks > 1:
        group._call(dist.reduce_scatter, result, list(map(copy, parts)), _torch_op(op))
    return _averaged(result, op, group)


@kernel(infer=_like_first, effect=True)
def broadcast(x: torch.Tensor, src: int, group: Group) -> torch.Tensor:
    result = copy(x)
    if group.nranks > 1:
        group._call(dist.broadcast, result, src)
    return result


@kernel(infer=_one_each, effect=True)
def all_gather(x: torch.Tensor, group: Group) -> list[torch.Tensor]:
    results = [copy(x) for _ in group.ranks]
    if group.nranks > 1:
        group._call(dist.all_gather, results, x.detach().contiguous())
    return results


def _gathered_specs(x: Spec, dst: int, group: Group) -> list[Spec]:
    return _one_each(x, group) if get_rank() == dst else []


@kernel(name="c_gather", infer=_gathered_specs, effect=True)
def gather(x: torch.Tensor, dst: int, group: Group) -> list[torch.Tensor]:
    results = [copy(x) for _ in group.ranks if get_rank() == dst]
    if group.nranks > 1:
        group._call(dist.gather, x.detach().contiguous(), results or None, dst)
    return results


@kernel(name="c_scatter", infer=_like_first, effect=True)
def scatter(like: torch.Tensor, parts: Tensors, src: int, group: Group) -> torch.Tensor:
    result = copy(parts[0] if parts else like)
    if group.nranks > 1:
        group._call(dist.scatter, result, list(map(copy, parts)) or None, src)
    return result


@kernel(infer=_like_first, effect=True)
def all_to_all(
    like: torch.Tensor, x: torch.Tensor, taken: list[int], given: list[int], group: Group
) -> torch.Tensor:
    """Runs of the rows of `x` go to each process. The lists have their lengths, unless equal."""
    if group.nranks == 1:
        return copy(x).reshape(like.shape)
    result = x.new_empty(like.shape)
    group._call(dist.all_to_all_single, result, x.detach().contiguous(), taken, given)
    return result


@kernel(infer=lambda like, *_: [x.bare() for x in like], effect=True)
def all_to_all_list(like: Tensors, parts: Tensors, group: Group) -> list[torch.Tensor]:
    taken, given = ([x.numel() for x in tensors] for tensors in (like, parts))
    flat = torch.cat([part.flatten() for part in parts])
    flat = all_to_all.kernel.function(flat.new_empty(sum(taken)), flat, taken, given, group)  # type: ignore[attr-defined]
    return [copy(run.view(x.shape)) for run, x in zip(flat.split(taken), like, strict=True)]


@kernel(infer=lambda group: (), effect=True)
def barrier(group: Group) -> tuple[()]:
    if group.nranks > 1:
        group._call(dist.barrier)
    return ()


@kernel(name="send_v2", infer=lambda *_: (), effect=True)
def send(x: torch.Tensor, peer: int, spec: Spec, group: Group, wait: bool = True) -> tuple[()]:
    """Send a tensor, after its shape if `spec` leaves that open."""
    shape = [x.new_tensor(x.shape, dtype=torch.int64)] if UNKNOWN in spec.shape else []
    for message in (*shape, copy(x)):
        transfer = Transfer(group._call(dist.isend, message, peer), group)
        if wait:
            transfer.wait()
    return ()


@kernel(name="recv_v2", infer=lambda peer, spec, group: spec, effect=True)
def recv(peer: int, spec: Spec, group: Group) -> torch.Tensor:
    def receive(shape: Sequence[int], dtype: torch.dtype) -> torch.Tensor:
        message = torch.empty(shape, dtype=dtype, device=current_device())
        group._call(dist.recv, message, peer)
        return message

    shape = receive([spec.ndim], torch.int64).tolist() if UNKNOWN in spec.shape else spec.shape
    return receive(shape, spec.dtype)


def _expert_order(counts: torch.Tensor) -> torch.Tensor:
    """From rows grouped by process and then by expert, to rows grouped by expert first."""
    experts = torch.arange(counts.shape[1], device=counts.device).repeat(len(counts))
    return experts.repeat_interleave(counts.flatten()).argsort(stable=True)


@kernel(infer=lambda x, *_: x.with_shape((None, *x.shape[1:])), effect=True)
def exchange_with_experts(
    x: torch.Tensor, local: torch.Tensor, remote: torch.Tensor, returning: bool, group: Group
) -> torch.Tensor:
    """Send tokens to their experts' processes, or bring them back. The gradient goes the other way.

    `local` counts this process's tokens for each expert of each process, and `remote` counts each
    process's tokens for each expert of this one.
    """
    own, others = (counts.reshape(group.nranks, -1).to(x.device) for counts in (local, remote))
    order, sent, taken = _expert_order(others), own.sum(1).tolist(), others.sum(1).tolist()
    if len(x) != sum(taken if returning else sent):
        raise ValueError(f"(InvalidArgument) the counts do not add up to the {len(x)} tokens")

    def moved(rows: torch.Tensor, coming: list[int], going: list[int]) -> torch.Tensor:
        like = rows.new_empty(sum(coming), *rows.shape[1:])
        return KERNELS["all_to_all"].function(like, rows, coming, going, group)

    def out(rows: torch.Tensor, *_: Any) -> torch.Tensor:
        return moved(rows, taken, sent)[order]

    def back(rows: torch.Tensor, *_: Any) -> torch.Tensor:
        return moved(rows[order.argsort()], sent, taken)

    steps = (back, out) if returning else (out, back)
    return KERNELS["model_parallel_exchange"].function(x, *steps, 0, group)
