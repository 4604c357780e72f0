"""How public modules list their names, and what they say about the names they lack."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from types import ModuleType
from typing import Any


def missing(module: str, name: str) -> AttributeError:
    """The error for a name that a public module does not have."""
    public = module.replace("paddleshim", "paddle", 1)
    return AttributeError(
        f"module {public!r} has no attribute {name!r}: if Paddle has this name, "
        "paddleshim does not implement it"
    )


def export(scope: dict[str, Any]) -> None:
    """Set a module's `__all__` to the public functions and classes that it defines itself."""
    scope["__all__"] = [
        name
        for name, member in scope.items()
        if not name.startswith("_") and getattr(member, "__module__", None) == scope["__name__"]
    ]


def reexport(scope: dict[str, Any]) -> None:
    """Make a namespace of a module that only gathers names.

    Everything that it imported is exported, submodules load when first named, and an unknown
    name says that it is not implemented.
    """
    package = scope["__name__"]
    del scope["reexport"]

    def look_up(name: str) -> ModuleType:
        path = f"{package}.{name}"
        may_be_module = "__path__" in scope and name.isidentifier() and not name.startswith("__")
        if may_be_module and (path in sys.modules or importlib.util.find_spec(path)):
            return importlib.import_module(path)
        raise missing(package, name)

    scope["__getattr__"] = look_up
    scope["__all__"] = [
        name
        for name, member in scope.items()
        if not name.startswith("_") and not isinstance(member, ModuleType) and name != "annotations"
    ]


def alias_module(path: str, module: ModuleType) -> None:
    """Serve `module` under a second dotted `path`, for deep paths that real code imports."""
    parent, _, child = path.rpartition(".")
    sys.modules[path] = module
    setattr(sys.modules[parent], child, module)
