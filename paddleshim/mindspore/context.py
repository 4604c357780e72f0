"""The execution mode and the device."""

from __future__ import annotations

from typing import Any

from paddleshim._core.errors import check_choice
from paddleshim._core.place import as_device, current_device, set_current_device

GRAPH_MODE, PYNATIVE_MODE = 0, 1

_mode = PYNATIVE_MODE


def set_context(*, mode: int | None = None, device_target: str | None = None) -> None:
    """Choose between recording cells and running them at once, and between "CPU" and "GPU"."""
    global _mode
    check_choice("mode", mode, (None, GRAPH_MODE, PYNATIVE_MODE))
    check_choice("device_target", device_target, (None, "CPU", "GPU"))
    if device_target is not None:
        set_current_device(as_device(device_target))
    _mode = _mode if mode is None else mode


def get_context(attr_key: str) -> Any:
    """The value of "mode" or "device_target"."""
    check_choice("attr_key", attr_key, ("mode", "device_target"))
    return _mode if attr_key == "mode" else "GPU" if current_device().type == "cuda" else "CPU"
