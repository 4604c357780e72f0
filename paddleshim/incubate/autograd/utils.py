"""The switch for primitive mode."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._core.namespace import export
from paddleshim._core.tensor import TensorBase

_enabled = False


def enable_prim() -> None:
    """Make `grad` and `forward_grad` rewrite the block into primitives first."""
    global _enabled
    _enabled = True


def disable_prim() -> None:
    """Leave blocks as they were recorded."""
    global _enabled
    _enabled = False


def prim_enabled() -> bool:
    """Whether primitive mode is on."""
    return _enabled


def as_tensors(xs: Any) -> Any:
    """A tuple of one tensor, or of the items of a sequence. Anything else is returned as it is."""
    if isinstance(xs, TensorBase):
        return (xs,)
    return tuple(xs) if isinstance(xs, Sequence) else xs


export(globals())
