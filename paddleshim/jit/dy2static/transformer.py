"""The rewrite that lets control flow depend on tensors.

Each block becomes an inner function, and each statement a call of `convert_operators` (as `_jst`),
which does what Python would unless it meets a tensor:

    if x > 0:            def _then_1():
        y = x                nonlocal y
                             y = _jst.load(x)
                         _jst.if_(_jst.load(x) > 0, _then_1, None)

`return`, `break` and `continue` clear flags, on which the statements after them then depend. Every
node keeps its line, so tracebacks show the source as it was written.
"""

from __future__ import annotations

import ast
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

from paddleshim.jit.dy2static import _syntax

RUNTIME = "_jst"
RESULT = "_jst_result"
_RUNNING = "_jst_running"
_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
#: Expressions that cannot be moved into a lambda.
_IMMOVABLE = (ast.NamedExpr, ast.Yield, ast.YieldFrom, ast.Await)


def _name(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def _runtime(function: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(_name(RUNTIME), function, ast.Load()), list(arguments), [])


def _parsed(source: str) -> Any:
    """A statement with no position, so that it takes that of the code around it."""
    statement = ast.parse(source).body[0]
    for node in ast.walk(statement):
        for position in node._attributes:
            delattr(node, position)
    return statement


def _lazy(expression: ast.expr) -> ast.Lambda:
    return ast.Lambda(_parsed("lambda: 0").value.args, expression)


def _set(names: Sequence[str], value: bool) -> ast.stmt:
    return _parsed(" = ".join([*names, str(value)]))


def _at(node: ast.AST, statements: list[ast.stmt]) -> list[ast.stmt]:
    """Place new statements on the first line of `node`. Calls are reported at their last line."""
    for statement in statements:
        ast.copy_location(statement, node)
        statement.end_lineno, statement.end_col_offset = statement.lineno, statement.col_offset
    return statements


class _Expressions(ast.NodeTransformer):
    """Rewrites the expressions of one function, and the whole of the functions within it."""

    def __init__(self, first_argument: str | None) -> None:
        self.first_argument = first_argument

    def test(self, node: ast.expr) -> ast.expr:
        """An expression of which only the truth matters."""
        if isinstance(node, ast.BoolOp) and not _syntax.contains([node], *_IMMOVABLE):
            return self._logical(node, [_runtime("truth", self.test(v)) for v in node.values])
        return self.visit(node)

    def _logical(self, node: ast.BoolOp, operands: Sequence[ast.expr]) -> ast.expr:
        function = "and_" if isinstance(node.op, ast.And) else "or_"
        return ast.copy_location(_runtime(function, operands[0], *map(_lazy, operands[1:])), node)

    def visit_BoolOp(self, node: ast.BoolOp) -> Any:
        if _syntax.contains([node], *_IMMOVABLE):
            return self.generic_visit(node)
        return self._logical(node, list(map(self.visit, node.values)))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        if not isinstance(node.op, ast.Not):
            return self.generic_visit(node)
        return ast.copy_location(_runtime("not_", self.test(node.operand)), node)

    def visit_IfExp(self, node: ast.IfExp) -> Any:
        if _syntax.contains([node.body, node.orelse], *_IMMOVABLE):
            return self.generic_visit(node)
        branches = [_lazy(self.visit(branch)) for branch in (node.body, node.orelse)]
        return ast.copy_location(_runtime("choose", self.test(node.test), *branches), node)

    def visit_Compare(self, node: ast.Compare) -> Any:
        plain = len(node.ops) == 1 and isinstance(node.ops[0], _ORDERINGS)
        plain = plain or _syntax.contains(node.comparators, *_IMMOVABLE)
        self.generic_visit(node)
        if plain:
            return node
        links = [
            part
            for operator, operand in zip(node.ops, node.comparators, strict=True)
            for part in (ast.Constant(type(operator).__name__), _lazy(operand))
        ]
        return ast.copy_location(_runtime("compare", node.left, *links), node)

    def visit_Call(self, node: ast.Call) -> Any:
        is_super = isinstance(node.func, ast.Name) and node.func.id == "super"
        if is_super and not node.args and self.first_argument:
            node.args = [_name("__class__"), _name(self.first_argument)]
        self.generic_visit(node)
        node.func = _runtime("call", node.func)
        return node

    def _loaded(self, node: Any) -> Any:
        if not isinstance(node.ctx, ast.Load):
            return node
        return ast.copy_location(_runtime("load", node), node)

    visit_Name = _loaded

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        return self._loaded(self.generic_visit(node))

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Del):
            node.value = _runtime("indexable", node.value)
        return self._loaded(node)

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        self.generic_visit(node)
        if not isinstance(node.target, ast.Name):
            return node
        name = node.target.id
        return [*_at(node, [_parsed(f"{name} = {RUNTIME}.load({name})")]), node]

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        """A `nonlocal` name cannot be annotated."""
        plain = ast.Assign([node.target], node.value) if node.value else ast.Pass()
        return self.generic_visit(ast.copy_location(plain, node))

    def visit_Assert(self, node: ast.Assert) -> Any:
        node.test = _runtime("asserted", self.test(node.test))
        return node

    def visit_If(self, node: ast.If | ast.While) -> Any:
        test, node.test = self.test(node.test), ast.Constant(None)
        self.generic_visit(node)
        node.test = test
        return node

    visit_While = visit_If

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> Any:
        self.generic_visit(node)
        node.body.insert(0, _parsed(f"{RUNTIME}.reraise_refusal()"))
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.Lambda) -> Any:
        return rewrite(node)

    visit_Lambda = visit_FunctionDef

    def _unchanged(self, node: ast.AST) -> Any:
        return node

    visit_ClassDef = visit_AsyncFunctionDef = _unchanged
    visit_MatchValue = visit_MatchClass = visit_MatchMapping = _unchanged


