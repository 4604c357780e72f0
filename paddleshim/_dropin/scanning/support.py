"""Whether paddleshim has a name, found out by looking it up."""

from __future__ import annotations

import functools
import importlib
import sys
from importlib.util import find_spec
from types import ModuleType
from typing import Any, NamedTuple

import paddleshim
from paddleshim._dropin.names import catalogue
from paddleshim._dropin.names.placeholders import implemented
from paddleshim._dropin.scanning.refusals import Arguments, refusal
from paddleshim._unsupported import Unsupported

_ABSENT = object()
#: A method that only these classes have is reported whatever it is called on.
_WELL_KNOWN = (
    *("paddle.Tensor", "paddle.nn.Layer", "paddle.optimizer.Optimizer"),
    *("paddle.static.Executor", "paddle.static.Program", "paddle.inference.Config"),
)


class Gap(NamedTuple):
    """The shortest part of a name that is unsupported, and why."""

    name: str
    reason: str
    #: The name can be imported and mentioned, and fails only when it is used.
    has_stand_in: bool = False
    #: It fails whatever the values of the variables are.
    is_certain: bool = True


def gap(name: str, module: str, release: str, call: Arguments | None = None) -> Gap | None:
    """What stops code from using `name`, or from importing it out of `module` if that is given.

    A part such as `Config()` stands for an instance of the class.
    """
    found = _resolve(name, module, release)
    if isinstance(found, Gap):
        return found
    refused = call and refusal(found, call, "()" in name)
    return Gap(name, f"refused: {refused.reason}", True, refused.is_certain) if refused else None


def method_gap(method: str, release: str, call: Arguments) -> Gap | None:
    """What stops a call of a method of an unknown object, if it is one of Paddle's main classes."""
    owners = [kind for kind in _WELL_KNOWN if method in catalogue.members(kind, release)]
    gaps = [gap(f"{kind}().{method}", "", release, call) for kind in owners]
    return gaps[0] if "_" in method and gaps and all(gaps) else None


@functools.cache
def _resolve(name: str, module: str, release: str) -> Any:
    parts = name.split(".")
    found: Any = paddleshim
    for depth, part in enumerate(parts[1:], 2):
        owner, path = ".".join(parts[: depth - 1]), ".".join(parts[:depth]).removesuffix("()")
        is_instance, part = part.endswith("()"), part.removesuffix("()")
        is_imported = depth <= len(module.split("."))
        try:
            member = _ABSENT if is_imported else getattr(found, part, _ABSENT)
            found = _submodule(found, path) if member is _ABSENT else member
        except ImportError as error:  # an optional dependency
            return Gap(path, f"cannot be imported here: {error}")
        if found is _ABSENT and owner.endswith("()"):  # perhaps the instance's own attribute
            is_method = part in catalogue.members(owner.removesuffix("()"), release)
            return Gap(path, "not implemented") if is_method else None
        if found is _ABSENT:
            entry = catalogue.find(owner, part, release)
            if entry is None or (is_imported and not catalogue.is_module(path, release)):
                return Gap(path, "not implemented")
            found = next(filter(None, map(implemented, entry.homes)), None)
            if found is None and entry.kind == "module" and depth < len(parts):
                found = ModuleType(path)  # it may hold names that we have elsewhere
            if found is None:
                return Gap(path, "not implemented", has_stand_in=True)
        if isinstance(found, Unsupported):
            return Gap(path, f"refused: {found._advice}", has_stand_in=True)
        if is_instance and not isinstance(found, type):
            return None
    return found


def _submodule(package: object, path: str) -> Any:
    child = path.rpartition(".")[2]
    if not isinstance(package, ModuleType) or child == "__main__":
        return _ABSENT
    if alias := sys.modules.get(path.replace("paddle", "paddleshim", 1)):
        return alias
    name = f"{package.__name__}.{child}"
    exists = name in sys.modules or ("__path__" in vars(package) and find_spec(name))
    return importlib.import_module(name) if exists else _ABSENT
