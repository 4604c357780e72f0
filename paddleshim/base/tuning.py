"""The switches of kernel tuning, which chooses among algorithms that give the same results."""

from __future__ import annotations

from paddleshim._core.namespace import export
from paddleshim.framework.flags import set_flags


def enable_autotune() -> None:
    """Have cuDNN time its algorithms, and keep the quickest for each shape."""
    set_flags({"FLAGS_use_autotune": True, "FLAGS_cudnn_exhaustive_search": True})


def disable_autotune() -> None:
    """Have cuDNN choose its algorithms by rule."""
    set_flags({"FLAGS_use_autotune": False, "FLAGS_cudnn_exhaustive_search": False})


def set_autotune_range(start: int, stop: int) -> None:
    """A hint: each shape is tuned when it first occurs, in whichever step that is."""


def update_autotune_status() -> None:
    """A hint: Paddle would count a step towards the end of that range."""


export(globals())
