"""`paddle.fluid.dygraph.parallel`."""

from __future__ import annotations

from typing import Any

from paddleshim.distributed import ParallelEnv, init_parallel_env
from paddleshim.distributed.parallel import DataParallel

__all__ = ["DataParallel", "Env", "ParallelEnv", "prepare_context"]

Env = ParallelEnv


def prepare_context(strategy: Any = None) -> None:
    """Join the other processes, if the launcher started any."""
    if strategy is not None:
        raise NotImplementedError("the processes are described by the launcher, not by a strategy")
    if ParallelEnv().nranks > 1:
        init_parallel_env()
