"""Places, and the device on which new tensors are made."""

from __future__ import annotations

from typing import Any, NoReturn

import torch

from paddleshim._core.mode import mode


class Place:
    """Where a tensor lives."""

    def __init__(self, device: torch.device | None = None) -> None:
        self._device = device or torch.device("cpu")

    def is_cpu_place(self) -> bool:
        return self._device.type == "cpu" and not self.is_cuda_pinned_place()

    def is_gpu_place(self) -> bool:
        return self._device.type == "cuda"

    def is_cuda_pinned_place(self) -> bool:
        return isinstance(self, CUDAPinnedPlace)

    def is_xpu_place(self) -> bool:
        return False  # Paddle's XPU is Kunlun's, which torch does not drive

    def is_custom_place(self) -> bool:
        return self._device.type not in ("cpu", "cuda")

    def get_device_id(self) -> int:
        return self._device.index or 0

    gpu_device_id = get_device_id

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Place) and repr(self) == repr(other)

    _equals = __eq__

    def __hash__(self) -> int:
        return hash(repr(self))

    def __repr__(self) -> str:
        return (
            f"Place({'gpu_pinned' if self.is_cuda_pinned_place() else device_name(self._device)})"
        )


class CPUPlace(Place):
    """Main memory."""

    def __init__(self) -> None:
        super().__init__()


class CUDAPinnedPlace(Place):
    """Page-locked main memory."""

    def __init__(self) -> None:
        _gpu(0)
        super().__init__()


class CUDAPlace(Place):
    """One GPU."""

    def __init__(self, id: int) -> None:
        super().__init__(_gpu(id))


class XPUPlace(Place):
    """A Kunlun device. The class exists for `isinstance`; making one is refused."""

    def __init__(self, id: int) -> None:
        _unavailable(f"xpu:{id}")


def _unavailable(name: str) -> NoReturn:
    raise ValueError(
        f"the device {name!r} is not available: torch {torch.__version__} sees the CPU and "
        f"{torch.cuda.device_count()} GPU(s)"
    )


def _gpu(index: int) -> torch.device:
    if not 0 <= index < torch.cuda.device_count():
        _unavailable(f"gpu:{index}")
    return torch.device("cuda", index)


def device_name(device: torch.device) -> str:
    """Paddle's name for a torch device: "cpu" or "gpu:0"."""
    kind = "gpu" if device.type == "cuda" else device.type
    return kind if kind == "cpu" else f"{kind}:{device.index or 0}"


def as_device(place: Any) -> torch.device:
    """The torch device for a place or its name. None is the current device."""
    if place is None:
        return current_device()
    if isinstance(place, Place):
        return place._device
    if isinstance(place, torch.device):
        return place
    if not isinstance(place, str):
        raise ValueError(f"expected a place or a name such as 'gpu:0', but received {place!r}")
    kind, _, index = place.lower().partition(":")
    if kind == "cpu":
        return torch.device("cpu")
    if kind == "gpu_pinned":
        return CUDAPinnedPlace()._device
    if kind in ("gpu", "cuda") and (index.isdigit() or not index):
        return _gpu(int(index or 0))
    _unavailable(place)


def as_place(device: torch.device) -> Place:
    """The place for a torch device."""
    if device.type == "cpu":
        return CPUPlace()
    return CUDAPlace(device.index or 0) if device.type == "cuda" else Place(device)


_current = torch.device("cuda", 0) if torch.cuda.is_available() else torch.device("cpu")


def current_device() -> torch.device:
    """Where a kernel with no tensor operand makes its result."""
    return mode.device or _current


def set_current_device(device: torch.device) -> None:
    """Make new tensors on `device` from now on, in the whole process."""
    global _current
    _current = device
    if device.type == "cuda":
        torch.cuda.set_device(device)
