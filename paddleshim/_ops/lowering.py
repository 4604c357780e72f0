"""A node as a sequence of Paddle's operators."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NoReturn

import torch

from paddleshim._core import unique_name
from paddleshim._core.arguments import Kind, leaves, map_tree
from paddleshim._core.mode import mode
from paddleshim._core.spec import Spec
from paddleshim._core.versions import release
from paddleshim._ir.block import Block
from paddleshim._ir.node import Node, Value
from paddleshim._ir.program import Program
from paddleshim._ir.recorder import recording
from paddleshim._ir.variable import Variable
from paddleshim._ops.builders import build
from paddleshim._ops.call import Call, attribute_value, holds_values
from paddleshim._ops.first_operators import first_form
from paddleshim._ops.schema import KERNEL_SCHEMAS, SCHEMAS, Attribute, Schema, Slot, camel_case
from paddleshim._unsupported import UnsupportedError

#: By kernel: a function of a `Lowering` and the kernel's arguments, which emits the calls.
LOWERINGS: dict[str, Callable[..., Any]] = {}


def lowers(*kernels: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Register the lowering of these kernels."""

    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        LOWERINGS.update(dict.fromkeys(kernels, function))
        return function

    return register


def decomposes(*kernels: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Register a function of a kernel's arguments that computes the same with other kernels.

    One for several kernels also gets the name.
    """

    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        for name in kernels:
            own = functools.partial(function, name) if len(kernels) > 1 else function
            LOWERINGS[name] = lambda to, own=own, /, **arguments: to.inline(own, **arguments)
        return function

    return register


def unwritten(*kernels: str, because: str) -> None:
    """Keep kernels from being written as the operators of their names, which are only read."""

    def refuse(*_: Any, **__: Any) -> NoReturn:
        raise UnsupportedError(because)

    lowers(*kernels)(refuse)


class Implied(Variable):
    """What Paddle would compute on the way, and the kernel never holds. It has no elements."""

    #: The operator that computes it, once there is a view of that.
    operation: Any
    stop_gradient = True

    def __init__(self, block: Block, spec: Spec, name: str) -> None:
        self.block, self._name, self._persistable = block, name, False
        self.versions = [Value(spec, block)]
        self.versions[0].variable = self

    @property
    def _spec(self) -> Spec:
        return self.versions[0].spec

    def naming(self, value: Value) -> Variable:
        return self

    @property
    def value(self) -> NoReturn:  # type: ignore[override]
        raise ValueError(
            f"{self.name} is a step inside one fused operator, so it cannot be fetched or used"
        )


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
    legacy = (name in KERNEL_SCHEMAS and KERNEL_SCHEMAS[name].legacy) or name.removesuffix("_")
    schema = Schema(name, legacy, inputs, attributes, (Slot("out", "Out"),), improvised=True)
    return Call(schema, dict(arguments), [list(results)] if results else [])


def _improvise_for(node: Node, name: str) -> Call:
    arguments = {
        parameter.name: argument
        for parameter, argument in zip(node.kernel.parameters, node.arguments, strict=True)
        if argument is not None or parameter.kind not in (Kind.TENSOR, Kind.TENSORS)
    }
    call = improvise(name, arguments, list(leaves(node.returns, Value)))
    after = dict(node.written)
    written = [name for name in node.kernel.writes if holds_values(node[name])]
    slots = [Slot(f"{name}_out", f"{camel_case(name)}Out") for name in written]
    call.schema = replace(call.schema, outputs=(*call.schema.outputs[: len(call.results)], *slots))
    call.results += [map_tree(after.__getitem__, node[name], Value) for name in written]
    return call


def _record(
    function: Callable[..., Any], arguments: Mapping[str, Any]
) -> tuple[Sequence[Node], dict[Value, Value], Any]:
    """Record a call into a program of its own: the nodes, what its inputs stand for, the result."""
    block, inputs = Program().global_block(), dict[Value, Value]()

    def stand_in(value: Value) -> Variable:
        variable = block.add_input(f"input_{len(inputs)}", value.spec)
        inputs[variable.value] = value
        return variable

    with unique_name.private(), recording(block), mode.using(autocast=None):
        result = function(**{name: map_tree(stand_in, a, Value) for name, a in arguments.items()})
    return block.nodes, inputs, map_tree(lambda variable: variable.value, result, Variable)


class Lowering:
    """The calls that a node shows as. Together they compute just what it does."""

    def __init__(self, block: Block, node: Node) -> None:
        self.block, self.node = block, node
        self.calls: list[Call] = []
        #: The nodes that run for it: an edit may replace the one by several.
        self.nodes = [node]
        #: Why it shows under the kernel's own name, if it does.
        self.obstacle: Exception | None = None
        #: The node being lowered: `node`, or a step of its decomposition.
        self.step = node

    @property
    def name(self) -> str:
        """The kernel being lowered."""
        return self.step.kernel.name

    @property
    def spec(self) -> Spec:
        """What it gives first."""
        return self.step.results[0].spec

    @property
    def legacy(self) -> bool:
        """Whether the operators are ProgramDesc's."""
        return self.block.program.legacy

    @property
    def is_first_generation(self) -> bool:
        """Whether the operators are those of Paddle 1.8."""
        return self.legacy and not release.newer_operators

    @property
    def is_saved(self) -> bool:
        """Whether the operators go to a file, and are not just shown."""
        return bool(self.block.program.fetch_names)

    def lower(self, node: Node, arguments: Sequence[Any]) -> Any:
        """Add the calls for a node with these arguments, and return their results."""
        outer, self.step = self.step, node
        named = dict(zip(node.kernel.signature.parameters, arguments, strict=True))
        results = LOWERINGS.get(self.name, Lowering.same)(self, **named)
        self.step = outer
        return results

    def inline(self, function: Callable[..., Any], /, **arguments: Any) -> Any:
        """Add the calls for what a function does with kernels, and return its result."""
        nodes, values, result = _record(function, arguments)
        for node in nodes:
            made = self.lower(node, map_tree(values.__getitem__, node.arguments, Value))
            values.update(zip(leaves(node.returns, Value), leaves(made, Value), strict=True))
        return map_tree(values.__getitem__, result, Value)

    def same(self, /, **arguments: Any) -> Any:
        """Call the kernel's own operator. Parameters that it lacks must be left alone."""
        if self.name not in KERNEL_SCHEMAS:
            raise UnsupportedError("it has no schema")
        schema, parameters = KERNEL_SCHEMAS[self.name], self.step.kernel.signature.parameters
        names = {parameter: name for name, parameter in schema.parameters().items()}
        for name in arguments.keys() - names.keys():
            argument = arguments.pop(name)
            if argument is not None and argument != parameters[name].default:
                raise UnsupportedError(f"Paddle's operator cannot take {name}={argument!r}")
        given = {names[name]: argument for name, argument in arguments.items()}
        for slot in schema.inputs:
            if not (holds_values(argument := given.get(slot.name)) or argument is None):
                raise UnsupportedError(f"Paddle's operator needs a tensor as {slot.name}")
        return self.emit(schema.name, **given)

    def emit(self, operator: str, /, **given: Any) -> Any:
        """Add a call, and return its result."""
        schema = SCHEMAS[operator]
        arguments = schema.defaults() | given
        for name, attribute in schema.attributes.items():
            arguments[name] = attribute_value(attribute, arguments[name])
        if self.is_first_generation and (form := first_form(operator, arguments)):
            return self.emit(form[0], **form[1])
        stem = f"{self.node.results[0].name}.step_{len(self.calls)}"
        *_, inferred = _record(lambda **stand_ins: build(schema, stand_ins), arguments)
        results = map_tree(lambda v: Implied(self.block, v.spec, stem).versions[0], inferred, Value)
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
        renamed: dict[Value, Value] = {}
        for result, own in zip(
            leaves(results, Value), leaves(self.node.returns, Value), strict=True
        ):
            fits = own.spec.array or result.spec.admits(own.spec.shape)
            if result.spec.dtype is not own.spec.dtype or not fits:
                raise UnsupportedError("Paddle's operator gives another shape or dtype")
            is_new = isinstance(result.variable, Implied) and result not in renamed
            renamed[result if is_new else self.emit("assign", x=result)] = own

        def rename(tree: Any) -> Any:
            return map_tree(lambda value: renamed.get(value, value), tree, Value)

        for call in self.calls:
            call.results = rename(call.results)
            call.arguments = {name: rename(item) for name, item in call.arguments.items()}
        self.calls[-1].results += [after for _, after in self.node.written]

    def improvise(self, name: str) -> Lowering:
        """Show the node as one operator of this name, with the kernel's own parameters."""
        self.calls = [_improvise_for(self.node, name)]
        return self


def lower(block: Block, node: Node) -> Lowering:
    """The operators that a node of `block` shows as, and is saved as."""
    lowering = Lowering(block, node)
    try:
        lowering.finish(lowering.lower(node, node.arguments))
    except (UnsupportedError, ValueError, TypeError) as obstacle:  # Paddle's may take less
        lowering.improvise(node.kernel.name).obstacle = obstacle
    return lowering
