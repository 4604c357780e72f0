"""`paddle.device.cuda`: the memory and properties of GPUs.

When a GPU script is made to run on the CPU, there is nothing to wait for and the figures are 0.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from paddleshim._core.namespace import export
from paddleshim._core.place import GPU, as_device, gpu_count, on_cpu_only
from paddleshim.device.streams import Event, Stream, current_stream, stream_guard  # noqa: F401


def _gpu(device: Any) -> torch.device:
    """The GPU for an index, a place or a name. None is the current one."""
    found = as_device(
        "gpu" if device is None else f"gpu:{device}" if isinstance(device, int) else device
    )
    if found.type != GPU:
        raise ValueError(f"expected a GPU, but received {device!r}")
    return found


def _ask(function: Callable[[torch.device], Any], device: Any) -> Any:
    return 0 if on_cpu_only() else function(_gpu(device))


def device_count() -> int:
    """The number of GPUs."""
    return gpu_count()


def synchronize(device: Any = None) -> None:
    """Wait until a GPU has finished its work."""
    _ask(torch.accelerator.synchronize, device)


def empty_cache() -> None:
    """Give back the GPU memory that no tensor uses."""
    if gpu_count():
        torch.accelerator.empty_cache()


def memory_allocated(device: Any = None) -> int:
    """The bytes that tensors take."""
    return _ask(torch.accelerator.memory_allocated, device)


def memory_reserved(device: Any = None) -> int:
    """The bytes that the allocator holds."""
    return _ask(torch.accelerator.memory_reserved, device)


def max_memory_allocated(device: Any = None) -> int:
    """The peak of `memory_allocated`."""
    return _ask(torch.accelerator.max_memory_allocated, device)


def max_memory_reserved(device: Any = None) -> int:
    """The peak of `memory_reserved`."""
    return _ask(torch.accelerator.max_memory_reserved, device)


def reset_max_memory_allocated(device: Any = None) -> None:
    """Measure the peak afresh. Torch restarts the peak of reserved memory with it."""
    reset_peak_memory_stats(device)


def reset_max_memory_reserved(device: Any = None) -> None:
    """Measure the peak afresh. Torch restarts the peak of allocated memory with it."""
    reset_peak_memory_stats(device)


def reset_peak_memory_stats(device: Any = None) -> None:
    """Measure both peaks afresh."""
    _ask(torch.accelerator.reset_peak_memory_stats, device)


def memory_summary(device: Any = None) -> None:
    """Print the allocator's figures."""
    print(torch.cuda.memory_summary(_gpu(device)))


def vmm_compact(device: Any = None) -> int:
    """Give back a GPU's unused blocks, and return their size in bytes."""
    before = memory_reserved(device)
    empty_cache()
    return before - memory_reserved(device)


def ipc_collect() -> None:
    """Free the GPU memory that was shared with processes that have let go of it."""
    if gpu_count():
        torch.cuda.ipc_collect()


def get_device_properties(device: Any = None) -> Any:
    """A record with `name`, `major`, `minor`, `total_memory` and `multi_processor_count`."""
    return torch.cuda.get_device_properties(_gpu(device))


def get_device_name(device: Any = None) -> str:
    """The GPU's model."""
    return torch.cuda.get_device_name(_gpu(device))


def get_device_capability(device: Any = None) -> tuple[int, int]:
    """The major and minor compute capability."""
    return torch.cuda.get_device_capability(_gpu(device))


export(globals())
