"""Writing one checkpoint from state that a job has shared out."""

from __future__ import annotations

from typing import Any

from paddleshim._job.group import get_rank, get_world_size
from paddleshim.distributed.fleet.base.topology import get_hybrid_communicate_group
from paddleshim.distributed.sharding.group_sharded import _gathered
from paddleshim.framework import io
from paddleshim.incubate.distributed.utils.io.save_for_auto import save_for_auto_inference

__all__ = ["save", "save_for_auto_inference"]


def save(state_dict: Any, path: Any, **configs: Any) -> None:
    """`paddle.save`. With `state_type="opt"`, the ranks `gather_to` write the whole state.

    That is gathered from fleet's sharding group, so every process must make this call.
    `max_grouped_size` is a hint.
    """
    writers, kind = configs.pop("gather_to", None), configs.pop("state_type", None)
    configs.pop("max_grouped_size", None)
    if writers is not None and get_world_size() > 1:
        if kind not in ("params", "opt"):
            raise AssertionError(f"state_type must be 'params' or 'opt', but received {kind!r}")
        hcg = get_hybrid_communicate_group()
        if hcg._parts.nranks > 1:
            raise AssertionError("with mp_degree or pp_degree, use distributed.save_state_dict")
        if kind == "opt" and (group := hcg.get_sharding_parallel_group()).nranks > 1:
            state_dict = _gathered(state_dict, group)
            if get_rank() not in ([writers] if isinstance(writers, int) else writers):
                return
    io.save(state_dict, path, **configs)
