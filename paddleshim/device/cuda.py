"""`paddle.device.cuda`: the memory and properties of GPUs."""

from __future__ import annotations

from typing import Any

import torch

from paddleshim._core.namespace import export
from paddleshim._core.place import as_device


def _gpu(device: Any) -> torch.device:
    """The GPU for an index, a place or a name. None is the current one."""
    if device is None:
        device = torch.cuda.current_device() if torch.cuda.is_available() else 0
    found = as_device(f"gpu:{device}" if isinstance(device, int) else device)
    if found.type != "cuda":
        raise ValueError(f"expected a GPU, but received {device!r}")
    return found


def device_count() -> int:
    """The number of GPUs."""
    return torch.cuda.device_count()


def synchronize(device: Any = None) -> None:
    """Wait until a GPU has finished its work."""
    torch.cuda.synchronize(_gpu(device))


def empty_cache() -> None:
    """Give back the GPU memory that no tensor uses."""
    torch.cuda.empty_cache()


def memory_allocated(device: Any = None) -> int:
    """The bytes that tensors take."""
    return torch.cuda.memory_allocated(_gpu(device))


def memory_reserved(device: Any = None) -> int:
    """The bytes that the allocator holds."""
    return torch.cuda.memory_reserved(_gpu(device))


def max_memory_allocated(device: Any = None) -> int:
    """The peak of `memory_allocated`."""
    return torch.cuda.max_memory_allocated(_gpu(device))


def max_memory_reserved(device: Any = None) -> int:
    """The peak of `memory_reserved`."""
    return torch.cuda.max_memory_reserved(_gpu(device))


def reset_max_memory_allocated(device: Any = None) -> None:
    """Measure the peak afresh. Torch restarts the peak of reserved memory with it."""
    torch.cuda.reset_peak_memory_stats(_gpu(device))


def reset_max_memory_reserved(device: Any = None) -> None:
    """Measure the peak afresh. Torch restarts the peak of allocated memory with it."""
    torch.cuda.reset_peak_memory_stats(_gpu(device))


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
