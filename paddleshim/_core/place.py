"""Places, and the device on which new tensors are made.

"gpu" is whichever accelerator torch has. One that CUDA or ROCm drives is the default device, as in
Paddle's GPU builds. Any other, such as Apple's MPS, may lack float64, so it has to be asked for.
"""

from __future__ import annotations

import os
from typing import Any, NoReturn

import torch

from paddleshim._core.mode import mode

#: Torch's name for the kind of device that "gpu" means.
GPU = (torch.accelerator.current_accelerator() or torch.device("cuda")).type
_CPU = torch.device("cpu")
_on_cpu_only = False


class Place:
    """Where a tensor lives."""

    def __init__(self, device: torch.device | None = None) -> None:
        self._device = device or torch.device("cpu")

    def is_cpu_place(self) -> bool:
        return self._device.type == "cpu" and not self.is_cuda_pinned_place()

    def is_gpu_place(self) -> bool:
        return self._device.type == GPU

    def is_cuda_pinned_place(self) -> bool:
        return isinstance(self, CUDAPinnedPlace)

    def is_xpu_place(self) -> bool:
        return False  # Paddle's XPU is Kunlun's, which torch does not drive

    is_xpu_pinned_place = is_xpu_place

    def is_custom_place(self) -> bool:
        return self._device.type not in ("cpu", GPU)

    def get_device_id(self) -> int:
        return self._device.index or 0

    gpu_device_id = get_device_id

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Place) and repr(self) == repr(other)

    _equals = __eq__

    def _type(self) -> int:
        """The kind of place, as Paddle numbers them."""
        return 3 if self.is_cuda_pinned_place() else 1 if self.is_cpu_place() else 2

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
        f"{torch.accelerator.device_count()} GPU(s). `paddleshim run --device cpu` runs a GPU "
        "script on the CPU"
    )


def gpu_count() -> int:
    """The number of GPUs. One that has to be asked for counts only while it is current."""
    is_offered = not _on_cpu_only and GPU in ("cuda", _current.type)
    return torch.accelerator.device_count() if is_offered else 0


def own_gpu() -> int:
    """The number of the GPU that Paddle's launcher, `spawn` or torchrun gave this process, or 0."""
    if selected := os.environ.get("FLAGS_selected_gpus"):  # noqa: SIM112
        return int(selected.partition(",")[0])
    under_torchrun = "PADDLE_LOCAL_RANK" not in os.environ and "TORCHELASTIC_RUN_ID" in os.environ
    rank = int(os.environ.get("LOCAL_RANK" if under_torchrun else "PADDLE_LOCAL_RANK", 0))
    # A scheduler may show each process only its own GPU.
    return rank % count if rank and (count := torch.accelerator.device_count()) else rank


def has_float64(device: torch.device) -> bool:
    """Whether this device is sure to compute in float64. Apple's GPUs do not."""
    return device.type in ("cpu", "cuda")


def widest_float(device: torch.device) -> torch.dtype:
    """The dtype for temporaries that gain from precision, but can do without float64."""
    return torch.float64 if has_float64(device) else torch.float32


# As `torch.compiler.assume_constant_result`, which would import Dynamo: models ask in `forward`.
gpu_count._dynamo_marked_constant = True  # type: ignore[attr-defined]


def _gpu(index: int) -> torch.device:
    if _on_cpu_only and index >= 0:
        return _CPU
    if not 0 <= index < torch.accelerator.device_count():
        _unavailable(f"gpu:{index}")
    return torch.device(GPU, index)


def device_name(device: torch.device) -> str:
    """Paddle's name for a torch device: "cpu" or "gpu:0"."""
    kind = "gpu" if device.type == GPU else device.type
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
        usual = _current.index if _current.type == GPU else own_gpu()
        return _gpu(int(index) if index else usual or 0)
    _unavailable(place)


def as_place(device: torch.device) -> Place:
    """The place for a torch device."""
    if device.type == "cpu":
        return CPUPlace()
    return CUDAPlace(device.index or 0) if device.type == GPU else Place(device)


_current = torch.device(GPU, 0) if GPU == "cuda" and torch.accelerator.is_available() else _CPU


def current_device() -> torch.device:
    """Where a kernel with no tensor operand makes its result."""
    return mode.device or _current


def set_current_device(device: torch.device) -> None:
    """Make new tensors on `device` from now on, in the whole process."""
    global _current
    _current = device
    if device.type == GPU:
        torch.accelerator.set_device_index(device)


def force_device(name: str) -> None:
    """Take every request for a GPU as one for this device, which must be "cpu"."""
    global _on_cpu_only
    if name != "cpu":
        raise ValueError(f"the device to run everything on must be 'cpu', not {name!r}")
    _on_cpu_only = True
    set_current_device(_CPU)


def on_cpu_only() -> bool:
    """Whether `force_device` was called."""
    return _on_cpu_only


if _forced := os.environ.get("PADDLESHIM_DEVICE"):
    force_device(_forced)
elif _current.type == GPU and own_gpu():
    set_current_device(_gpu(own_gpu()))
