"""The runner of saved methods that Paddle shares with its C++ API."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from paddleshim._core.namespace import export
from paddleshim._core.nest import listed
from paddleshim.jit.translated_layer import load


class Layer:
    """After `load`, it has each saved method, which returns a list of tensors."""

    def __init__(self) -> None:
        self.functions: dict[str, Callable[..., list[Any]]] = {}

    def load(self, load_path: Any, place: Any) -> None:
        """Read what `jit.save` wrote."""
        loaded = load(load_path).to(place)
        for name in loaded._methods:
            self.functions[name] = functools.partial(_run, getattr(loaded, name))
        vars(self).update(self.functions)


def _run(method: Callable[..., Any], *inputs: Any) -> list[Any]:
    return listed(method(*inputs))


export(globals())
