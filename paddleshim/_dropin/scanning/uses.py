"""The `paddle` names that code uses, followed through its imports and aliases."""

from __future__ import annotations

import ast
from collections import ChainMap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from paddleshim._dropin.names.intent import caught_by
from paddleshim._dropin.scanning.refusals import Arguments, arguments_of
from paddleshim._dropin.scanning.sources import Code, Location

#: Handling one of these shows that the code expects a name to be absent.
_ABSENCE = {"ImportError", "ModuleNotFoundError", "AttributeError", "NotImplementedError"}


@dataclass(frozen=True)
class Use:
    """One mention of a name, such as `paddle.nn.Linear`.

    `paddle.static.Executor().run` is a method of an instance, and `.run` that of an unknown object.
    """

    name: str
    location: Location
    #: The leading part of `name` that is imported as a module. Empty unless this is an import.
    module: str = ""
    #: The code carries on without it.
    guarded: bool = False
    #: It is in a handler that runs only if one of these fails.
    fallback_for: tuple[Use, ...] = ()
    #: It is evaluated whenever its file runs, being in no function or branch.
    always: bool = True
    #: The arguments, if it is called other than as a decorator.
    call: Arguments | None = None


class Collector(ast.NodeVisitor):
    """Gathers the uses in one file. A notebook's cells share their imports."""

    def __init__(self, is_script: bool = False) -> None:
        self._is_script = is_script
        self.uses: list[Use] = []
        #: The imports of other modules. A relative one's name begins with its dots.
        self.imports: list[Use] = []
        #: The names of the functions and methods that the code defines.
        self.defined: set[str] = set()
        #: The names that the code adds to Paddle, as in `paddle.Tensor.view_as = ...`.
        self.patched: set[str] = set()
        #: What each variable in scope stands for; None if it is not Paddle's.
        self._aliases: ChainMap[str, str | None] = ChainMap()
        self._functions: list[tuple[Any, ChainMap[str, str | None], Use]] = []
        self._context = Use("", Location(""))
        self._imports_are_guarded = False
        self._decorators: list[ast.expr] = []

    def read(self, pieces: Iterable[Code]) -> None:
        """Visit functions last, since they may be called after imports that follow them."""
        for code in pieces:
            self._context = Use("", code.location)
            self.visit(code.tree)
        for function, outer, self._context in self._functions:  # noqa: B020  (it grows meanwhile)
            parameters = [a.arg for a in ast.walk(function.args) if isinstance(a, ast.arg)]
            self._aliases = outer.new_child(dict.fromkeys(parameters))
            self._visit(*function.body if isinstance(function.body, list) else [function.body])

    def _visit(self, *nodes: ast.AST | None) -> None:
        for node in filter(None, nodes):
            self.visit(node)

    def _add(self, name: str, node: Any, module: str = "", call: Arguments | None = None) -> None:
        location = self._context.location._replace(line=node.lineno)
        guarded = self._context.guarded or (bool(module) and self._imports_are_guarded)
        use = replace(self._context, name=name, location=location, module=module, guarded=guarded)
        is_other = module and not is_within(name, "paddle")
        (self.imports if is_other else self.uses).append(replace(use, call=call))

    def _name(self, node: ast.AST) -> str | None:
        if isinstance(node, ast.Name):
            return self._aliases.get(node.id)
        if isinstance(node, ast.Call):  # a class's name begins with a capital
            kind = self._name(node.func) or ""
            return (
                f"{kind}()" if kind.rpartition(".")[2][:1].isupper() and "(" not in kind else None
            )
        owner = isinstance(node, ast.Attribute) and self._name(node.value)
        return f"{owner}.{node.attr}" if owner else None  # type: ignore[attr-defined]

    @contextmanager
    def _within(self, *, scope: bool = False, **changes: Any) -> Iterator[None]:
        before = self._context, self._aliases, self._imports_are_guarded
        self._context = replace(self._context, **changes)
        self._aliases = self._aliases.new_child() if scope else self._aliases
        yield
        self._context, self._aliases, self._imports_are_guarded = before

    # Names

    def visit_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            top = alias.name.partition(".")[0]
            bound = alias.name if alias.asname else top
            self._aliases[alias.asname or top] = bound if top == "paddle" else None
            self._add(alias.name, alias, alias.name)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        module = "." * node.level + (node.module or "")
        is_paddle = module.partition(".")[0] == "paddle"
        for alias in node.names:
            name = f"{module}{'.' * bool(node.module)}{alias.name}".removesuffix(".*")
            self._aliases[alias.asname or alias.name] = name if is_paddle else None
            self._add(name, alias, module)

    def visit_Name(self, node: ast.Name) -> None:
        if not isinstance(node.ctx, ast.Load):
            self._aliases[node.id] = None
        elif (name := self._name(node)) and "(" not in name:
            self._add(name, node)

    def visit_Attribute(self, node: ast.Attribute) -> None:
        name = self._name(node)
        if name and "(" not in name and isinstance(node.ctx, ast.Load):
            self._add(name, node)
            return
        if name and not isinstance(node.ctx, ast.Load):
            self.patched.add(name)
        self.visit(node.value)

    def visit_Assign(self, node: ast.Assign) -> None:
        name = self._name(node.value)
        self._visit(node.value, *node.targets)
        self._aliases.update({t.id: name for t in node.targets if isinstance(t, ast.Name)})

    def visit_Call(self, node: ast.Call) -> None:
        match node:
            case ast.Call(ast.Name("setattr"), [owner, ast.Constant(str(member)), _]):
                self.patched.add(f"{self._name(owner)}.{member}")
            case ast.Call(ast.Name("getattr"), [owner, ast.Constant(str(member))]) if self._name(
                owner
            ):
                self._add(f"{self._name(owner)}.{member}", node)
        name, arguments = self._name(node.func), arguments_of(node)
        if name and not name.endswith("()"):
            self._add(name, node.func, call=None if node in self._decorators else arguments)
        elif isinstance(node.func, ast.Attribute):
            self._add(f".{node.func.attr}", node.func, call=arguments)
        self._visit(None if name and "(" not in name else node.func, *node.args, *node.keywords)

    # Scopes

    def visit_Lambda(self, node: Any) -> None:
        self.visit(node.args)
        self._functions.append((node, self._aliases, replace(self._context, always=False)))

    def visit_FunctionDef(self, node: Any) -> None:
        self._decorators = node.decorator_list
        self._visit(*node.decorator_list, node.returns)
        self.defined.add(node.name)
        self.visit_Lambda(node)
        self._aliases[node.name] = None

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        self._decorators = node.decorator_list
        self._visit(*node.decorator_list, *node.bases, *node.keywords)
        with self._within(scope=True):
            self._visit(*node.body)
            self._aliases.clear()  # methods do not see the class's variables
        self._aliases[node.name] = None

    def visit_ListComp(self, node: Any) -> None:
        results = (node.key, node.value) if isinstance(node, ast.DictComp) else (node.elt,)
        with self._within(scope=True):
            for loop in node.generators:
                self._visit(loop.iter, loop.target, *loop.ifs)
            self._visit(*results)

    visit_SetComp = visit_DictComp = visit_GeneratorExp = visit_ListComp

    # Guards

    def visit_Try(self, node: ast.Try) -> None:
        caught, start = caught_by(node), len(self.uses)
        with self._within(guarded=self._context.guarded or bool(caught & _ABSENCE)):
            # A broad handler round a whole program is no guard, but round an import it is.
            self._imports_are_guarded |= bool(caught & {"Exception", "BaseException"})
            self._visit(*node.body)
        tried = tuple(use for use in self.uses[start:] if use.guarded)
        bound = {name: target for name, target in self._aliases.maps[0].items() if target}
        always = self._context.always and bool(tried)
        with self._within(fallback_for=tried or self._context.fallback_for, always=always):
            self._visit(*node.handlers)
        self._aliases.update(bound)  # `except ImportError: paddle = None`
        self._visit(*node.orelse, *node.finalbody)

    def visit_If(self, node: Any) -> None:
        is_statement = isinstance(node, ast.If)
        branches = [*node.body, *node.orelse] if is_statement else [node.body, node.orelse]
        probes = self._probes(node.test)
        if getattr(node.test, "id", getattr(node.test, "attr", "")) == "TYPE_CHECKING":
            probes = ("paddle",)
        start = len(self.uses)
        self.visit(node.test)
        is_main = self._is_script and ast.unparse(node.test) == "__name__ == '__main__'"
        with self._within(always=self._context.always and is_main):
            self._visit(*branches)
        self.uses[start:] = [
            replace(use, guarded=True) if any(is_within(use.name, p) for p in probes) else use
            for use in self.uses[start:]
        ]

    visit_IfExp = visit_If

    def visit_BoolOp(self, node: ast.BoolOp) -> None:
        self.visit(node.values[0])
        with self._within(always=False):
            self._visit(*node.values[1:])

    def _probes(self, test: ast.expr) -> tuple[str, ...]:
        """The names that a condition asks `hasattr` about."""
        found = []
        for node in ast.walk(test):
            match node:
                case ast.Call(ast.Name("hasattr"), [owner, ast.Constant(str(member))]):
                    found.append(f"{self._name(owner)}.{member}")
        return tuple(found)


def is_within(name: str, namespace: str) -> bool:
    """Whether a dotted name is `namespace` or lies below it."""
    return f"{name}.".startswith(f"{namespace}.")
