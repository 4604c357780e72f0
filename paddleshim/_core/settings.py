"""State that users set for the whole process, and that paddleshim overrides for one thread.

In Paddle, static mode, the default programs and the global scope are the same in every thread.
paddleshim also needs other values of them while it loads, traces or runs a model, and no other
thread may see those. `Settings` keeps the two kinds of change apart.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Settings(threading.local):
    """A group of settings. The class holds the process's values, and the instance a thread's.

    Assigning to a setting changes it for the process, as a user expects. Within a `using` block
    that names the setting, the assignment changes only that block's value.
    """

    def __setattr__(self, name: str, value: Any) -> None:
        if name in vars(self):
            vars(self)[name] = value
        else:
            setattr(type(self), name, value)
        self._changed()

    def _changed(self) -> None:
        """A hook for subclasses that derive one setting from others."""

    def using(self, **values: Any) -> Override:
        """Use these values within a block, in this thread alone. This is for our own work."""
        return Override(self, values)

    @contextmanager
    def guard(self, **values: Any) -> Iterator[None]:
        """Assign these values for the length of a block. This is for the guards that users call."""
        before = {name: getattr(self, name) for name in values}
        try:
            for name, value in values.items():
                setattr(self, name, value)
            yield
        finally:
            for name, value in before.items():
                setattr(self, name, value)


class Override:
    """What `Settings.using` returns. Ctrl-C while it is entered or left does not leave it on."""

    __slots__ = ("_before", "_settings", "_values")

    def __init__(self, settings: Settings, values: dict[str, Any]) -> None:
        self._settings, self._values = settings, values

    def __enter__(self) -> None:
        own = vars(self._settings)
        self._before = own.copy()
        try:
            own.update(self._values)
            self._settings._changed()
        except KeyboardInterrupt:
            self._undo()
            raise

    def __exit__(self, *_: object) -> None:
        try:
            self._undo()
        except KeyboardInterrupt:
            self._undo()
            raise

    def _undo(self) -> None:
        own = vars(self._settings)
        for name in self._values:
            if name in self._before:
                own[name] = self._before[name]
            else:
                own.pop(name, None)
        self._settings._changed()
