"""Paddle 1.x started in static mode, so its scripts never ask for it."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from paddleshim._ir.recorder import enable_static
from paddleshim.base.dygraph import base


class _Guards(threading.local):
    depth = 0


_guards = _Guards()


def assume_static() -> None:
    """Switch to static mode, for a call that makes sense only there, unless within `guard`."""
    if not _guards.depth:
        enable_static()


@contextmanager
def guard(place: Any = None) -> Iterator[None]:
    """Eager mode on `place` within the block, with fresh default programs and fresh names."""
    _guards.depth += 1
    try:
        with base.guard(place):
            yield
    finally:
        _guards.depth -= 1
