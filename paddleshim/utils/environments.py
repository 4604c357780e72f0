"""Typed environment variables."""

from __future__ import annotations

import os
from typing import Generic, TypeVar

from paddleshim._core.namespace import export

T = TypeVar("T")

_TRUTH = {
    **dict.fromkeys(["1", "true", "t", "yes", "y", "on"], True),
    **dict.fromkeys(["0", "false", "f", "no", "n", "off"], False),
}


def strtobool(val: str) -> bool:
    """The truth value of a word such as "1", "true" or "off"."""
    if val.lower() not in _TRUTH:
        raise ValueError(f"{val!r} is neither true nor false")
    return _TRUTH[val.lower()]


class EnvironmentVariable(Generic[T]):
    """A variable with a default, read afresh at each `get`. Subclasses say how it is spelled."""

    def __init__(self, name: str, default: T) -> None:
        self.name, self.default = name, default

    def _parse(self, text: str) -> T:
        raise NotImplementedError

    def _spell(self, value: T) -> str:
        return str(value)

    def get(self) -> T:
        """The value."""
        return self._parse(os.environ[self.name]) if self.name in os.environ else self.default

    def set(self, value: T) -> None:
        """Set it, for child processes too."""
        if type(value) is not type(self.default):
            raise AssertionError(f"{self.name} is a {type(self.default).__name__}, not {value!r}")
        os.environ[self.name] = self._spell(value)

    def delete(self) -> None:
        """Go back to the default."""
        del os.environ[self.name]

    def __repr__(self) -> str:
        return f"Env({self.name}={self.get()!r})"


class BooleanEnvironmentVariable(EnvironmentVariable[bool]):
    """True or false."""

    def _parse(self, text: str) -> bool:
        return strtobool(text)

    def _spell(self, value: bool) -> str:
        return str(value).lower()

    def __bool__(self) -> bool:
        raise ValueError(f"call get() for the value of {self.name}")


class EnvironmentVariableGuard(Generic[T]):
    """Sets a variable at once, and puts its value back at the end of the `with` block."""

    def __init__(self, variable: EnvironmentVariable[T], value: T) -> None:
        self.variable, self.original_value = variable, variable.get()
        variable.set(value)

    def __enter__(self) -> EnvironmentVariableGuard[T]:
        return self

    def __exit__(self, *exception: object) -> None:
        self.variable.set(self.original_value)


export(globals())
