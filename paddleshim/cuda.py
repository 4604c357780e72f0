"""`paddle.cuda`: `paddle.device` under the names of `torch.cuda`."""

from __future__ import annotations

from typing import Any

import torch

from paddleshim._core.namespace import reexport
from paddleshim._core.place import current_device as _current_device
from paddleshim._lazy import defer
from paddleshim.device import *  # noqa: F403
from paddleshim.device import _TYPED_TENSORS, is_available
from paddleshim.device.cuda import _gpu

CudaError = torch.cuda.CudaError
nvtx = torch.cuda.nvtx


def current_device() -> int:  # type: ignore[no-redef]  # mypy cannot see the `__all__` above
    """The index of the current GPU."""
    return _current_device().index or 0


def is_initialized() -> bool:
    """Whether there is a GPU, which is ready when first used."""
    return is_available()


def mem_get_info(device: Any = None) -> tuple[int, int]:
    """The free and the total bytes of a GPU."""
    return torch.accelerator.get_memory_info(_gpu(device))


def cudart() -> Any:
    """Torch's bindings to the CUDA runtime."""
    return torch.cuda.cudart()


def check_error(res: int) -> None:
    """Raise `CudaError` unless a call of `cudart()` succeeded."""
    torch.cuda.check_error(res)


reexport(globals())
defer(globals(), _TYPED_TENSORS)
