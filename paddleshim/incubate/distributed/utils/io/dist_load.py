"""Reading a checkpoint in a job."""

from __future__ import annotations

from typing import Any

from paddleshim._core.mode import mode
from paddleshim._core.place import as_device
from paddleshim._job.group import get_world_size
from paddleshim.framework import io

__all__ = ["load"]


def load(path: Any, **configs: Any) -> Any:
    """`paddle.load`, onto the device `place`. In a job of several processes, that is the CPU."""
    place = configs.pop("place", "cpu" if get_world_size() > 1 else None)
    with mode.using(device=as_device(place)):
        return io.load(path, **configs)
