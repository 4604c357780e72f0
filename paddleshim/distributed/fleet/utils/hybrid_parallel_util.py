"""Averaging gradients by hand, as after a backward pass under `no_sync`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from paddleshim._core.namespace import export
from paddleshim._job.group import _or_world
from paddleshim.distributed.fleet.base.topology import HybridCommunicateGroup
from paddleshim.distributed.parallel import _average_gradients


def fused_allreduce_gradients(
    parameter_list: Iterable[Any], hcg: HybridCommunicateGroup | None
) -> None:
    """Average the gradients over the data group or, if `hcg` is None, over the whole job."""
    group = _or_world(None if hcg is None else hcg.get_data_parallel_group())
    _average_gradients(parameter_list, group)


def obtain_optimizer_parameters_list(optimizer: Any) -> list[Any]:
    """The parameters of all of an optimiser's groups."""
    return list(optimizer._all_parameters())


export(globals())
