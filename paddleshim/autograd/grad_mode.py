"""Switching gradient tracking off and on. It is torch's switch, so it holds for torch code too."""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable
from typing import Any

import torch

from paddleshim._core.namespace import export


class _Switch:
    """A context manager and a decorator, with or without parentheses."""

    enabled: bool

    def __new__(cls, func: Any = None) -> Any:
        switch = super().__new__(cls)
        return switch(func) if callable(func) else switch

    def __init__(self, func: Any = None) -> None:
        self._outer: list[bool] = []

    def __enter__(self) -> None:
        self._outer.append(torch.is_grad_enabled())
        torch.set_grad_enabled(self.enabled)

    def __exit__(self, *_: object) -> None:
        torch.set_grad_enabled(self._outer.pop())

    def __call__(self, func: Callable[..., Any]) -> Callable[..., Any]:
        switch = torch.enable_grad() if self.enabled else torch.no_grad()
        if inspect.isroutine(func):
            wrapper: Any = switch(func)
            with contextlib.suppress(ValueError):  # `getfullargspec` does not follow `__wrapped__`
                wrapper.__signature__ = inspect.signature(func)
            return wrapper
        return functools.wraps(func, updated=())(switch(lambda *a, **k: func(*a, **k)))


class no_grad(_Switch):
    """Within it, results have `stop_gradient` set and no graph is kept."""

    enabled = False


class enable_grad(_Switch):
    """Undoes an enclosing `no_grad`."""

    enabled = True


class set_grad_enabled(_Switch):
    """Switch tracking on or off at once. As a context manager it switches back afterwards."""

    def __init__(self, mode: bool) -> None:
        self.enabled = bool(mode)
        self._outer = [torch.is_grad_enabled()]
        torch.set_grad_enabled(self.enabled)

    def __enter__(self) -> None:
        torch.set_grad_enabled(self.enabled)

    def __exit__(self, *_: object) -> None:
        torch.set_grad_enabled(self._outer[0])

    def __call__(self, func: Callable[..., Any]) -> Callable[..., Any]:
        self.__exit__()
        return super().__call__(func)


def is_grad_enabled() -> bool:
    """Whether gradients are being tracked."""
    return torch.is_grad_enabled()


export(globals())
