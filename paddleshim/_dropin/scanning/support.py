"""Whether paddleshim has a name, found out by looking it up."""

from __future__ import annotations

import functools
import importlib
import sys
from importlib.util import find_spec
from types import ModuleType
from typing import Any, NamedTuple

import paddleshim
from paddleshim._unsupported import Unsupported

_ABSENT = object()


class Gap(NamedTuple):
    """The shortest part of a name that is unsupported, and why."""

    name: str
    reason: str


@functools.cache
def gap(name: str, module: str = "") -> Gap | None:
    """What stops code from using `name`, or from importing it out of `module` if that is given."""
    parts = name.split(".")
    found: Any = paddleshim
    for depth, part in enumerate(parts[1:], 2):
        path = ".".join(parts[:depth])
        try:
            member = _ABSENT if depth <= len(module.split(".")) else getattr(found, part, _ABSENT)
            found = _submodule(found, path) if member is _ABSENT else member
        except ImportError as error:  # an optional dependency
            return Gap(path, f"cannot be imported here: {error}")
        if found is _ABSENT:
            return Gap(path, "not implemented")
        if isinstance(found, Unsupported) and not module:
            return Gap(path, f"refused: {found._advice}")
    return None


def _submodule(package: object, path: str) -> Any:
    child = path.rpartition(".")[2]
    if not isinstance(package, ModuleType) or child == "__main__":
        return _ABSENT
    if alias := sys.modules.get(path.replace("paddle", "paddleshim", 1)):
        return alias
    name = f"{package.__name__}.{child}"
    exists = name in sys.modules or (hasattr(package, "__path__") and find_spec(name))
    return importlib.import_module(name) if exists else _ABSENT
