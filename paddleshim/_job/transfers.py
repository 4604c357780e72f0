"""Handles on communication that may still be in flight."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddleshim._job.group import Group


class Finished:
    """Paddle's handle on an operation, for one that has already finished."""

    def wait(self) -> bool:
        return True

    is_completed = wait


class Transfer(Finished):
    """A message in flight. Torch cancels one that nothing refers to, so `_pending` holds it."""

    def __init__(self, work: Any, group: Group, then: Callable[[], Any] | None = None) -> None:
        self._work, self._group, self._then = work, group, then
        _pending[self] = None

    def wait(self) -> bool:
        if self in _pending:
            del _pending[self]
            with self._group._explaining("a send or recv"):
                self._work.wait()
            if self._then is not None:
                self._then()
        return True

    def is_completed(self) -> bool:
        return self not in _pending or (self._work.is_completed() and self.wait())


_pending: dict[Transfer, None] = {}


def finish_transfers() -> None:
    """Wait for every message that is still in flight."""
    for transfer in list(_pending):
        transfer.wait()
