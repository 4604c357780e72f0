"""Write `.pyi` files for `paddle` and `paddleshim`, for editors and type checkers.

They cannot follow the redirect, nor see what is derived at import: the signatures of kernels,
in-place twins and Tensor's methods. The stubs describe the live objects.
"""

from __future__ import annotations

import importlib
import inspect
import keyword
import pkgutil
import re
import sys
import textwrap
import types
import typing
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import paddleshim
from paddleshim._core.tensor import Tensor, TensorBase

_PRIVATE = {"paddleshim.__main__", "paddleshim._dropin", "paddleshim._kernels"}
#: Where a function that declares no result nearly always gives a tensor.
_OPERATORS = ("paddleshim.tensor.", "paddleshim.nn.functional.")
_CONTAINERS = (list, tuple, dict, set)
_LITERALS = (bool, int, float, str, types.NoneType)


class _Text(str):
    """Source text, which `inspect.Signature` prints without quotes."""

    __repr__ = str.__str__


def _is_ours(member: object) -> bool:
    return str(getattr(member, "__module__", "")).partition(".")[0] == "paddleshim"


def _paddle_name(module: str) -> str:
    return module.replace("paddleshim", "paddle", 1)


class _Stub:
    """The stub of one module."""

    def __init__(self, module: types.ModuleType) -> None:
        self.module = module
        self.imports = {
            "import builtins as _builtins",
            "from typing import Any as _Any, Union as _Union",
        }

    def text(self) -> str:
        members = {}
        for name in dir(self.module):
            with suppress(ModuleNotFoundError):  # it needs an extra that is not installed
                members[name] = getattr(self.module, name)
        lines = [line for name, member in members.items() for line in self.global_(name, member)]
        for found in pkgutil.iter_modules(getattr(self.module, "__path__", [])):
            if found.name not in members and not found.name.startswith("_"):
                self.imports.add(f"from . import {found.name} as {found.name}")
        return "\n".join(["# mypy: ignore-errors", *sorted(self.imports), "", *lines, ""])

    def global_(self, name: str, member: Any) -> Iterator[str]:
        if inspect.isclass(member) and _home(member) == (self.module.__name__, name):
            yield from self.class_(member)
        elif (name.startswith("_") and name != "__version__") or keyword.iskeyword(name):
            return
        elif inspect.ismodule(member):
            package, _, child = _paddle_name(member.__name__).rpartition(".")
            if package.partition(".")[0] == "paddle":
                self.imports.add(f"from {package} import {child} as _{name}")
                yield f"{name} = _{name}"
        elif inspect.isclass(member):
            if _is_ours(member):
                yield f"{name} = {self.type_(member)}"
        elif inspect.isfunction(member):
            if _is_ours(member):
                yield from self.function(name, member)
        else:
            yield f"{name}: {self.type_(type(member))}"

    def class_(self, cls: type) -> Iterator[str]:
        yield f"class {cls.__name__}({', '.join(map(self.type_, cls.__bases__))}):"
        body = _docstring(cls)
        for name, member in vars(cls).items():
            if not name.startswith("_") or (name.endswith("__") and inspect.isfunction(member)):
                body += self.attribute(name, member)
        if "__getattr__" not in vars(cls):  # what `__init__` sets cannot be seen from here
            body.append("def __getattr__(self, name: _builtins.str) -> _Any: ...")
        if "__setattr__" not in vars(cls):
            body.append("def __setattr__(self, name: _builtins.str, value: _Any) -> None: ...")
        yield textwrap.indent("\n".join(body), "    ")

    def attribute(self, name: str, member: Any) -> Iterator[str]:
        if keyword.iskeyword(name):
            return
        if isinstance(member, (staticmethod, classmethod)):
            yield f"@{type(member).__name__}"
            yield from self.function(name, member.__func__)
        elif inspect.isfunction(member):
            yield from self.function(name, member, method=True)
        elif isinstance(member, property) and inspect.isfunction(member.fget):
            returns = inspect.signature(member.fget).return_annotation
            yield f"{name}: {self.annotation(returns, member.fget)}"
        else:
            yield f"{name}: _Any"

    def function(self, name: str, function: Any, method: bool = False) -> Iterator[str]:
        signature = inspect.signature(function)
        parameters = [self.parameter(p, function) for p in signature.parameters.values()]
        if method and parameters:
            parameters[0] = parameters[0].replace(annotation=signature.empty)
        returns = self.annotation(signature.return_annotation, function)
        kernel = getattr(function, "kernel", None)
        if kernel and kernel.signature.return_annotation == "torch.Tensor":
            returns = self.type_(Tensor)
        # Editors should offer the eager methods on a result, such as `numpy`.
        if TensorBase.__name__ in returns:
            returns = returns.replace(self.type_(TensorBase), self.type_(Tensor))
        elif returns == "_Any" and function.__module__.startswith(_OPERATORS):
            returns = f"_Union[{self.type_(Tensor)}, _Any]"  # Jedi gives up on `| Any`
        signature = signature.replace(parameters=parameters, return_annotation=_Text(returns))
        yield f"def {name}{signature}:"
        yield textwrap.indent("\n".join(_docstring(function) or ["..."]), "    ")

    def parameter(self, parameter: inspect.Parameter, function: Any) -> inspect.Parameter:
        default = parameter.default
        if default is not parameter.empty and type(default) not in _LITERALS:
            default = _Text("...")
        annotation = self.annotation(parameter.annotation, function)
        return parameter.replace(default=default, annotation=_Text(annotation))

    def annotation(self, annotation: object, function: Any) -> str:
        if isinstance(annotation, str):
            try:
                annotation = eval(annotation, inspect.unwrap(function).__globals__)
            except (NameError, AttributeError, TypeError):  # it needs `if TYPE_CHECKING` imports
                return "_Any"
        return self.type_(annotation)

    def type_(self, annotation: Any) -> str:
        """Our classes, built-in ones, and unions and containers of them. The rest is Any."""
        origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
        if annotation is None or annotation is types.NoneType:
            return "None"
        if annotation is ...:
            return "..."
        if origin in (types.UnionType, typing.Union):
            return " | ".join(map(self.type_, arguments))
        if origin in _CONTAINERS and arguments:
            return f"{self.type_(origin)}[{', '.join(map(self.type_, arguments))}]"
        if origin or not inspect.isclass(annotation) or not (home := _home(annotation)):
            return "_Any"
        module, name = home
        if module == "builtins":  # by its full name, since `paddle.int` is a dtype
            return f"_builtins.{name}"
        if not _is_ours(annotation) or module.startswith(tuple(_PRIVATE)):
            return "_Any"
        alias = "_" + f"{module}.{name}".removeprefix("paddleshim.").replace(".", "_").lstrip("_")
        self.imports.add(f"from {_paddle_name(module)} import {name} as {alias}")
        return alias


