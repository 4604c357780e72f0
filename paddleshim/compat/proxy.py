"""Letting code that says `import torch` run on Paddle's API.

Paddle does this by replacing `sys.modules["torch"]`. paddleshim runs on that module, so it stays
where it is. Only import statements are redirected, and only those of the user's code: torch,
paddleshim and the libraries that they load always get the real thing.
"""

from __future__ import annotations

import builtins
import importlib
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import FrameType, ModuleType
from typing import Any

from paddleshim._core.errors import warn
from paddleshim._core.namespace import export

_Modules = str | Iterable[str] | None

#: These, and what they import, need the real torch. `torch.compile` is built on Triton.
_RUNS_ON_TORCH = ("torch", "functorch", "torchgen", "triton", "paddleshim")
#: The parts of paddleshim that import the user's code, and not libraries for their own use.
_RUNS_USER_CODE = ("paddleshim._dropin", "paddleshim.hub", "paddleshim.__main__")
_RENAMED = {"torch.relu": "nn.functional"}


def _within(module: str, packages: Iterable[str]) -> bool:
    return any(module == package or module.startswith(f"{package}.") for package in packages)


def _member(path: str, name: str) -> Any:
    try:
        module = importlib.import_module(path)
    except ModuleNotFoundError:
        raise AttributeError(name) from None
    return getattr(module, name)


class _Proxy(ModuleType):
    """Stands for a module of torch: `compat`'s member of a name if it has one, or else Paddle's."""

    def __getattr__(self, name: str) -> Any:
        below, path = self.__name__.removeprefix("torch"), f"{self.__name__}.{name}"
        if path in _RENAMED:
            return _member(f"paddleshim.{_RENAMED[path]}", name)
        try:
            member = _member(f"paddleshim.compat{below}", name)
        except AttributeError:
            member = None
        if member is None or isinstance(member, ModuleType) or name.startswith("_"):
            member = _member(f"paddleshim{below}", name)
        is_namespace = isinstance(member, ModuleType) and not callable(member)
        return _proxy(path) if is_namespace else member

    def __dir__(self) -> list[str]:
        return dir(importlib.import_module(self.__name__.replace("torch", "paddleshim", 1)))


_proxies: dict[str, _Proxy] = {}


def _proxy(name: str) -> _Proxy:
    return _proxies.setdefault(name, _Proxy(name))


@dataclass(frozen=True)
class _Reach:
    """Whose imports are redirected: those of these packages, or with None everybody's."""

    scope: frozenset[str] | None

    def includes(self, frame: FrameType | None) -> bool:
        """Whether the import statement that `frame` runs is redirected."""
        wanted = self.scope is None
        while frame is not None:
            module = frame.f_globals.get("__name__") or ""
            if module == __name__ or _within(module, ["importlib"]):
                frame = frame.f_back
                continue
            if _within(module, _RUNS_USER_CODE):
                break
            if _within(module, (*_RUNS_ON_TORCH, *_blocked)):
                return False
            wanted = wanted or _within(module, self.scope or ())
            if frame.f_code.co_name != "<module>":
                break  # whoever calls a function has no say in its imports
            frame = frame.f_back
        return wanted


_reach: _Reach | None = None
_blocked = {"tvm_ffi"}
_plain_import = builtins.__import__


def _import(
    name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
) -> Any:
    wants_torch = level == 0 and _within(name, ["torch"])
    if not (wants_torch and _reach is not None and _reach.includes(sys._getframe(1))):
        return _plain_import(name, globals, locals, fromlist, level)
    importlib.import_module(name.replace("torch", "paddleshim", 1))
    return _proxy(name if fromlist else "torch")


def _redirect(reach: _Reach | None) -> None:
    global _reach, _plain_import
    if _reach is None and reach is not None and builtins.__import__ is not _import:
        _plain_import, builtins.__import__ = builtins.__import__, _import
    elif reach is None and builtins.__import__ is _import:
        builtins.__import__ = _plain_import
    _reach = reach


def _named(modules: _Modules) -> frozenset[str]:
    return frozenset([modules] if isinstance(modules, str) else modules or ())


def enable_torch_proxy(
    *,
    scope: _Modules = None,
    blocked_modules: _Modules = None,
    backend: str = "torch",
    silent: bool = False,
) -> None:
    """From now on `import torch` gives Paddle's API: everywhere, or in the packages in `scope`.

    `blocked_modules` keep the real torch, which also stays in `sys.modules`.
    """
    if backend != "torch":
        raise AssertionError(f"the only backend is 'torch', but received {backend!r}")
    extend_torch_proxy_blocked_modules(_named(blocked_modules))
    packages = None if scope is None else _named(scope)
    if _reach is not None and _reach.scope != packages:
        packages = None if packages is None or _reach.scope is None else packages | _reach.scope
        if not silent:
            covered = "every module" if packages is None else ", ".join(sorted(packages))
            warn(f"torch compatibility was enabled already, and now covers {covered}.")
    _redirect(_Reach(packages))


def disable_torch_proxy() -> None:
    """Let `import torch` give torch again. Modules keep what they have imported."""
    if _reach is None:
        warn("torch compatibility is not enabled.")
    _redirect(None)


@contextmanager
def use_torch_proxy_guard(
    *, enable: bool = True, scope: _Modules = None, silent: bool = False
) -> Iterator[None]:
    """Enable or disable the redirection of `import torch` within the block."""
    before = _reach
    if enable:
        enable_torch_proxy(scope=scope, silent=silent)
    else:
        _redirect(None)
    try:
        yield
    finally:
        _redirect(before)


def extend_torch_proxy_blocked_modules(modules: Iterable[str]) -> None:
    """These packages always get the real torch."""
    _blocked.update(_named(modules))


export(globals())
