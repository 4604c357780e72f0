"""Conversions to Python values in a function that `to_static(full_graph=True)` runs eagerly.

Paddle makes a program of such a function, in which no value leaves the graph. So `int(x)`,
`float(x)` and `bool(x)` cast a tensor of any shape, and `x.item()` and `x.numpy()` give tensors.
Only these calls are rewritten, and only in a function that names one of them.
"""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable
from types import CodeType, FunctionType, MethodType
from typing import Any, TypeVar

from paddleshim._core.tensor import Tensor
from paddleshim.jit.dy2static import _source
from paddleshim.jit.dy2static.transformer import RUNTIME

_Node = TypeVar("_Node", bound=ast.AST)

_CASTS = {int: "int32", float: "float32", bool: "bool"}
_BUILTINS = frozenset(builtin.__name__ for builtin in _CASTS)
_METHODS = frozenset({"item", "numpy"})


def _builtin(callee: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    is_cast = callee is int or callee is float or callee is bool  # the name may be shadowed
    if is_cast and len(args) == 1 and not kwargs and isinstance(args[0], Tensor):
        return args[0].cast(_CASTS[callee])  # type: ignore[index]
    return callee(*args, **kwargs)


def _method(owner: Any, name: str) -> Any:
    if not isinstance(owner, Tensor):
        return getattr(owner, name)()
    if name == "item":
        owner._check_one_element()
    return owner.clone() if name == "item" else owner.detach().clone()


class _Runtime:
    """What the rewritten calls go through."""

    builtin = staticmethod(_builtin)
    method = staticmethod(_method)


class _Calls(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.Call:
        self.generic_visit(node)
        match node.func:
            case ast.Name(name) if name in _BUILTINS:
                helper, node.args = "builtin", [node.func, *node.args]
            case ast.Attribute(owner, name) if name in _METHODS and not node.args + node.keywords:
                helper, node.args = "method", [owner, ast.Constant(name)]
            case _:
                return node
        node.func = ast.Attribute(ast.Name(RUNTIME, ast.Load()), helper, ast.Load())
        return node


def _rewrite(definition: _Node) -> _Node:
    return _Calls().visit(definition)


@functools.lru_cache(maxsize=4096)
def _may_convert(code: CodeType) -> bool:
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return not (_BUILTINS | _METHODS).isdisjoint(code.co_names) or any(map(_may_convert, inner))


def keeping_tensors(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function or method whose own conversions of tensors give tensors."""
    if isinstance(function, MethodType):
        return MethodType(keeping_tensors(function.__func__), function.__self__)
    if not (isinstance(function, FunctionType) and _may_convert(function.__code__)):
        return function
    if not _source.is_users(function):
        return function
    return _source.converted(function, _Runtime, _rewrite)
