"""`paddle.utils.dlpack`: sharing memory with other array libraries."""

from __future__ import annotations

import enum
from typing import Any

import torch.utils.dlpack

from paddleshim._core.aliases import PlaceLike
from paddleshim._core.namespace import export
from paddleshim._core.place import as_device
from paddleshim._core.tensor import Tensor, wrap
from paddleshim._ir.scope import DenseTensor


class DLDeviceType(enum.IntEnum):
    """The kinds of memory in the DLPack standard."""

    kDLCPU = 1
    kDLCUDA = 2
    kDLCUDAHost = 3
    kDLOpenCL = 4
    kDLVulkan = 7
    kDLMetal = 8
    kDLVPI = 9
    kDLROCM = 10
    kDLROCMHost = 11
    kDLExtDev = 12
    kDLCUDAManaged = 13
    kDLOneAPI = 14


def to_dlpack(x: Tensor | DenseTensor) -> Any:
    """A capsule for the memory of `x`, which can be consumed once."""
    if not isinstance(x, (Tensor, DenseTensor)):
        raise TypeError(f"to_dlpack takes a Tensor, but received {type(x).__name__}")
    return torch.utils.dlpack.to_dlpack(x._t.detach())


def from_dlpack(dlpack: Any, *, device: PlaceLike = None, copy: bool | None = None) -> Tensor:
    """A tensor in the memory of a capsule, or of an array that has `__dlpack__`."""
    if isinstance(dlpack, Tensor):
        tensor = dlpack._t.detach()
    elif hasattr(dlpack, "__dlpack__") or type(dlpack).__name__ == "PyCapsule":
        tensor = torch.utils.dlpack.from_dlpack(dlpack)
    else:
        raise TypeError(f"from_dlpack takes a capsule or an array, not {type(dlpack).__name__}")
    target = tensor.device if device is None else as_device(device)
    if copy is False and target != tensor.device:
        raise BufferError(f"the memory cannot be moved to {device} without a copy")
    return wrap(tensor.to(target, copy=bool(copy)))


export(globals())
