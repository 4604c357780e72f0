"""Which devices there are, and which one is current."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from paddleshim._core.namespace import export
from paddleshim._core.place import (
    Place,
    as_device,
    as_place,
    current_device,
    device_name,
    set_current_device,
)
from paddleshim._core.tensor import Tensor


def _device(device: Any) -> torch.device:
    return as_device(f"gpu:{device}" if isinstance(device, int) else device)


def _convert_to_place(device: Any) -> Place:
    return as_place(_device(device))


def set_device(device: Any) -> Place:
    """Make new tensors on this device ("cpu", "gpu", "gpu:1" or a place), and return its place."""
    if device == "gpu" and is_available():  # the one that the launcher gave this process
        device = torch.cuda.current_device()
    set_current_device(_device(device))
    return _convert_to_place(device)


def get_device(input: Tensor | None = None) -> Any:
    """The name of the current device; or the index of a tensor's GPU, which is -1 on the CPU."""
    return device_name(current_device()) if input is None else input._t.get_device()


@contextmanager
def device_guard(device: Any) -> Iterator[None]:
    """Make new tensors on this device within the block."""
    outer = current_device()
    set_device(device)
    try:
        yield
    finally:
        set_current_device(outer)


def synchronize(device: Any = None) -> None:
    """Wait until a device has finished its work. The CPU always has."""
    if _device(device).type == "cuda":
        torch.cuda.synchronize(_device(device))


def is_available() -> bool:
    """Whether there is a GPU."""
    return torch.cuda.is_available()


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """Whether the current device computes in bfloat16."""
    return current_device().type != "cuda" or torch.cuda.is_bf16_supported(including_emulation)


def get_all_device_type() -> list[str]:
    """The kinds of accelerator that there are."""
    return ["gpu"] if is_available() else []


def get_available_device() -> list[str]:
    """The name of each accelerator."""
    return [f"gpu:{index}" for index in range(torch.cuda.device_count())]


def get_all_custom_device_type() -> list[str]:
    """The kinds of device that Paddle's plug-ins drive. Those do not load here."""
    return []


def get_available_custom_device() -> list[str]:
    """The devices that Paddle's plug-ins drive. Those do not load here."""
    return []


def get_cudnn_version() -> int | None:
    """cuDNN's version as one number, or None without a GPU."""
    return torch.backends.cudnn.version() if is_available() else None


def is_compiled_with_cuda() -> bool:
    """Whether there is a GPU to use, which is what programs ask this for."""
    return is_available()


def is_compiled_with_rocm() -> bool:
    """Whether there is an AMD GPU to use."""
    return is_available() and torch.version.hip is not None


def is_compiled_with_distribute() -> bool:
    """Whether processes can train together."""
    return torch.distributed.is_available()


def is_compiled_with_custom_device(device_type: str) -> bool:
    """Whether one of Paddle's plug-ins drives this kind of device."""
    return device_type in get_all_custom_device_type()


def is_compiled_with_npu() -> bool:
    """False. Paddle had this, and the next, until 2.4."""
    return False


is_compiled_with_mlu = is_compiled_with_npu


def is_compiled_with_xpu() -> bool:
    """False: torch does not drive Kunlun devices."""
    return False


def is_compiled_with_ipu() -> bool:
    """False: torch does not drive Graphcore devices."""
    return False


def is_compiled_with_cinn() -> bool:
    """False: Paddle's compiler is not here."""
    return False


export(globals())
