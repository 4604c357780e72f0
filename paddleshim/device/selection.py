"""Which devices there are, and which one is current."""

from __future__ import annotations

import importlib
from contextlib import ContextDecorator
from types import ModuleType
from typing import Any

import torch

from paddleshim._core.aliases import PlaceLike
from paddleshim._core.namespace import export
from paddleshim._core.place import (
    GPU,
    Place,
    as_device,
    as_place,
    current_device,
    device_name,
    gpu_count,
    own_gpu,
    set_current_device,
)
from paddleshim._core.tensor import Tensor


def _device(device: Any) -> torch.device:
    """The device for a place, a name or a GPU's index."""
    if device == 0 and not gpu_count():
        return as_device("cpu")
    return as_device(f"gpu:{device}" if isinstance(device, int) else device)


def _convert_to_place(device: Any) -> Place:
    return as_place(_device(device))


def set_device(device: Any) -> Place:
    """Make new tensors on this device ("cpu", "gpu", "gpu:1" or a place), and return its place.

    "gpu" is the one that the launcher gave this process, or else the first.
    """
    if device == "gpu":
        device = f"gpu:{own_gpu()}"
    set_current_device(_device(device))
    return _convert_to_place(device)


def get_device(input: Tensor | None = None) -> Any:
    """The name of the current device; or the index of a tensor's GPU, which is -1 on the CPU."""
    return device_name(current_device()) if input is None else input._t.get_device()


class device_guard(ContextDecorator):
    """Makes new tensors on this device within a block."""

    def __init__(self, device: PlaceLike) -> None:
        self.place = _convert_to_place(device)
        self._outer: list[torch.device] = []

    def __enter__(self) -> None:
        self._outer.append(current_device())
        set_device(self.place)

    def __exit__(self, *error: object) -> None:
        set_current_device(self._outer.pop())


class device(device_guard):
    """`device_guard`, as torch spells it."""

    def __init__(self, device: Any = None) -> None:
        super().__init__(device)


class Device(str):
    """What `paddle.device(...)` gives: a name such as "cuda:0", and a guard for that device."""

    type: str
    index: int | None  # type: ignore[assignment]

    def __new__(cls, type: Any = None, index: int | None = None) -> Device:
        if isinstance(type, Place):
            type = device_name(type._device).replace("gpu", "cuda")
        elif isinstance(type, int):
            type = f"cuda:{type}"
        elif not isinstance(type, str):
            error = ValueError if type is None and index is not None else TypeError
            raise error(f"a device is made from a name, a place or an index, not {type!r}")
        kind, _, number = type.lower().partition(":")
        if kind not in ("cpu", "gpu", "cuda", "xpu"):
            raise ValueError(f"there is no kind of device named {kind!r}")
        index = None if kind == "cpu" else int(number or 0) if index is None else index
        self = super().__new__(cls, kind if index is None else f"{kind}:{index}")
        self.type, self.index = kind, index
        return self

    def _to_place(self) -> Place:
        return _convert_to_place(self)

    def __enter__(self) -> Device:
        guard = device_guard(self)
        guard.__enter__()
        vars(self).setdefault("_guards", []).append(guard)
        return self

    def __exit__(self, *error: object) -> None:
        vars(self)["_guards"].pop().__exit__()


def get_default_device() -> Device:
    """The current device, as torch would name it."""
    return Device(as_place(current_device()))


def get_device_module(device: Any = None) -> ModuleType:
    """`paddle.cuda` or `paddle.device.cpu`, for a device or the current one."""
    name = device if isinstance(device, str) else device_name(_device(device))
    kind = name.lower().partition(":")[0]
    if kind not in ("cpu", "gpu", "cuda"):
        raise RuntimeError(f"Unsupported device type: {kind}")
    return importlib.import_module(f"paddleshim.{'device.cpu' if kind == 'cpu' else 'cuda'}")


def synchronize(device: Any = None) -> None:
    """Wait until a device has finished its work. The CPU always has."""
    if _device(device).type == GPU:
        torch.accelerator.synchronize(_device(device))


def is_available() -> bool:
    """Whether there is a GPU."""
    return gpu_count() > 0


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """Whether the current device computes in bfloat16."""
    return current_device().type != "cuda" or torch.cuda.is_bf16_supported(including_emulation)


def get_all_device_type() -> list[str]:
    """The kinds of accelerator that there are."""
    return ["gpu"] if is_available() else []


def get_available_device() -> list[str]:
    """The name of each accelerator."""
    return [f"gpu:{index}" for index in range(gpu_count())]


def get_all_custom_device_type() -> list[str]:
    """The kinds of device that Paddle's plug-ins drive. Those do not load here."""
    return []


def get_available_custom_device() -> list[str]:
    """The devices that Paddle's plug-ins drive. Those do not load here."""
    return []


def get_cudnn_version() -> int | None:
    """cuDNN's version as one number, or None unless `is_compiled_with_cuda()`."""
    return torch.backends.cudnn.version() if is_compiled_with_cuda() else None


def is_compiled_with_cuda() -> bool:
    """Whether there is an NVIDIA or AMD GPU to use, which is what programs ask this for."""
    return GPU == "cuda" and is_available()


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
