"""A gradient node as the operators that Paddle's backward pass has under PIR.

Programs fetch gradients by position, as in `block.ops[-1].result(0)`, so these come in Paddle's
order: the seeds, and then a gradient operator for each forward one, with a sum wherever a value has
several gradients. They are only shown. What runs is still the one node, which takes a further input
when someone asks for the gradient that a result stands for.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from paddleshim._core.arguments import leaves, map_tree
from paddleshim._ir.block import Block
from paddleshim._ir.gradient import gradient_at, is_shadow
from paddleshim._ir.node import Node, Value
from paddleshim._ops.call import Call
from paddleshim._ops.forward_path import ForwardPath
from paddleshim._ops.gradient_forms import CONSTANT, form_of
from paddleshim._ops.lowering import Implied, Lowering, improvise

_NULL = "it is a null value"
_UNHELD = "it is a step inside the backward pass, which runs as one operator"


class BackwardResult(Implied):
    """A result of a backward operator. It can be fetched if it is a variable's whole gradient."""

    stop_gradient = False

    def __init__(self, block: Block, node: Node, like: Value, name: str, obstacle: str) -> None:
        super().__init__(block, like.spec.bare(), name)
        self._node = node
        #: The value whose whole gradient it is, if any.
        self.of: Value | None = None
        #: Why it cannot be fetched, or "".
        self.obstacle = obstacle

    def initialized(self) -> bool:
        """False where PIR has a null value, for an input that takes no gradient."""
        return self.obstacle != _NULL

    @property
    def value(self) -> Value:  # type: ignore[override]
        if self.obstacle or self.of is None:
            raise ValueError(
                f"{self.name} cannot be fetched or used, because {self.obstacle}\nTake the "
                "gradient of x from paddle.static.gradients, or fetch the name x.name + '@GRAD'"
            )
        if self._node not in self.block:
            raise ValueError("this operator has been replaced; take it from block.ops again")
        return gradient_at(self._node, self.block, self.of)


def _withhold(results: list[BackwardResult], reason: str) -> None:
    for result in results:
        result.obstacle = f"it may not be the gradient that Paddle has in its place: {reason}"


class _BackwardPass:
    """Works out the calls for one gradient node."""

    def __init__(self, block: Block, node: Node, path: ForwardPath) -> None:
        self.block, self.node, self.path = block, node, path
        self.calls: list[Call] = []
        #: The gradients that each value has been given so far.
        self.terms: dict[Value, list[Value]] = defaultdict(list)
        #: The results that are whole gradients, and those among them that go no further.
        self.wholes: list[BackwardResult] = []
        self.ends: list[BackwardResult] = []

    def result(self, like: Value, obstacle: str = _UNHELD) -> Value:
        name = f"{like.name}@GRAD.step_{len(self.calls)}"
        return BackwardResult(self.block, self.node, like, name, obstacle).versions[0]

    def term(self, value: Value) -> Value:
        """A new result, which is one of the gradients of `value`."""
        if value not in self.path.active:
            return self.result(value, _NULL if value.stopped else _UNHELD)
        self.terms[value].append(self.result(value))
        return self.terms[value][-1]

    def emit(self, operator: str, results: list[Value], *operands: Any) -> None:
        named = {f"x{at}": item for at, item in enumerate(operands) if item is not None}
        self.calls.append(improvise(operator, named, results))

    def constant(self, like: Value) -> Value:
        self.emit("full", [number := self.result(like)])
        return number

    def total(self, value: Value, is_end: bool) -> None:
        """Leave a value with one gradient, now that all its readers have given theirs."""
        if value not in self.terms:
            return
        if len(self.terms[value]) > 1:
            terms = self.terms.pop(value)
            self.emit("add_n", [self.term(value)], terms)
        whole = self.terms[value][0].variable
        is_held = not isinstance(value.variable, Implied) and (is_end or not is_shadow(value))
        if isinstance(whole, BackwardResult) and is_held:
            whole.of, whole.obstacle = value, ""
            (self.ends if is_end else self.wholes).append(whole)

    def gradient(self, output: Value) -> Value:
        """The gradient of an output. One that nothing has read gets zeros."""
        if output in self.terms:
            return self.terms[output][0]
        self.emit("full_like", [zeros := self.result(output)], output, self.constant(output))
        return zeros

    def operand(self, call: Call, name: str) -> Any:
        """What a word of `GradientForm.takes` stands for."""
        if name == CONSTANT:
            return self.constant(next(leaves(call.results, Value)))
        if name.endswith("@GRAD"):
            return map_tree(self.gradient, call.outputs().get(name.removesuffix("@GRAD")), Value)
        return (call.arguments | call.outputs()).get(name)

    def differentiate(self, call: Call) -> None:
        wanted = self.path.differentiated(call)
        for value in leaves(call.results, Value):
            self.total(value, is_end=not wanted)
        reached = [
            n for n, item in call.outputs().items() if self.terms.keys() & leaves(item, Value)
        ]
        if not (reached and wanted):
            return
        form = form_of(call, reached)
        if form.is_ordinary:
            for value in wanted:
                operands = [self.operand(call, name) for name in form.takes]
                self.emit(form.operator, [self.term(value)], *operands)
            return
        operands = [self.operand(call, name) for name in form.takes]
        inputs = [call.arguments[name] for name in form.gives]
        results = [
            self.term(item)
            if isinstance(item, Value)
            else self.result(wanted[0], _UNHELD if item else _NULL)
            for item in inputs
        ]
        self.emit(form.operator, results, *operands)
        for item, result in zip(inputs, results, strict=True):
            if isinstance(item, list) and not self.path.active.isdisjoint(item):
                self.emit("builtin.split", [*map(self.term, item)], result)

    def run(self) -> list[Call]:
        for output, seed in zip(self.node["outputs"], self.node["seeds"], strict=True):
            if seed is None:
                self.emit("full_like", [self.term(output)], output, self.constant(output))
            else:
                self.terms[output].append(seed)
        for item in self.path.backwards:
            if isinstance(item, Call):
                self.differentiate(item)
            else:
                self.total(item, is_end=True)
        if not self.path.is_whole():
            _withhold(self.wholes + self.ends, "Paddle's backward pass may go on to other values")
        elif node := self.path.doubtful_node():
            # Whatever comes before it, a pass to one variable ends with that variable's gradient.
            _withhold(
                self.wholes + (self.ends if len(self.ends) > 1 else []),
                f"Paddle may have other operators for {node.kernel.name}, at\n{node.origin}",
            )
        return self.calls


def backward_calls(block: Block, node: Node, lowering_of: Callable[[Node], Lowering]) -> list[Call]:
    """The calls that a gradient node shows as. `lowering_of` gives those of a forward node."""
    return _BackwardPass(block, node, ForwardPath(block, node, lowering_of)).run()
