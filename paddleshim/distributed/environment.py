"""This process's place in a job, as its launcher states it in environment variables."""

from __future__ import annotations

import os

from paddleshim._core.namespace import export


def _number(paddle_name: str, torchrun_name: str, default: int) -> int:
    under_torchrun = paddle_name not in os.environ and "TORCHELASTIC_RUN_ID" in os.environ
    return int(os.environ.get(torchrun_name if under_torchrun else paddle_name, default))


class ParallelEnv:
    """The rank, device and peers that Paddle's launcher, `spawn` or `torchrun` gave us."""

    def __init__(self) -> None:
        self.rank = self.local_rank = _number("PADDLE_TRAINER_ID", "RANK", 0)
        self.world_size = self.nranks = _number("PADDLE_TRAINERS_NUM", "WORLD_SIZE", 1)
        gpu = os.environ.get("FLAGS_selected_gpus", "").partition(",")[0]  # noqa: SIM112
        self.device_id = int(gpu) if gpu else _number("PADDLE_LOCAL_RANK", "LOCAL_RANK", 0)
        self.dev_id = self.device_id
        self.current_endpoint = os.environ.get("PADDLE_CURRENT_ENDPOINT", "")
        self.trainer_endpoints = os.environ.get("PADDLE_TRAINER_ENDPOINTS", "").split(",")


export(globals())
