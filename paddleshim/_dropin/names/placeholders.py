"""What an import gets for a module or a name that the release has and paddleshim lacks."""

from __future__ import annotations

import importlib
import sys
from types import ModuleType
from typing import Any, NoReturn

from paddleshim._dropin.names import catalogue, intent
from paddleshim._dropin.names.intent import Intent
from paddleshim._unsupported import Unsupported, UnsupportedError

_ADVICE = "paddleshim lets it be imported, but does not implement it"


class MissingNameError(UnsupportedError, AttributeError):
    """A placeholder was used. Handlers of either base class take it for a missing name."""


class PlaceholderModule(ModuleType):
    """A module with no names of its own."""


class Placeholder(Unsupported):
    """A function or class. What it decorates becomes a placeholder too."""

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise MissingNameError(f"{self._name} is not supported: {self._advice}")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self if intent.is_decorating(sys._getframe(1)) else self._refuse()

    def __getattr__(self, name: str) -> Placeholder:
        if name.startswith("__") or intent.of_attribute(sys._getframe(1), name) is not Intent.NEED:
            raise AttributeError(name)
        return _Value(f"{self._name}.{name}", self._advice)


class _Value(Placeholder):
    """Anything else. Its value is unknown, so nothing may depend on it."""

    __hash__ = Placeholder.__hash__
    __bool__ = __eq__ = __ne__ = __str__ = __len__ = __getitem__ = Placeholder._refuse


def stand_in(module: str, name: str, wanted: Intent) -> Any:
    """What Paddle's `module.name` is here: ours from another of its paths, or a placeholder.

    Raises `LookupError` if there is nothing to give.
    """
    entry = catalogue.find(module, name)
    if entry is None:
        raise LookupError(name)
    for home in entry.homes:
        if home != f"{module}.{name}" and (found := implemented(home)) is not None:
            return found
    # A survey asks about documented names, and must not count a placeholder among them.
    is_loaded = wanted is Intent.SURVEY and not catalogue.is_documented(module, name)
    if wanted is not Intent.NEED and not is_loaded:
        raise LookupError(name)
    if entry.kind == "module" and catalogue.is_module(entry.homes[0]):
        return importlib.import_module(entry.homes[0])
    kind = Placeholder if entry.kind in ("class", "function") else _Value
    return kind(f"{module}.{name}", _ADVICE)


def implemented(path: str) -> Any:
    """What has a dotted path, in paddleshim or another library, or None. It is never a stand-in."""
    first, *rest = path.split(".")
    try:
        found = importlib.import_module("paddleshim" if first == "paddle" else first)
        for part in rest:
            found = _own_attribute(found, part)
    except (ImportError, AttributeError):
        return None
    return found


def _own_attribute(owner: Any, name: str) -> Any:
    if name in getattr(owner, "__dict__", ()):
        return vars(owner)[name]
    if not isinstance(owner, ModuleType):
        return getattr(owner, name)
    look_up = vars(owner).get("__getattr__")
    look_up = getattr(look_up, "own", look_up)
    return look_up(name) if look_up else importlib.import_module(f"{owner.__name__}.{name}")
