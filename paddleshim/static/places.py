"""Lists of places for data-parallel programs."""

from __future__ import annotations

import os
from collections.abc import Sequence

from paddleshim._core.namespace import export
from paddleshim._core.place import CPUPlace, CUDAPlace, gpu_count, on_cpu_only


def cpu_places(device_count: int | None = None) -> list[CPUPlace]:
    """`device_count` CPU places, by default as many as `CPU_NUM` says, or one."""
    count = int(os.environ.get("CPU_NUM", "1")) if device_count is None else device_count
    return [CPUPlace() for _ in range(count)]


def cuda_places(device_ids: int | Sequence[int] | None = None) -> list[CUDAPlace]:
    """These GPUs, by default those in `FLAGS_selected_gpus`, or all."""
    if on_cpu_only():
        return [CUDAPlace(0)]
    if not gpu_count():
        raise AssertionError("Not compiled with CUDA: torch sees no GPU")
    if device_ids is None:
        selected = os.environ.get("FLAGS_selected_gpus")  # noqa: SIM112
        device_ids = list(map(int, selected.split(",")) if selected else range(gpu_count()))
    return [
        CUDAPlace(index) for index in ([device_ids] if isinstance(device_ids, int) else device_ids)
    ]


export(globals())
