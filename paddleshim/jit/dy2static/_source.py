"""From a Python function, by way of its source, to the rewritten function."""

from __future__ import annotations

import ast
import copy
import dis
import functools
import linecache
import os
import sysconfig
import warnings
from collections.abc import Callable, Iterator
from types import CellType, CodeType, FunctionType
from typing import Any

from paddleshim.jit.dy2static import logging_utils
from paddleshim.jit.dy2static.transformer import RUNTIME, rewrite

_Definition = ast.FunctionDef | ast.Lambda
_Rewrite = Callable[[_Definition], _Definition]
_STANDARD = (sysconfig.get_path("stdlib") + os.sep, "<frozen ")
_WITH_OPERANDS = {*dis.hasname, *dis.haslocal, *dis.hasfree, *dis.hasconst}
_ARITHMETIC = ("BINARY_", "INPLACE_", "COMPARE_OP")

#: The modules, with their submodules, whose functions run as written.
libraries = {"paddleshim", "torch", "numpy", "scipy"}


def in_library(module: str | None) -> bool:
    """Whether a module of this name is one of `libraries`."""
    return any(f"{module}.".startswith(f"{library}.") for library in libraries)


def is_users(function: FunctionType) -> bool:
    """Whether a function is neither a library's nor Python's own."""
    file = function.__code__.co_filename
    standard = file.startswith(_STANDARD) and "-packages" not in file
    generated = file.startswith("<paddleshim")
    return not (standard or generated or in_library(function.__globals__.get("__name__")))


def _inner_codes(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if isinstance(constant, CodeType)]


def _compiled(
    definition: _Definition, owner: str | None, like: CodeType, optimize: int = -1
) -> CodeType:
    """The code of a definition that has the free variables of `like`, and is in class `owner`."""
    definition = copy.copy(definition)
    definition.args = copy.copy(definition.args)
    definition.args.defaults = []
    definition.args.kw_defaults = [None] * len(definition.args.kwonlyargs)
    if isinstance(definition, ast.FunctionDef):  # its own name must stay a global one
        definition.name, definition.decorator_list = "_jst_function", []
    scope = f"def outer({', '.join([RUNTIME, *like.co_freevars])}): pass"
    module = ast.parse(f"class {owner or '_'}:\n {scope}")  # the class mangles `__private` names
    outer: Any = module.body[0].body[0]  # type: ignore[attr-defined]
    outer.body = [definition if isinstance(definition, ast.stmt) else ast.Expr(definition)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # they were given when the file was imported
        module = ast.fix_missing_locations(module)
        code = compile(module, like.co_filename, "exec", optimize=optimize)
    for _ in ("class", "outer", "definition"):
        code = _inner_codes(code)[-1]
    return code.replace(co_name=like.co_name)


def _vocabulary(code: CodeType) -> set[str]:
    """The names, constants and operators in some code, which tell one source from another."""
    words = set().union(*map(_vocabulary, _inner_codes(code)))
    for step in dis.get_instructions(code):
        if step.opname.startswith(_ARITHMETIC):
            words.add(f"{step.opname} {step.argrepr}")
        elif step.opcode in _WITH_OPERANDS and isinstance(step.argval, (str, int, float)):
            words.add(repr(step.argval))
    return {word for word in words if "<locals>" not in word}


def _definitions(node: ast.AST, owner: str | None) -> Iterator[tuple[_Definition, str | None]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, _Definition):
            yield child, owner
        yield from _definitions(child, child.name if isinstance(child, ast.ClassDef) else owner)


@functools.lru_cache(maxsize=32)
def _by_first_line(source: str) -> dict[int, list[tuple[_Definition, str | None]]]:
    found: dict[int, list[Any]] = {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for definition, owner in _definitions(ast.parse(source), None):
            first = [*getattr(definition, "decorator_list", ()), definition][0]
            found.setdefault(first.lineno, []).append((definition, owner))
    return found


def _find(code: CodeType) -> tuple[_Definition, str | None] | None:
    """The definition that `code` was compiled from, unless the file is gone or has been edited."""
    source, loaded = "".join(linecache.getlines(code.co_filename)), _vocabulary(code)
    try:
        candidates = _by_first_line(source).get(code.co_firstlineno, [])
    except SyntaxError:
        return None
    # Lambdas share lines. Asserts are left out, as import hooks may have changed them.
    fitting = [
        (len(words), candidate)
        for candidate in candidates
        if getattr(candidate[0], "name", "<lambda>") == code.co_name
        and (words := _vocabulary(_compiled(*candidate, code, optimize=1))) <= loaded
    ]
    best = [candidate for size, candidate in fitting if size == max(n for n, _ in fitting)]
    return best[0] if len(best) == 1 else None


@functools.lru_cache(maxsize=4096)
def _rewritten(code: CodeType, file: str, change: _Rewrite) -> CodeType | None:
    """`file` is part of the key, because codes from different files can be equal."""
    if RUNTIME in code.co_freevars:
        return None
    if (found := _find(code)) is None:
        logging_utils.log(1, f"{code.co_name} runs as written: its source is not in {file}")
        return None
    definition = change(copy.deepcopy(found[0]))
    if isinstance(definition, ast.FunctionDef):
        definition.decorator_list = []
    result = _compiled(definition, found[1], code)
    logging_utils.log(1, f"converted {code.co_name}, line {code.co_firstlineno} of {file}")
    logging_utils.log_code(definition)
    return result


def cells(function: FunctionType) -> dict[str, CellType]:
    """A function's free variables."""
    return dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))


def with_code(function: FunctionType, code: CodeType, free: dict[str, CellType]) -> FunctionType:
    """A function with other code or free variables, and the same globals and defaults."""
    closure = tuple(free.get(name, CellType()) for name in code.co_freevars)
    twin = FunctionType(code, function.__globals__, None, function.__defaults__, closure)
    twin.__kwdefaults__ = function.__kwdefaults__
    return twin


def converted(function: FunctionType, runtime: object, change: _Rewrite = rewrite) -> FunctionType:
    """The rewritten function. Without source it is the function itself, which cannot branch."""
    file = function.__code__.co_filename
    linecache.lazycache(file, function.__globals__)
    if (code := _rewritten(function.__code__, file, change)) is None:
        return function
    return with_code(function, code, cells(function) | {RUNTIME: CellType(runtime)})
