"""Whether the code that looks a name up has a fallback for its absence.

Python tells a module nothing about who asks, so this reads the asker's frame: its bytecode for the
kind of look-up, and its source for a `try` around it.
"""

from __future__ import annotations

import ast
import dis
import enum
import functools
import linecache
import sys
import warnings
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any, NamedTuple

#: The handlers that give a fallback for an attribute, and for an import. A broad handler round
#: a whole program is no guard, but round an import it is.
ATTRIBUTE_GUARDS = frozenset({"AttributeError"})
IMPORT_GUARDS = frozenset({"ImportError", "ModuleNotFoundError", "Exception", "BaseException"})

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


class Intent(enum.Enum):
    """Why a name is looked up."""

    #: To learn whether it exists: `hasattr`, `getattr` with a default, or inside a `try`.
    PROBE = enum.auto()
    #: To have it. An error would stop the program.
    NEED = enum.auto()
    #: `getattr` with a computed name, inside a `try`: a survey of the API, or a general loader.
    SURVEY = enum.auto()
    #: paddleshim's own look-up, or one that says nothing about its purpose.
    OTHER = enum.auto()


class _Lines(NamedTuple):
    """What surrounds the lines of a file."""

    #: The exceptions that are handled, by line.
    handled: dict[int, frozenset[str]]
    decorators: set[int]


def of_attribute(frame: FrameType, name: str) -> Intent:
    """Why `frame` reads the attribute `name`."""
    if is_internal(frame):
        return Intent.OTHER
    return _of_attribute(frame.f_code, frame.f_lasti, frame.f_lineno, name)


@functools.lru_cache(maxsize=4096)
def _of_attribute(code: CodeType, offset: int, line: int, name: str) -> Intent:
    instruction, nearby = _instruction(code, offset, line)
    if instruction.opname == "IMPORT_FROM":
        guards = IMPORT_GUARDS
    elif instruction.opname in ("LOAD_ATTR", "LOAD_METHOD"):
        guards = ATTRIBUTE_GUARDS
    elif "IMPORT_STAR" in instruction.opname + instruction.argrepr:
        return Intent.NEED
    elif "hasattr" in nearby or ("getattr" in nearby and instruction.arg == 3):
        return Intent.PROBE
    elif "getattr" in nearby:
        guards = ATTRIBUTE_GUARDS
        if not _is_spelled_out(code, name) and _handles(code, line, guards):
            return Intent.SURVEY
    else:
        return Intent.OTHER
    return Intent.PROBE if _handles(code, line, guards) else Intent.NEED


def of_import(module: str) -> Intent:
    """Why the code that started the import under way wants `module`."""
    frame = sys._getframe(3)  # above the finder
    while frame.f_back and _package(frame) == "importlib":
        frame = frame.f_back
    if _package(frame) == "paddleshim" and frame.f_globals["__package__"] != __package__:
        return Intent.OTHER
    code, line = frame.f_code, frame.f_lineno
    is_statement = _instruction(code, frame.f_lasti, line)[0].opname == "IMPORT_NAME"
    has_fallback = is_statement or _is_spelled_out(code, module)
    return Intent.PROBE if has_fallback and _handles(code, line, IMPORT_GUARDS) else Intent.NEED


def is_decorating(frame: FrameType) -> bool:
    """Whether `frame` is applying a decorator, or computing one."""
    lines = _lines(frame.f_code.co_filename)
    return lines is not None and frame.f_lineno in lines.decorators


def is_internal(frame: FrameType) -> bool:
    """Whether `frame` runs paddleshim's code, or that of Python's import system."""
    return _package(frame) in ("paddleshim", "importlib")


def _package(frame: FrameType) -> str:
    name = str(frame.f_globals.get("__name__", "")).partition(".")[0]
    return "importlib" if name.startswith("_frozen_importlib") else name


def _instruction(code: CodeType, offset: int, line: int) -> tuple[dis.Instruction, set[str]]:
    """The instruction being run, and the global names that its line reads."""
    spans = [range(start, stop) for start, stop, number in code.co_lines() if number == line]
    earlier = [each for each in dis.get_instructions(code) if each.offset <= offset]
    return earlier[-1], {
        each.argval
        for each in earlier
        if each.opname in ("LOAD_GLOBAL", "LOAD_NAME") and any(each.offset in s for s in spans)
    }


def _is_spelled_out(code: CodeType, name: str) -> bool:
    """A `try` round a computed name is a general loader's, which has no fallback for this one."""
    return any(
        isinstance(text, str) and f"{text}.".startswith(f"{name}.") for text in code.co_consts
    )


def _handles(code: CodeType, line: int, guards: frozenset[str]) -> bool:
    if guards is ATTRIBUTE_GUARDS and guards.isdisjoint(code.co_names):
        return False
    lines = _lines(code.co_filename)
    # Without the source, as under `exec`, it is enough that the code mentions the exception.
    return not guards.isdisjoint(code.co_names if lines is None else lines.handled.get(line, ()))


def _lines(filename: str) -> _Lines | None:
    return _analyse("".join(linecache.getlines(filename)))


@functools.lru_cache(maxsize=16)
def _analyse(source: str) -> _Lines | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Python gave them when it compiled the file
            tree = ast.parse(source)
    except SyntaxError:  # the file has changed since
        return None
    lines = _Lines({}, set())
    for node in ast.walk(tree):  # outer nodes first, so that inner ones refine them
        if isinstance(node, (ast.Try, ast.With)):
            caught = caught_by(node)
            for line in _body(node):
                lines.handled[line] = lines.handled.get(line, frozenset()) | caught
        elif isinstance(node, _SCOPES):  # it runs later, outside the `try` that defines it
            lines.handled.update(dict.fromkeys(_body(node), frozenset()))
        if decorators := getattr(node, "decorator_list", None):
            lines.decorators.update(range(decorators[0].lineno, node.lineno + 1))  # type: ignore[attr-defined]
    return lines if source else None


def _body(node: Any) -> range:
    statements = node.body if isinstance(node.body, list) else [node.body]
    return range(statements[0].lineno, statements[-1].end_lineno + 1)


def caught_by(node: ast.Try | ast.With) -> frozenset[str]:
    """The exceptions after which the code carries on: a handler that raises is no fallback."""
    if isinstance(node, ast.With):  # `suppress(ImportError)`, `assertRaises(AttributeError)`
        return frozenset(name for item in node.items for name in _names(item.context_expr))
    return frozenset(
        name
        for handler in node.handlers
        if not isinstance(handler.body[-1], ast.Raise)
        for name in _names(handler.type or ast.Name("Exception"))
    )


def _names(node: ast.AST) -> Iterator[str]:
    return (part.id for part in ast.walk(node) if isinstance(part, ast.Name))
