"""Averaging gradients by hand, as after a backward pass under `no_sync`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from paddleshim._core.namespace import export
from paddleshim.distributed.fleet.base.topology import HybridCommunicateGroup
from paddleshim.distributed.group import _or_world
from paddleshim.distributed.parallel import _average_gradients

_BUCKET_BYTES = 128 * 2**20


def fused_allreduce_gradients(
    parameter_list: Iterable[Any], hcg: HybridCommunicateGroup | None
) -> None:
    """Average the gradients over the data group or, if `hcg` is None, over the whole job."""
    group = _or_world(None if hcg is None else hcg.get_data_parallel_group())
    leaves = list(dict.fromkeys(p._t for p in parameter_list if p._t.requires_grad))
    if leaves and group.nranks > 1:
        _average_gradients(leaves, group, _BUCKET_BYTES)


export(globals())
