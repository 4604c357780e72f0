"""A node as a sequence of Paddle's operators."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NoReturn

import torch

from paddleshim._core import unique_name
from paddleshim._core.arguments import Kind, leaves, map_tree
from paddleshim._core.mode import mode
from paddleshim._core.spec import Spec
from paddleshim._core.tensor import TensorBase
from paddleshim._graph.block import Block
from paddleshim._graph.ir import Node, Value
from paddleshim._graph.operators.builders import build
from paddleshim._graph.operators.call import Call, attribute_value, holds_values
from paddleshim._graph.operators.schema import Attribute, NoSchemaError, Schema, Slot, camel_case
from paddleshim._graph.operators.table import LEGACY_TYPES, SCHEMAS
from paddleshim._graph.program import Program
from paddleshim._graph.recorder import recording
from paddleshim._graph.variable import Variable

if TYPE_CHECKING:
    from paddleshim._graph.views import Operation

#: By kernel: a function of a `Lowering` and the kernel's arguments, which emits the calls.
LOWERINGS: dict[str, Callable[..., Any]] = {}


def lowers(*kernels: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Register the lowering of these kernels."""

    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        LOWERINGS.update(dict.fromkeys(kernels, function))
        return function

    return register


class Implied(Variable):
    """What Paddle would compute on the way, and the kernel never holds. It has no elements."""

    operation: Operation
    stop_gradient = True

    def __init__(self, block: Block, spec: Spec, name: str) -> None:
        self.block, self._name, self._persistable = block, name, False
        self.versions = [Value(spec, block)]
        self.versions[0].variable = self

    @property
    def _spec(self) -> Spec:
        return self.versions[0].spec

    @property
    def value(self) -> NoReturn:  # type: ignore[override]
        raise ValueError(
            f"{self.name} is a step inside one fused operator, so it cannot be fetched or used"
        )


def handle(value: Value) -> Variable:
    """A variable that stands for `value`, even if the one that named it has been rebound."""
    variable = value.variable
    if not isinstance(variable, Implied) and variable.value is not value:
        variable = copy.copy(variable)
        variable.value, variable.versions = value, [value]
    return variable


def improvise(name: str, arguments: Mapping[str, Any], results: Sequence[Value] = ()) -> Call:
    """A call of an operator that has no schema. The arguments that hold tensors are its inputs."""
    inputs = tuple(
        Slot(key, camel_case(key), many=not isinstance(argument, Value))
        for key, argument in arguments.items()
        if holds_values(argument)
    )
    attributes = {
        key: Attribute(argument, key)
        for key, argument in arguments.items()
        if not holds_values(argument)
    }
    legacy = LEGACY_TYPES.get(name, name.removesuffix("_"))
    schema = Schema(name, legacy, inputs, attributes, (Slot("out", "Out"),), improvised=True)
    return Call(schema, dict(arguments), [list(results)] if results else [])


def _improvise_for(node: Node) -> Call:
    arguments = {
        parameter.name: argument
        for parameter, argument in zip(node.kernel.parameters, node.arguments, strict=True)
        if argument is not None or parameter.kind not in (Kind.TENSOR, Kind.TENSORS)
    }
    call = improvise(node.kernel.name, arguments, list(leaves(node.returns, Value)))
    after = dict(node.written)
    written = [name for name in node.kernel.writes if holds_values(node[name])]
    slots = [Slot(f"{name}_out", f"{camel_case(name)}Out") for name in written]
    call.schema = replace(call.schema, outputs=(*call.schema.outputs[: len(call.results)], *slots))
    call.results += [map_tree(after.__getitem__, node[name], Value) for name in written]
    return call


def _infer(schema: Schema, arguments: dict[str, Any]) -> Any:
    """The specs of a call's results, found by recording it into a program of its own."""
    block = Program().global_block()
    with unique_name.guard(), recording(block), mode.using(autocast=None):
        stand_ins = {
            name: map_tree(lambda value: block.add_input(value.name, value.spec), argument, Value)
            for name, argument in arguments.items()
        }
        return map_tree(lambda result: result._spec, build(schema, stand_ins), TensorBase)


class Lowering:
    """The calls that a node shows as. Together they compute just what it does."""

    def __init__(self, block: Block, node: Node) -> None:
        self.block, self.node = block, node
        self.calls: list[Call] = []
        #: The nodes that run for it: an edit may replace the one by several.
        self.nodes = [node]
        #: Why it shows under the kernel's own name, if it does.
        self.obstacle: Exception | None = None

    def emit(self, operator: str, /, **given: Any) -> Any:
        """Add a call, and return its result."""
        schema = SCHEMAS[operator]
        arguments = schema.defaults() | given
        for name, attribute in schema.attributes.items():
            arguments[name] = attribute_value(attribute, arguments[name])
        stem = f"{self.node.results[0].name}.step_{len(self.calls)}"
        results = map_tree(
            lambda spec: Implied(self.block, spec, stem).versions[0],
            _infer(schema, arguments),
            Spec,
        )
        several = isinstance(results, tuple)
        self.calls.append(Call(schema, arguments, list(results) if several else [results]))
        return results

    def tensor(self, operand: Any, dtype: torch.dtype, shape: tuple[int, ...] = ()) -> Value:
        """A number or a tensor, as a tensor of this dtype."""
        if not isinstance(operand, Value):
            return self.emit("full", shape=list(shape), value=operand, dtype=dtype)
        if operand.spec.dtype is dtype:
            return operand
        return self.emit("cast", x=operand, dtype=dtype, in_dtype=operand.spec.dtype)

    def finish(self, results: Any) -> None:
        """Make the last calls compute the node's own values in place of `results`."""
        pairs = list(zip(leaves(results, Value), leaves(self.node.returns, Value), strict=True))
        for result, own in pairs:
            if result.spec.dtype is not own.spec.dtype or not result.spec.admits(own.spec.shape):
                raise NoSchemaError("Paddle's operator gives another shape or dtype")
        renamed = dict(pairs)

        def rename(tree: Any) -> Any:
            return map_tree(lambda value: renamed.get(value, value), tree, Value)

        for call in self.calls:
            call.results = rename(call.results)
            call.arguments = {name: rename(item) for name, item in call.arguments.items()}
        self.calls[-1].results += [after for _, after in self.node.written]

    def improvise(self, obstacle: Exception) -> None:
        """Show the node as one operator with the kernel's own name and parameters."""
        self.calls, self.obstacle = [_improvise_for(self.node)], obstacle
