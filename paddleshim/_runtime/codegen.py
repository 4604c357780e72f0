"""Turns a plan into straight-line Python: a function for each block, a line for each node."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from types import TracebackType
from typing import Any

import torch

from paddleshim._core import errors
from paddleshim._core.arguments import READERS, leaves, map_tree
from paddleshim._core.lod import LodError, grouped_like, lod_of
from paddleshim._core.mode import mode
from paddleshim._core.place import current_device
from paddleshim._core.tensor import describe
from paddleshim._ir import sizes
from paddleshim._ir.node import Node, Region, Value
from paddleshim._kernels.programs import GRAD
from paddleshim._runtime.plan import Plan


def _each(function: Callable[..., torch.Tensor]) -> Callable[..., Any]:
    """Extend a function of a tensor to tensor arrays, and have it keep their LoD."""

    def apply(value: Any, *args: Any) -> Any:
        if isinstance(value, list):
            return [apply(item, *args) for item in value]
        return grouped_like(function(value, *args), value)

    return apply


@_each
def _track(tensor: torch.Tensor) -> torch.Tensor:
    """A tensor that a gradient can be taken with respect to, and that nothing else aliases."""
    return tensor.view_as(tensor) if tensor.requires_grad else tensor.detach().requires_grad_()


@_each
def _detach(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.detach().view_as(tensor) if tensor.requires_grad else tensor


@_each
def _gate(tensor: torch.Tensor, closed_for: set[Node], running: list[Any]) -> torch.Tensor:
    """A view of a tensor that only some gradients may pass.

    `running[0]` is the gradient node that is being computed. If it is one of `closed_for`, which
    were recorded while the tensor's `stop_gradient` was set, the view's hook drops the gradient.
    """
    if not tensor.requires_grad:
        return tensor
    gate = tensor.view_as(tensor)
    assert gate.grad_fn is not None
    gate.grad_fn.register_hook(lambda *_: (None,) if running[0] in closed_for else None)
    return gate


@_each
def _unshare(tensor: torch.Tensor) -> torch.Tensor:
    """A tensor that keeps its elements when the state that it may be a view of is overwritten."""
    return tensor.clone() if tensor._is_view() else tensor


def _regroup(tensor: torch.Tensor, source: torch.Tensor) -> torch.Tensor:
    """A view, because two inputs may share one gradient."""
    return grouped_like(tensor.view_as(tensor), source) if lod_of(source) else tensor


def _private(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.detach().clone()


def _on_host(function: Callable[..., Any], *arguments: Any) -> Any:
    if current_device().type == "cpu":
        return function(*arguments)
    with mode.using(device=torch.device("cpu")):
        return function(*arguments)


def _from_host(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.to(current_device(), non_blocking=True)


class Code:
    """The plain tier: a plan as generated Python."""

    def __init__(self, plan: Plan) -> None:
        block = Region(plan.nodes)
        #: The block in which state may be overwritten in place.
        self.overwriting = block if plan.in_place else None
        #: For each value that is an overwrite in place: the first value in that memory.
        self.overwritten: dict[Value, Value] = {}
        self._plan = plan
        self._file = f"<paddleshim program {id(self):x}>"
        self._lines: list[str] = []
        self._nodes: dict[int, Node] = {}  # by line number
        self._scope: dict[str, Any] = {}
        self._constants: dict[int, str] = {}
        self._pending = [(block, plan.inputs, plan.outputs)]
        self._functions = {block: "main"}
        while self._pending:
            _Function(self, *self._pending.pop()).write()
        self.source = "\n".join(self._lines)
        exec(compile(self.source, self._file, "exec"), self._scope)

    def __call__(self, inputs: Sequence[Any]) -> list[Any]:
        try:
            with torch.enable_grad():
                return self._scope["main"]([None], *inputs)
        except Exception as error:
            raise self._explain(error) from None

    def constant(self, item: Any) -> str:
        """An expression for any object."""
        if item is None or type(item) in (bool, int):
            return repr(item)
        name = self._constants.setdefault(id(item), f"c{len(self._constants)}")
        self._scope[name] = item
        return name

    def function(self, block: Region) -> str:
        """An expression for a sub-block as a function of its arguments."""
        name = self._functions[block] = f"block{len(self._functions)}"
        self._pending.append((block, block.arguments, block.yields))
        return f"{self.constant(functools.partial)}({name}, running)"

    def emit(self, line: str, node: Node | None = None) -> None:
        self._lines.append(line)
        if node is not None:
            self._nodes[len(self._lines)] = node

    def _explain(self, error: Exception) -> Exception:
        node = None
        trace: TracebackType | None = error.__traceback__
        while trace is not None:
            if trace.tb_frame.f_code.co_filename == self._file:
                node = self._nodes.get(trace.tb_lineno, node)
            trace = trace.tb_next
        if node is None:
            return error
        operands = ", ".join(f"{value.name}: {describe(value.spec)}" for value in node.operands[:6])
        call = f"{node.kernel.name}({operands})"
        error = errors.translate(error, call)
        if isinstance(error, LodError):
            error.args = (f"{error}, in {call}",)
        error.args = (f"{error}\n\nThe operator {node.kernel.name} was recorded at\n{node.origin}",)
        return error


class _Function:
    """Writes one block. Locals are reused, and each is deleted after its last use."""

    def __init__(
        self, code: Code, block: Region, inputs: list[Value], outputs: list[Value]
    ) -> None:
        self.code, self.plan = code, code._plan
        self.block, self.inputs, self.outputs = block, inputs, outputs
        self.steps = block.nodes
        self.locals: dict[Value, str] = {}
        self.free: list[str] = []
        self.on_host = sizes.on_host(self.steps, self.plan.tracked)
        self.last_use = {v: at for at, node in enumerate(self.steps) for v in node.operands}
        self.last_use.update(dict.fromkeys(outputs, len(self.steps)))
        #: No gradient runs after this step, so state may then be overwritten in place.
        self.last_gradient = max(
            (at for at, node in enumerate(self.steps) if node.kernel is GRAD or node.blocks),
            default=-1,
        )
        #: The live values that might be views of state.
        self.maybe_views: dict[Value, None] = {}

    def write(self) -> None:
        parameters = ", ".join(
            ["running", *map(self.allocate, [*self.inputs, *self.block.captured])]
        )
        self.code.emit(f"def {self.code._functions[self.block]}({parameters}):")
        for value in self.inputs:
            self.prepare(value, given=True)
        for at, node in enumerate(self.steps):
            self.step(at, node)
        self.emit(f"return {self.expression(self.outputs)}")

    def emit(self, line: str, node: Node | None = None) -> None:
        self.code.emit(f"    {line}", node)

    def allocate(self, value: Value) -> str:
        self.locals[value] = self.free.pop() if self.free else f"v{len(self.locals)}"
        return self.locals[value]

    def apply(self, function: Callable[..., Any], value: Value, *extra: str) -> None:
        name = self.locals[value]
        self.emit(f"{name} = {self.code.constant(function)}({', '.join([name, *extra])})")

    def prepare(self, value: Value, given: bool = False) -> None:
        """Set a new value up for the gradients that stop at it, or are taken with respect to it."""
        if not self.plan.gradients or value not in self.last_use:
            return
        closed_for = self.plan.cut_by.get(value)
        if closed_for and not given:
            if len(closed_for) == len(self.plan.gradients):
                self.apply(_detach, value)
            else:
                self.apply(_gate, value, self.code.constant(closed_for), "running")
        if value in self.plan.tracked:
            self.apply(_track, value)

    def expression(self, tree: Any, for_host: bool = False) -> str:
        if isinstance(tree, Value):
            if tree in self.on_host and not for_host:
                return f"{self.code.constant(_from_host)}({self.locals[tree]})"
            return self.locals[tree]
        if isinstance(tree, Region):
            return self.code.function(tree)
        if not any(leaves(tree, (Value, Region))):
            return self.code.constant(tree)
        if isinstance(tree, slice):
            return f"slice(*{self.expression([tree.start, tree.stop, tree.step], for_host)})"
        items = "".join(f"{self.expression(item, for_host)}, " for item in tree)
        return f"[{items}]" if isinstance(tree, list) else f"({items})"

    def target(self, tree: Any) -> str:
        if isinstance(tree, Value):
            return self.allocate(tree)
        return f"[{', '.join(map(self.target, tree))}]" if isinstance(tree, (list, tuple)) else "_"

    def step(self, at: int, node: Node) -> None:
        renamed = self.prepare_writes(at, node)
        on_host = not self.on_host.isdisjoint(node.results)
        arguments = []
        for parameter, argument in zip(node.kernel.parameters, node.arguments, strict=True):
            if parameter.name in node.kernel.writes:
                argument = map_tree(renamed.__getitem__, argument, Value)
            text = self.expression(argument, on_host or sizes.takes_numbers(parameter))
            if parameter.kind in READERS and any(leaves(argument, Value)):
                text = f"{self.code.constant(READERS[parameter.kind])}({text})"
            arguments.append(text)
        if node.kernel is GRAD:
            self.emit(f"running[0] = {self.code.constant(node)}")
        function = self.code.constant(self.plan.function_of(node.kernel))
        if on_host:
            function, arguments = self.code.constant(_on_host), [function, *arguments]
        call = f"{function}({', '.join(arguments)})"
        self.emit(f"{self.target(node.returns)} = {call}", node)
        for value in node.results:
            if source := self.plan.lod_sources.get(value):
                self.apply(_regroup, value, self.locals[source])
            self.prepare(value)
        self.maybe_views.update(dict.fromkeys(leaves(node.returns, Value)))
        touched = dict.fromkeys([*node.operands, *node.results])
        dead = [self.locals[value] for value in touched if self.last_use.get(value, at) <= at]
        if dead:
            self.emit(f"del {', '.join(dead)}")
            self.free += dead

    def prepare_writes(self, at: int, node: Node) -> dict[Value, Value]:
        """Give the kernel tensors to overwrite: the state itself, if its old value is done with."""
        for before, after in node.written:
            in_place = (
                before.variable.is_state
                and (before.node is None or bool(before.node.written))
                and self.code.overwriting is self.block
                and self.last_gradient < at == self.last_use[before]
            )
            if in_place:
                for value in self.maybe_views:
                    if self.last_use.get(value, at) > at:
                        self.apply(_unshare, value)
                self.maybe_views.clear()
                self.code.overwritten[after] = self.code.overwritten.get(before, before)
            source = self.expression(before)
            if not in_place:
                source = f"{self.code.constant(_private)}({source})"
            elif before in self.plan.tracked or before.node is not None:
                source = f"{source}.detach()"
            self.emit(f"{self.allocate(after)} = {source}")
        return dict(node.written)
