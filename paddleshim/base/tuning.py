"""The switches of kernel tuning, which chooses among algorithms that give the same results."""

from __future__ import annotations

from types import SimpleNamespace

from paddleshim._core.namespace import export
from paddleshim.framework.flags import set_flags

_layout = SimpleNamespace(tuned=False)


def enable_autotune() -> None:
    """Have cuDNN time its algorithms, and keep the quickest for each shape."""
    set_flags({"FLAGS_use_autotune": True, "FLAGS_cudnn_exhaustive_search": True})


def disable_autotune() -> None:
    """Have cuDNN choose its algorithms by rule."""
    set_flags({"FLAGS_use_autotune": False, "FLAGS_cudnn_exhaustive_search": False})


def enable_layout_autotune() -> None:
    """A hint: Paddle would try the channels-last layout under mixed precision on a GPU."""
    _layout.tuned = True


def disable_layout_autotune() -> None:
    """Take back that hint."""
    _layout.tuned = False


def use_layout_autotune() -> bool:
    """Whether tuning of the layout has been asked for, here or by `autotune.set_config`."""
    return _layout.tuned


def set_autotune_range(start: int, stop: int) -> None:
    """A hint: each shape is tuned when it first occurs, in whichever step that is."""


def update_autotune_status() -> None:
    """A hint: Paddle would count a step towards the end of that range."""


export(globals())