def _home(cls: type) -> tuple[str, str] | None:
    """The module and name by which a class can be imported."""
    found = getattr(sys.modules.get(cls.__module__), cls.__name__, None)
    return (cls.__module__, cls.__name__) if found is cls else None


def _docstring(member: object) -> list[str]:
    return [repr(inspect.cleandoc(member.__doc__))] if member.__doc__ else []


def _modules(package: types.ModuleType) -> Iterator[types.ModuleType]:
    yield package
    for found in pkgutil.iter_modules(getattr(package, "__path__", []), f"{package.__name__}."):
        if found.name not in _PRIVATE and not found.name.endswith(".__main__"):
            with suppress(ModuleNotFoundError):
                yield from _modules(importlib.import_module(found.name))


def write(folder: Path) -> None:
    """Write the packages of stubs `folder/paddle` and `folder/paddleshim`."""
    paddleshim._load()
    for module in list(_modules(paddleshim)):  # all are imported first: any may attach a method
        text = _Stub(module).text()
        for root in ("paddle", "paddleshim"):
            path = folder.joinpath(root, *module.__name__.split(".")[1:])
            path = (
                path / "__init__.pyi" if hasattr(module, "__path__") else path.with_suffix(".pyi")
            )
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(re.sub(r"(?m)^from paddle\b", f"from {root}", text), encoding="utf-8")


if __name__ == "__main__":
    from paddleshim._dropin.commands.stubs import main

    main(sys.argv[1:])
