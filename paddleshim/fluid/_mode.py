"""Paddle 1.x started in static mode, so its scripts never ask for it."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from paddleshim._core import versions
from paddleshim._core.mode import mode
from paddleshim._ir import recorder
from paddleshim.base.dygraph import base


class _Guards(threading.local):
    depth = 0


_guards = _Guards()


def assume_static() -> None:
    """Switch to static mode, for a call that makes sense only there, unless within `guard`.

    Only a 1.x program makes such a call without having asked for static mode, so this also selects
    that release if none was selected.
    """
    if _guards.depth or not recorder.in_dynamic_mode():
        return
    if not (versions.is_selected or recorder.was_enabled):
        versions.select("1.8")
        print(
            "paddleshim: this program builds a fluid graph without paddle.enable_static(), so it "
            "runs as Paddle 1.8; --paddle-version selects a release.",
            file=sys.stderr,
        )
    recorder.enable_static()


@contextmanager
def guard(place: Any = None) -> Iterator[None]:
    """Eager mode on `place` within the block, with fresh default programs and fresh names."""
    _guards.depth += 1
    try:
        retains = mode.retain_grads or not versions.release.frees_gradients
        with base.guard(place), mode.guard(retain_grads=retains):
            yield
    finally:
        _guards.depth -= 1


if not versions.release.starts_eager:
    assume_static()
