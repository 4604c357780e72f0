"""Checks against the release of Paddle that is in force."""

from __future__ import annotations

import functools
import inspect
import re
import warnings
from collections.abc import Callable
from typing import Any

from paddleshim._core.namespace import export
from paddleshim._core.versions import release


class VisibleDeprecationWarning(UserWarning):
    """Shown by default, which `DeprecationWarning` is not."""


def _numbers(version: str) -> list[int]:
    return [*(int(part) for part in version.split(".") if part.isdigit()), 0, 0, 0, 0][:4]


def _bound(name: str, version: str) -> list[int]:
    if not isinstance(version, str):
        raise TypeError(f"{name} must be a string, but received {type(version).__name__}")
    if not re.fullmatch(r"\d+(\.\d+){0,3}", version):
        raise ValueError(f"{name} must look like '2.6.0', but received {version!r}")
    return _numbers(version)


def require_version(min_version: str, max_version: str | None = None) -> None:
    """Raise unless `paddle.__version__` is within these bounds."""
    current, lowest = _numbers(release.version), _bound("min_version", min_version)
    highest = current if max_version is None else _bound("max_version", max_version)
    if not lowest <= current <= highest:
        wanted = f"{min_version} to {max_version}" if max_version else f"{min_version} or later"
        raise RuntimeError(
            f"VersionError: Paddle {wanted} is required, but paddleshim is standing in for "
            f"{release.version}; --paddle-version selects another release"
        )


def deprecated(
    update_to: str = "", since: str = "", reason: str = "", level: int = 0
) -> Callable[[Any], Any]:
    """Mark a function as deprecated: in its docstring, and by warning (level 1) or error (2)."""
    if level not in (0, 1, 2):
        raise AssertionError(f"level must be 0, 1 or 2, but received {level!r}")

    def decorate(function: Any) -> Any:
        message = f'API "{function.__module__}.{function.__name__}" is deprecated'
        message += f" since {since}." if since else "."
        message += f' Please use "{update_to}" instead.' if update_to else ""
        message += f" Reason: {reason}" if reason else ""
        if function.__doc__:
            function.__doc__ = f"Warning:\n    {message}\n\n{inspect.cleandoc(function.__doc__)}"

        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            if level == 2:
                raise RuntimeError(message)
            if _numbers(release.version) >= _numbers(since):
                warnings.warn(message, VisibleDeprecationWarning, stacklevel=2)
            return function(*args, **kwargs)

        return call if level else function

    return decorate


export(globals())
