"""This process's place in a job, as its launcher states it in environment variables."""

from __future__ import annotations

import os
from collections.abc import Sequence

from paddleshim._core.namespace import export
from paddleshim._core.place import own_gpu

#: The port in the first process's endpoint. Endpoints are only names: nothing listens at them.
FIRST_PORT = 6070


def _number(paddle_name: str, torchrun_name: str, default: int) -> int:
    under_torchrun = paddle_name not in os.environ and "TORCHELASTIC_RUN_ID" in os.environ
    return int(os.environ.get(torchrun_name if under_torchrun else paddle_name, default))


class ParallelEnv:
    """The rank, device and peers that Paddle's launcher, `spawn` or `torchrun` gave us."""

    def __init__(self) -> None:
        self.current_endpoint = os.environ.get("PADDLE_CURRENT_ENDPOINT", "")
        self.trainer_endpoints = os.environ.get("PADDLE_TRAINER_ENDPOINTS", "").split(",")
        listed = len(self.trainer_endpoints)
        self.rank = self.local_rank = _number("PADDLE_TRAINER_ID", "RANK", 0)
        self.world_size = self.nranks = _number("PADDLE_TRAINERS_NUM", "WORLD_SIZE", listed)
        self._rank_in_node = _number("PADDLE_LOCAL_RANK", "LOCAL_RANK", 0)
        self._nodes = _number("PADDLE_NNODES", "GROUP_WORLD_SIZE", 1)
        self.device_id = self.dev_id = own_gpu()


def _variables(
    rank: int, endpoints: Sequence[str], local_rank: int, local_size: int, nodes: int = 1
) -> dict[str, str]:
    """What Paddle's launcher tells a process."""
    values = {
        "PADDLE_TRAINER_ID": rank,
        "PADDLE_GLOBAL_RANK": rank,
        "PADDLE_TRAINERS_NUM": len(endpoints),
        "PADDLE_GLOBAL_SIZE": len(endpoints),
        "PADDLE_LOCAL_RANK": local_rank,
        "PADDLE_RANK_IN_NODE": local_rank,
        "PADDLE_LOCAL_SIZE": local_size,
        "PADDLE_NNODES": nodes,
        "PADDLE_CURRENT_ENDPOINT": endpoints[rank],
        "PADDLE_TRAINER_ENDPOINTS": ",".join(endpoints),
    }
    return {name: str(value) for name, value in values.items()}


def _endpoints(host: str, count: int, first_port: int = FIRST_PORT) -> list[str]:
    return [f"{host}:{first_port + index}" for index in range(count)]


export(globals())
