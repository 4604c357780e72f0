"""The parts of Paddle's `group_sharded_parallel` that packages name."""

from __future__ import annotations

import sys
from typing import Any

from paddleshim._core.namespace import alias_module
from paddleshim.distributed.fleet import Fleet

GroupShardedScaler = Fleet().distributed_scaler


class GroupShardedOptimizerStage2:
    """It exists for `isinstance`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise NotImplementedError("use paddle.distributed.sharding.group_sharded_parallel")


for _name in ("group_sharded_optimizer_stage2", "group_sharded_utils"):
    alias_module(f"{__name__}.{_name}", sys.modules[__name__])