class _Loop(NamedTuple):
    """The names of a loop's flags."""

    #: Cleared by `break` and `return`.
    looping: str
    #: Cleared by `continue` too, for the rest of the iteration.
    iterating: str


class _Statements:
    """Rewrites the statements of one function."""

    def __init__(self, function: ast.FunctionDef) -> None:
        self.function = function
        self.globals = _syntax.declared(function.body, ast.Global)
        self.nonlocals = _syntax.declared(function.body, ast.Nonlocal)
        self.numbers = itertools.count(1)
        self.loops: list[_Loop] = []
        self.helpers: set[str] = set()
        #: The names that inner functions assign.
        self.shared: set[str] = set()
        ifs_and_loops = [
            node
            for node in _syntax.in_scope(function.body)
            if isinstance(node, (ast.If, ast.For, ast.While))
        ]
        self.returns_early = ast.Return in _syntax.exits(ifs_and_loops)

    def body(self) -> list[ast.stmt]:
        body = self.function.body
        if self.returns_early:
            ending = [] if _syntax.always_exits(body) else _at(body[-1], [ast.Return(None)])
            result = _at(body[-1], [_parsed(f"return {RUNTIME}.load({RESULT})")])
            body = [_set([_RUNNING], True), *self.block([*body, *ending]), *result]
        else:
            body = self.block(body)
        # An annotation makes a name local without giving it a value.
        own = sorted(self.shared - self.globals - self.nonlocals)
        declarations = self.declarations(self.globals | self.nonlocals)
        return [*declarations, *(_parsed(f"{name}: object") for name in own), *body]

    def declarations(self, names: set[str]) -> list[ast.stmt]:
        kinds = ((ast.Global, names & self.globals), (ast.Nonlocal, names - self.globals))
        return [kind(sorted(group)) for kind, group in kinds if group]

    def helper(self, role: str, body: list[ast.stmt], parameter: str = "") -> ast.FunctionDef:
        """An inner function that runs statements on the outer one's variables."""
        function = _parsed(f"def _jst_{role}_{next(self.numbers)}({parameter}): pass")
        names = _syntax.bound_names(body) - self.helpers
        function.body = [*self.declarations(names), *body]
        self.helpers.add(function.name)
        self.shared |= names
        return function

    def block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        done: list[ast.stmt] = []
        for position, statement in enumerate(statements):
            rest = statements[position + 1 :]
            if rest and self.may_exit([statement]):
                return done + self.followed(statement, rest)
            done += self.statement(statement)
        return done

    def may_exit(self, statements: list[ast.stmt]) -> bool:
        return bool(self.returns_early or self.loops) and bool(_syntax.exits(statements))

    def followed(self, statement: ast.stmt, rest: list[ast.stmt]) -> list[ast.stmt]:
        """A statement that may exit, and those that run if it does not."""
        if _syntax.always_exits([statement]):
            return self.statement(statement)
        if isinstance(statement, ast.If):
            for leaves, stays in itertools.permutations((statement.body, statement.orelse)):
                if _syntax.always_exits(leaves):
                    stays += rest
                    return self.statement(statement)
        return [*self.statement(statement), *self.statement(self.unless_exited(rest))]

    def unless_exited(self, statements: list[ast.stmt]) -> ast.stmt:
        flag = self.loops[-1].iterating if self.loops else _RUNNING
        return ast.copy_location(ast.If(_name(flag), statements, []), statements[0])

    def statement(self, node: ast.stmt) -> list[ast.stmt]:
        match node:
            case ast.If():
                return _at(node, self.branch(node))
            case ast.While() | ast.For():
                return self.loop(node)
            case ast.Return(value=value) if self.returns_early:
                result = _parsed(f"{RESULT} = None")
                result.value = value or result.value
                return _at(node, [result, _set([_RUNNING, *itertools.chain(*self.loops)], False)])
            case ast.Break():
                return _at(node, [_set(self.loops[-1], False)])
            case ast.Continue():
                return _at(node, [_set([self.loops[-1].iterating], False)])
            case ast.Global() | ast.Nonlocal():
                return _at(node, [ast.Pass()])
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                return [node]
        return [self.compound(node)]

    def compound(self, node: Any) -> ast.stmt:
        """The blocks of a `with`, `try` or `match`."""
        if getattr(node, "orelse", None) and self.may_exit(node.body):
            node.orelse = [self.unless_exited(node.orelse)]
        for part in (node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())):
            for field in {"body", "orelse", "finalbody"}.intersection(part._fields):
                setattr(part, field, self.block(getattr(part, field)))
        return node

    def branch(self, node: ast.If) -> list[ast.stmt]:
        helpers = [
            self.helper(role, self.block(block))
            for role, block in (("then", node.body), ("else", node.orelse))
            if block
        ]
        call = _runtime("if_", node.test, *(_name(helper.name) for helper in helpers))
        return [*helpers, ast.Expr(call)]

    def loop(self, node: ast.For | ast.While) -> list[ast.stmt]:
        number, exits = next(self.numbers), _syntax.exits(node.body)
        flags = _Loop(f"_jst_looping_{number}", f"_jst_iterating_{number}")
        self.loops.append(flags)
        body = [*([_set([flags.iterating], True)] if exits else []), *self.block(node.body)]
        self.loops.pop()
        looping = _lazy(_name(flags.looping))
        if isinstance(node, ast.For):
            target = ast.Assign([node.target], _name("_jst_item"))
            helpers = [self.helper("body", [target, *body], "_jst_item")]
            call = _runtime("for_", node.iter, _name(helpers[0].name), looping)
        else:
            helpers = [self.helper("test", [ast.Return(node.test)]), self.helper("body", body)]
            call = _runtime("while_", *(_name(helper.name) for helper in helpers), looping)
        done = _at(node, [_set([flags.looping], True), *helpers, ast.Expr(call)])
        if node.orelse:
            done += _at(node, self.branch(ast.If(_name(flags.looping), node.orelse, [])))
        return done


def rewrite(function: ast.FunctionDef | ast.Lambda) -> ast.FunctionDef | ast.Lambda:
    """Rewrite a function in place. A generator's statements stay as they are."""
    positional = [*function.args.posonlyargs, *function.args.args]
    expressions = _Expressions(positional[0].arg if positional else None)
    if isinstance(function, ast.Lambda):
        function.body = expressions.visit(function.body)
        return function
    in_place = _syntax.needs_own_frame(function.body)
    function.body = expressions.visit(ast.Module(function.body, [])).body
    if not in_place:
        function.body = _Statements(function).body()
    return function
