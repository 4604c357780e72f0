"""Giving our modules their `paddle` names, and the look-ups that go with those."""

from __future__ import annotations

import inspect
import sys
from types import FrameType, ModuleType
from typing import Any

from paddleshim._core.namespace import missing
from paddleshim._core.versions import RELEASES
from paddleshim._dropin.names import catalogue, intent
from paddleshim._dropin.names.intent import Intent
from paddleshim._dropin.names.placeholders import PlaceholderModule, stand_in

_CLASSES = {"paddle.Tensor": "paddleshim", "paddle.nn.Layer": "paddleshim.nn"}
#: Each module or class whose newer names are hidden, with the release that they are hidden for.
_veiled: set[tuple[str, str]] = set()


def mirror() -> None:
    """Give what is loaded its second name: Python asks no finder about a plain module's aliases."""
    for name, module in sys.modules.copy().items():
        if name.partition(".")[0] == "paddleshim" and not name.startswith("paddleshim._"):
            path = "paddle" + name.removeprefix("paddleshim")
            if path != "paddle":
                sys.modules.setdefault(path, module)
            adopt(module, path)
    for path, home in _CLASSES.items():
        if kind := getattr(sys.modules.get(home), "__dict__", {}).get(path.rpartition(".")[2]):
            _veil_class(kind, path)


def adopt(module: ModuleType, path: str) -> None:
    """Have `module` answer for Paddle's module `path`."""
    look_up = vars(module).get("__getattr__")
    if not isinstance(look_up, _LookUp):
        look_up = vars(module)["__getattr__"] = _LookUp(module)
    look_up.paths[path] = None
    _veil_module(module, path)


class _LookUp:
    """A module's `__getattr__`, which goes on where its own gives up."""

    def __init__(self, module: ModuleType) -> None:
        self.module = module
        self.own = vars(module).get("__getattr__")
        #: The modules of Paddle's that this one stands for.
        self.paths: dict[str, None] = {}

    def __call__(self, name: str) -> Any:
        frame = sys._getframe(1)
        if name.startswith("__"):
            return self._special(name, frame)
        wanted = intent.of_attribute(frame, name)
        if wanted is Intent.PROBE and self.is_foreign(name):
            raise AttributeError(_absent(self.module.__name__, name))
        try:
            found = self._own(name)
        except AttributeError:
            if wanted is Intent.OTHER:
                raise
            for path in self.paths:
                try:
                    return stand_in(path, name, wanted)
                except LookupError:
                    continue
            raise
        if isinstance(found, ModuleType) and type(vars(found).get("__getattr__")) is not _LookUp:
            mirror()  # it has just been imported, under its own name
        return found

    def _own(self, name: str) -> Any:
        if self.own is None:
            raise missing(self.module.__name__, name)
        return self.own(name)

    def _special(self, name: str, frame: FrameType) -> Any:
        if name == "__all__" and isinstance(self.module, PlaceholderModule):
            return catalogue.exports(self.module.__name__)
        if name == "__path__" and frame.f_code.co_name == "_find_and_load_unlocked":
            return []  # Python is importing a submodule, which Paddle's package may have
        return self._own(name)

    def is_foreign(self, name: str) -> bool:
        """Whether other releases have a name that the selected one lacks."""
        if any(catalogue.find(path, name) for path in self.paths):
            return False
        return any(catalogue.releases_with(path, name) for path in self.paths)


def _absent(owner: str, name: str) -> str:
    owner = owner.replace("paddleshim", "paddle", 1)
    return f"{owner} has no attribute {name!r} in Paddle {catalogue.selected()}"


def _newer_names(path: str) -> frozenset[str]:
    """The names to hide, the first time that they are asked for under an older release."""
    version = catalogue.selected()
    if version == max(RELEASES) or (path, version) in _veiled:
        return frozenset()
    _veiled.add((path, version))
    return catalogue.added_since(version, path)


def _is_hidden(owner: str, name: str) -> bool:
    is_probe = intent.of_attribute(sys._getframe(2), name) is Intent.PROBE
    return is_probe and name in catalogue.added_since(catalogue.selected(), owner)


def _veil_module(module: ModuleType, path: str) -> None:
    """A descriptor on the module's class comes before its dict, which its own code still reads."""
    if path == module.__name__.replace("paddleshim", "paddle", 1) and (names := _newer_names(path)):
        veils = {name: _NewerGlobal(path, name) for name in names}
        module.__class__ = type(type(module).__name__, (type(module),), veils)


def _veil_class(kind: type, path: str) -> None:
    for name in _newer_names(path):
        member = inspect.getattr_static(kind, name, None)
        if hasattr(member, "__get__") and not isinstance(member, _NewerMethod):
            veil = _NewerProperty if hasattr(member, "__set__") else _NewerMethod
            setattr(kind, name, veil(path, name, member))


class _NewerGlobal:
    """A module's name that the selected release may lack. It works, but probes do not find it."""

    def __init__(self, owner: str, name: str) -> None:
        self.owner, self.name, self.is_replaced = owner, name, False

    def __get__(self, module: ModuleType, kind: type | None = None) -> Any:
        scope = vars(module or kind)
        if self.name in scope and (self.is_replaced or not _is_hidden(self.owner, self.name)):
            return scope[self.name]
        raise AttributeError(self.name)  # Python goes on to the module's `__getattr__`

    def __set__(self, module: ModuleType, value: Any) -> None:
        vars(module)[self.name] = value
        self.is_replaced = not intent.is_internal(sys._getframe(1))

    def __delete__(self, module: ModuleType) -> None:
        del vars(module)[self.name]


class _NewerMethod:
    """The same for a method. Assigning to the class replaces it altogether."""

    def __init__(self, owner: str, name: str, member: Any) -> None:
        self.owner, self.name, self.member = owner, name, member

    def __get__(self, instance: object, kind: type | None = None) -> Any:
        if _is_hidden(self.owner, self.name):
            raise AttributeError(_absent(self.owner, self.name))
        return self.member.__get__(instance, kind)


class _NewerProperty(_NewerMethod):
    def __set__(self, instance: object, value: Any) -> None:
        self.member.__set__(instance, value)
