"""The marker for a name that packages import, but that paddleshim does not implement."""

from __future__ import annotations

from typing import Any, NoReturn


class Unsupported:
    """Lets an import succeed. Calling it or a member, or deriving a class from it, is refused."""

    def __init__(self, name: str, advice: str) -> None:
        self._advice = advice
        self._message = f"paddleshim does not implement {name}: {advice}"

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(self._message)

    __mro_entries__ = __call__

    def __getattr__(self, name: str) -> Unsupported:
        if name.startswith("_"):
            raise AttributeError(name)
        return self

    def __repr__(self) -> str:
        return f"<{self._message}>"
