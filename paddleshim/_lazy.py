"""Names that a namespace imports only when they are first used."""

from __future__ import annotations

import importlib
from collections.abc import Mapping
from typing import Any


def defer(scope: dict[str, Any], sources: Mapping[str, str]) -> None:
    """Serve each name from the module, below `paddleshim`, that `sources` gives for it.

    Call it after `reexport`. It keeps start-up light, and lets a low package offer the names of
    a higher one, as Paddle's do.
    """
    fall_back = scope["__getattr__"]

    def look_up(name: str) -> Any:
        if name not in sources:
            return fall_back(name)
        scope[name] = getattr(importlib.import_module(f"paddleshim.{sources[name]}"), name)
        return scope[name]

    scope["__getattr__"] = look_up
    scope["__dir__"] = lambda: sorted({*scope, *sources})


def load(package: str) -> Any:
    """A higher package, for the few of Paddle's functions in a low one that need it when called."""
    return importlib.import_module(f"paddleshim.{package}")
