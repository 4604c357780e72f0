"""Gradients that only the process which updates a parameter keeps, as in ZeRO's second stage.

A gradient is either local, standing for its mean over the group, or scattered: the owner holds that
mean, and the others nothing. A backward pass makes them all local, adds to them, and scatters each
bucket as soon as it is complete.
"""

from __future__ import annotations

import functools
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

import torch
import torch.distributed as dist

from paddleshim._job.group import Group
from paddleshim._kernels.group_gradients import buckets
from paddleshim._kernels.torch_private import after_backward
from paddleshim.distributed._averaging import (
    SCATTERED,
    TWO_GRADIENTS,
    Averager,
    anywhere,
    average,
    bucket_connection,
)


class Scatterer(Averager):
    """`owners` has an index in the group for each parameter's name. Others stay whole."""

    def __init__(self, group: Group, bucket_bytes: float, owners: Mapping[str, int]) -> None:
        super().__init__(group, bucket_bytes, overlaps=True)
        self._by_name = owners
        self._owners: dict[torch.Tensor, int] = {}
        self._scattered: list[torch.Tensor] = []
        self._before: torch.Tensor | None = None
        self._release()

    def __reduce__(self) -> tuple[Any, ...]:
        return Averager, (self._group, self._bucket_bytes, True)  # a copy has another optimiser

    def _release(self) -> None:
        self._waiting: deque[list[torch.Tensor]] | None = None
        self._arrived: set[torch.Tensor] = set()
        self._held: dict[torch.Tensor, bool] = {}

    def watch(self, parameters: Sequence[Any], enabled: bool) -> None:
        self._owners = {p._t: self._by_name[p.name] for p in parameters if p.name in self._by_name}
        super().watch(parameters, enabled)

    def _register(self, leaf: torch.Tensor) -> list[Any]:
        return [leaf.register_hook(functools.partial(self._note, leaf)), *super()._register(leaf)]

    def _note(self, leaf: torch.Tensor, _: Any) -> None:
        """Keep what the first leaf had. It cannot be changed yet: this may be `paddle.grad`."""
        if self._scattered and self not in self._reached:
            is_mean = leaf in SCATTERED and leaf.grad is not None
            self._before = leaf.grad.clone() if is_mean else None  # type: ignore[union-attr]

    def _make_local(self, first: torch.Tensor) -> None:
        count = self._group.nranks
        for leaf in self._scattered:
            SCATTERED.pop(leaf, None)
            if leaf.grad is not None and leaf is not first:
                leaf.grad.data.mul_(count)
            elif leaf.grad is not None and self._before is not None:
                leaf.grad.data.add_(self._before, alpha=count - 1)
        self._scattered, self._before = [], None

    def _reach(self, leaf: torch.Tensor) -> None:
        if self not in self._reached:
            self._make_local(leaf)
        super()._reach(leaf)
        if self._waiting is None:
            return
        if leaf in self._held:
            raise RuntimeError(TWO_GRADIENTS)
        self._arrived.add(leaf)
        while self._waiting and self._arrived.issuperset(self._waiting[0]):
            self._scatter(self._waiting.popleft())

    def _buckets(self) -> deque[list[torch.Tensor]]:
        owned = [leaf for leaf in reversed(self._leaves()) if leaf in self._owners]
        return deque(buckets(owned, self._bucket_bytes))

    def _begin(self, first: torch.Tensor) -> None:
        self._waiting = self._buckets()
        after_backward(self._finish)

    def _scatter(self, bucket: list[torch.Tensor]) -> None:
        group = self._group
        for leaf in bucket:
            self._held[leaf], SCATTERED[leaf] = leaf.grad is not None, group
            if leaf.grad is None:
                leaf.grad = torch.zeros_like(leaf, dtype=leaf.grad_dtype)
            leaf.grad = leaf.grad.to_dense()
        self._scattered += bucket
        for owner in sorted({self._owners[leaf] for leaf in bucket}):
            share: list[Any] = [leaf for leaf in bucket if self._owners[leaf] == owner]
            flat = torch.cat([leaf.grad.flatten() for leaf in share]).div_(group.nranks)
            with group._explaining("reduce"):
                dist.reduce(flat, group.ranks[owner], group=bucket_connection(group))
            for leaf, mean in zip(share, flat.split([x.numel() for x in share]), strict=True):
                if owner == group.rank:
                    leaf.grad.data.copy_(mean.view(leaf.shape))
                else:
                    leaf.grad = None

    def _complete(self) -> None:
        for bucket in self._buckets() if self._waiting is None else self._waiting:
            self._scatter(bucket)
        if leaves := list(self._held):
            used = anywhere(list(self._held.values()), leaves[0].device, self._group)
            for leaf, is_used in zip(leaves, used, strict=True):
                if not is_used:
                    leaf.grad = None
        self._release()
        whole = [leaf for leaf in self._leaves() if leaf not in self._owners]
        average(whole, self._group, self._bucket_bytes)
