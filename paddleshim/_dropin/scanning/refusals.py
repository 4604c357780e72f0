"""Whether a call would be refused, judged from its literal arguments and the callee's source."""

from __future__ import annotations

import ast
import contextlib
import functools
import inspect
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

#: The value of an argument that is not a literal.
UNKNOWN: Any = object()


class Arguments(NamedTuple):
    """A call's arguments, as far as the text shows them."""

    positional: tuple[Any, ...]
    keywords: tuple[tuple[str, Any], ...]


class Refusal(NamedTuple):
    """Why a call is refused. It `is_certain` unless that depends on the value of a variable."""

    reason: str
    is_certain: bool = True


def arguments_of(call: ast.Call) -> Arguments:
    """The literals among a call's arguments. After a `*`, positions are not known."""
    plain = next((i for i, arg in enumerate(call.args) if isinstance(arg, ast.Starred)), None)
    keywords = ((item.arg, _literal(item.value)) for item in call.keywords if item.arg)
    return Arguments(tuple(map(_literal, call.args[:plain])), tuple(keywords))


def _literal(node: ast.expr) -> Any:
    return node.value if isinstance(node, ast.Constant) else UNKNOWN


def refusal(callee: Any, arguments: Arguments, is_method: bool = False) -> Refusal | None:
    """What the top-level checks of a function, or of a class's `__init__`, make of a call."""
    function = inspect.unwrap(callee.__init__ if inspect.isclass(callee) else callee)
    if (body := _body(function)) is None:
        return None
    owner = (UNKNOWN,) * (is_method or inspect.isclass(callee))
    try:
        bound = inspect.signature(function).bind_partial(
            *owner, *arguments.positional, **dict(arguments.keywords)
        )
    except TypeError:  # an alias, or an error that Paddle would raise too
        return None
    given = set(bound.arguments)
    bound.apply_defaults()
    values = dict(bound.arguments)
    for statement in body:
        if found := next(_refusals(statement, values, given, function.__globals__), None):
            return found
        for node in ast.walk(statement):
            if isinstance(node, ast.Return):  # what follows may not be reached
                return None
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                values.pop(node.id, None)
    return None


@functools.cache
def _body(function: Any) -> list[ast.stmt] | None:
    if not (inspect.isfunction(function) and function.__module__.startswith("paddleshim")):
        return None
    try:
        definition = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    except (OSError, SyntaxError):  # it is generated, or a lambda
        return None
    return definition.body if isinstance(definition, ast.FunctionDef) else None


def _refusals(
    statement: ast.stmt, values: Mapping[str, Any], given: set[str], scope: dict[str, Any]
) -> Iterator[Refusal]:
    def evaluate(node: ast.expr) -> Any:
        """The value of an expression in paddleshim's source that reads only known parameters."""
        parts = list(ast.walk(node))
        names = {part.id for part in parts if isinstance(part, ast.Name)}
        known = {name: values.get(name, scope.get(name, UNKNOWN)) for name in names}
        if not any(isinstance(p, ast.Call) for p in parts) and UNKNOWN not in known.values():
            with contextlib.suppress(TypeError, AttributeError, LookupError):
                return eval(compile(ast.Expression(node), "<scan>", "eval"), known)
        return UNKNOWN

    def words(parts: list[ast.expr]) -> str:
        texts = [text for text in map(evaluate, parts) if isinstance(text, str) and text]
        return ": ".join(texts) or "it is not supported"

    match statement:
        case ast.Expr(ast.Call(ast.Name("refuse_given"), [], keywords)):
            for item in keywords:
                value, name = evaluate(item.value), getattr(item.value, "id", None)
                if value is UNKNOWN and name in given:
                    yield Refusal(f"the argument {item.arg}, unless it is None", False)
                elif value is not UNKNOWN and value is not None and value is not False:
                    yield Refusal(f"the argument {item.arg}")
        case ast.Expr(ast.Call(ast.Name("require"), [condition, *what])):
            if not evaluate(condition):
                yield Refusal(words(what))
        case ast.Expr(ast.Call(ast.Name("refuse"), what)):
            yield Refusal(words(what))
        case ast.Raise(ast.Call(ast.Name("NotImplementedError" | "UnsupportedError"), what)):
            yield Refusal(words(what))
        case ast.If(condition, [first, *_]):
            if (holds := evaluate(condition)) is not UNKNOWN and holds:
                yield from _refusals(first, values, given, scope)
