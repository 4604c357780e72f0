"""Questions about Python syntax: what a block binds, and how it can be left."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Sequence

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
_LOOPS = (ast.For, ast.While)


def in_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """These nodes and all below them, without entering what has names of its own."""
    for node in nodes:
        yield node
        if isinstance(node, ast.comprehension):
            yield from in_scope([node.iter, *node.ifs])
        elif not isinstance(node, _SCOPES):
            yield from in_scope(ast.iter_child_nodes(node))


def contains(nodes: Iterable[ast.AST], *kinds: type[ast.AST]) -> bool:
    """Whether there is a node of one of these kinds in the same scope."""
    return any(isinstance(node, kinds) for node in in_scope(nodes))


def bound_names(nodes: Iterable[ast.AST]) -> set[str]:
    """The names that are assigned, deleted, defined or imported."""
    names: set[str | None] = set()
    for node in in_scope(nodes):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.MatchMapping):
            names.add(node.rest)
        else:
            names.add(getattr(node, "name", None))
    return set(filter(None, names))


def declared(nodes: Iterable[ast.AST], kind: type[ast.Global | ast.Nonlocal]) -> set[str]:
    """The names in `global` or in `nonlocal` statements."""
    return {name for node in in_scope(nodes) if isinstance(node, kind) for name in node.names}


def exits(nodes: Iterable[ast.AST]) -> set[type[ast.AST]]:
    """Which of `Return`, `Break` and `Continue` can leave these statements."""
    found: set[type[ast.AST]] = set()
    for node in nodes:
        if isinstance(node, (ast.Return, ast.Break, ast.Continue)):
            found.add(type(node))
        elif isinstance(node, _LOOPS):
            found |= exits(node.body) & {ast.Return} | exits(node.orelse)
        elif not isinstance(node, (ast.expr, *_SCOPES)):
            found |= exits(ast.iter_child_nodes(node))
    return found


def always_exits(block: Sequence[ast.stmt]) -> bool:
    """Whether the end of a block is never reached."""
    match block[-1] if block else None:
        case ast.Return() | ast.Break() | ast.Continue() | ast.Raise():
            return True
        case ast.If(body=body, orelse=orelse):
            return always_exits(body) and always_exits(orelse)
        case ast.While(test=ast.Constant(value=forever), body=body):
            return bool(forever) and ast.Break not in exits(body)
    return False


def needs_own_frame(block: Sequence[ast.stmt]) -> bool:
    """Whether a function's statements would mean something else if moved to inner functions."""
    return any(
        isinstance(node, (ast.Yield, ast.YieldFrom))
        or (isinstance(node, ast.Name) and node.id == "locals")
        or exits(getattr(node, "finalbody", ()))
        for node in in_scope(block)
    )
