"""Kernels on the gradients of a model, when the processes of a group share them out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import torch
import torch.distributed as dist

from paddleshim._core.arguments import Tensors
from paddleshim._core.kernel import kernel
from paddleshim._core.place import current_device
from paddleshim._job.group import Group
from paddleshim._kernels.gradient_lists import _norms
from paddleshim._kernels.update import no_results


def buckets(tensors: Sequence[torch.Tensor], limit: float) -> Iterator[list[torch.Tensor]]:
    """Runs of tensors of one dtype, each closed once it has `limit` bytes."""
    bucket: list[torch.Tensor] = []
    size = 0
    for tensor in tensors:
        if bucket and (size >= limit or tensor.dtype is not bucket[0].dtype):
            yield bucket
            bucket, size = [], 0
        bucket.append(tensor)
        size += tensor.nbytes
    if bucket:
        yield bucket


def combine(tensors: Tensors, group: Group, divisor: int, bucket_bytes: float) -> None:
    """Overwrite each with its sum over the group, divided by `divisor`."""
    for bucket in buckets([tensor.data for tensor in tensors], bucket_bytes):
        flat = torch.cat([tensor.flatten() for tensor in bucket]).div_(divisor)
        group._call(dist.all_reduce, flat)
        for tensor, total in zip(bucket, flat.split([t.numel() for t in bucket]), strict=True):
            tensor.copy_(total.view(tensor.shape))


all_reduce_each = kernel(name="c_allreduce_sum", infer=no_results, writes=("tensors",))(combine)


@kernel(infer=no_results, writes=("grads",), effect=True)
def clip_across_(
    grads: Tensors, shares: list[float], clip_norm: float, group: Group, across: Group | None = None
) -> None:
    """Scale by the norm of the whole group's gradients, whose squares count by their `shares`.

    `across` joins several such groups.
    """
    total = torch.zeros((), dtype=torch.float64, device=current_device())
    if grads:
        squares = torch.cat([_norms([grad.data]) for grad in grads]).square()
        total += squares @ squares.new_tensor(shares)
    group._call(dist.all_reduce, total)
    if across is not None:
        across._call(dist.all_reduce, total)
    factor = clip_norm / total.sqrt().clamp(min=clip_norm)
    for grad in grads:
        grad.data.mul_(factor)


@kernel(infer=no_results, writes=("grad",), effect=True)
def share_overflow_(grad: torch.Tensor, others: Tensors, group: Group) -> None:
    """Make `grad` infinite if any process has a gradient that is not finite, so that all skip."""
    overflowed = torch.stack([~x.isfinite().all() for x in (grad, *others)]).sum()
    group._call(dist.all_reduce, overflowed)
    grad.data.masked_fill_(overflowed > 0, torch.inf)
