"""The operators of a block, as ProgramDesc and as PIR show them.

They are worked out from the nodes whenever the program has changed, so they are what runs.
"""

from __future__ import annotations

from functools import cached_property, partial
from itertools import filterfalse
from typing import TYPE_CHECKING, Any, NoReturn, cast

import torch

from paddleshim import _hints
from paddleshim._core.arguments import leaves
from paddleshim._core.dtype import as_paddle
from paddleshim._core.spec import Spec
from paddleshim._ir.editor import Editor
from paddleshim._ir.gradient import ends_shadow, returned_for
from paddleshim._ir.node import Node, Region, Role, Value
from paddleshim._ir.variable import Parameter, Variable, handle
from paddleshim._kernels.programs import GRAD
from paddleshim._ops import edit
from paddleshim._ops.backward_calls import BackwardResult, backward_calls
from paddleshim._ops.call import Call, attribute_value, holds_values, plain
from paddleshim._ops.lowering import Implied, Lowering, improvise, lower
from paddleshim._ops.schema import SCHEMAS
from paddleshim._ops.text import call_text
from paddleshim._unsupported import refuse

if TYPE_CHECKING:
    from paddleshim._ir.block import Block

_BUILTIN = ("combine", "parameter", "set_parameter", "shadow_output")


class OpOperand:
    """One use of a value by an operator."""

    def __init__(self, operation: Operation, index: int) -> None:
        self._operation, self._index = operation, index

    def source(self) -> Variable | None:
        """The value, or None for an optional operand that is absent."""
        return self._operation.operands_source()[self._index]

    def owner(self) -> Operation:
        """The operator."""
        return self._operation

    def index(self) -> int:
        """The position among the operator's operands."""
        return self._index


class Operation:
    """An operator of a block. It has the methods of both ProgramDesc's operators and PIR's."""

    def __init__(self, block: Block, call: Call, lowering: Lowering | None = None) -> None:
        self.block = block
        self._call, self._lowering = call, lowering
        #: For a constant that PIR makes of an attribute: its operator, and that attribute.
        self._stands_for: tuple[Operation, str] | None = None
        #: The operators that PIR puts before this one to make its operands.
        self._prelude: list[Operation] = []
        for result in leaves(call.results, Value):
            if isinstance(result.variable, Implied):
                result.variable.operation = self

    @property
    def _nodes(self) -> list[Node]:
        """The nodes that run for it. The operators that PIR adds for feeds and state have none."""
        return [] if self._lowering is None else self._lowering.nodes

    @property
    def _node(self) -> Node | None:
        return next(iter(self._nodes), None)

    @property
    def _computed(self) -> list[Value | None]:
        """The value of the program that each result is."""
        return list(leaves(self._call.results, Value))

    def __repr__(self) -> str:
        return call_text(self._call, self.name(), self.block.program.legacy)

    # ProgramDesc's view

    @property
    def type(self) -> str:
        return self._call.schema.legacy or self._call.schema.name

    @property
    def idx(self) -> int:
        return self.block.ops.index(self)

    @property
    def input_names(self) -> list[str]:
        return list(self._call.legacy_inputs())

    @property
    def output_names(self) -> list[str]:
        return list({**self._call.legacy_outputs(), **self._shape_notes()})

    def _shape_notes(self) -> dict[str, list[str]]:
        """Paddle's shape operators always have an `XShape`. It is named here, but not computed."""
        computed = self._call.legacy_outputs()
        has_slot = any(slot.name == "xshape" for slot in self._call.schema.outputs)
        if not has_slot or computed.get("XShape"):
            return {}
        return {"XShape": [f"{computed['Out'][0].name}.xshape"]}

    @property
    def input_arg_names(self) -> list[str]:
        return [name for slot in self.input_names for name in self.input(slot)]

    @property
    def output_arg_names(self) -> list[str]:
        return [value.name for slot in self._call.legacy_outputs().values() for value in slot]

    @property
    def attr_names(self) -> list[str]:
        return list(self.all_attrs())

    def _slot(self, slots: dict[str, list[Value]], name: str) -> list[str]:
        if name not in slots:
            raise ValueError(f"(NotFound) {self.type} has no slot {name!r}, only {list(slots)}")
        return [value.name for value in slots[name]]

    def input(self, name: str) -> list[str]:
        """The names of the variables in an input slot."""
        return self._slot(self._call.legacy_inputs(), name)

    def output(self, name: str) -> list[str]:
        """The names of the variables in an output slot."""
        return self._shape_notes().get(name) or self._slot(self._call.legacy_outputs(), name)

    def all_attrs(self) -> dict[str, Any]:
        """The attributes by their legacy names."""
        own = {name: value for name, (_, value) in self._call.legacy_attributes().items()}
        if self._node is None:
            return own
        common = {"op_role": self.op_role, "op_namescope": self._node.name_scope}
        if self._node.device:
            common["op_device"] = self._node.device
        return {**own, **common, **self.block.hints.get(self._node, {})}

    def has_attr(self, name: str) -> bool:
        """Whether either view has this attribute."""
        return name in self.all_attrs() or name in self.attrs()

    def attr(self, name: str) -> Any:
        """An attribute, by its name in either view."""
        attributes = {**self.attrs(), **self.all_attrs()}
        if name not in attributes:
            raise ValueError(f"(NotFound) {self.type} has no attribute {name!r}")
        return attributes[name]

    def _set_attr(self, name: str, val: Any) -> None:
        """Change an attribute, and with it what the next run computes."""
        schema = self._call.schema
        known = schema.attribute_named(name)
        if self._stands_for is not None and known == "value":
            operation, attribute = self._stands_for
            operation._set_attr(attribute, val)
            self._call.arguments[known] = val
        elif self._lowering is None:
            raise NotImplementedError(f"the attributes of {self.name()} cannot be changed")
        elif known is not None:
            value = attribute_value(schema.attributes[known], val)
            edit.set_attribute(self._lowering, self._call, known, value)
            vars(self).pop("_operands", None)
        elif name == "op_role":
            for node in self._lowering.nodes:
                Editor(self.block).update(node, role=Role(int(val)))
        elif name in _hints.ATTRIBUTES:
            self.block.hints.setdefault(self._lowering.nodes[0], {})[name] = val
        else:
            raise ValueError(f"{self.type} has no attribute {name!r}, only {self.attr_names}")

    @property
    def op_role(self) -> int:
        return int(Role.FORWARD if self._node is None else self._node.role)

    def _is_backward_op(self) -> bool:
        return self.op_role == Role.BACKWARD

    def _is_optimize_op(self) -> bool:
        return self.op_role == Role.OPTIMIZE

    # PIR's view

    def name(self) -> str:
        """The dialect and the name, such as `pd_op.matmul`."""
        name = self._call.schema.name
        dialect = "builtin" if name in _BUILTIN else "pd_op"
        return name if "." in name else f"{dialect}.{name}"

    def id(self) -> int:
        """A number that no other operator has, until the program is edited."""
        return id(self._call)

    def attrs(self) -> dict[str, Any]:
        """The attributes that are not operands."""
        return {
            name: as_paddle(value) if isinstance(value, torch.dtype) else plain(value)
            for name, attribute in self._call.schema.attributes.items()
            if attribute.only != "legacy"
            and not attribute.operand
            and not holds_values(value := self._call.arguments[name])
        }

    def get_attr_names(self) -> list[str]:
        """The names of `attrs()`."""
        return list(self.attrs())

    def _implied(self, call: Call, spec: Spec) -> Operation:
        stem = next(leaves(self._call.results, Value), None)
        name = f"{self.type if stem is None else stem.name}.operand_{len(self._prelude)}"
        call.results = [Implied(self.block, spec, name).versions[0]]
        self._prelude.append(Operation(self.block, call))
        return self._prelude[-1]

    def _operand(self, name: str, argument: Any) -> Value | None:
        if argument is None or isinstance(argument, Value):
            return argument
        if holds_values(argument):
            items = [self._operand("", item) for item in _flat(argument)]
            call = improvise("combine", {f"x{at}": item for at, item in enumerate(items)})
            first = next(leaves(items, Value)).spec
            operation = self._implied(call, Spec(first.shape, first.dtype, array=True))
        else:
            many = isinstance(argument, list)
            dtype = torch.float32 if isinstance(argument, float) else torch.int64
            schema = SCHEMAS["full_int_array" if many else "full"]
            arguments = {**schema.defaults(), "shape": [1], "value": argument, "dtype": dtype}
            spec = Spec((len(argument) if many else 1,), dtype)
            operation = self._implied(Call(schema, arguments, []), spec)
            operation._stands_for = (self, name) if name else None
        return operation._call.results[0]

    @cached_property
    def _operands(self) -> dict[str, Value | None]:
        self._prelude = []
        schema, arguments = self._call.schema, self._call.arguments
        names = [slot.name for slot in schema.inputs] + [
            name
            for name, attribute in schema.attributes.items()
            if attribute.operand or holds_values(arguments[name])
        ]
        return {name: self._operand(name, arguments[name]) for name in names}

    def get_input_names(self) -> list[str]:
        """The name of each operand."""
        return list(self._operands)

    def get_output_names(self) -> list[str]:
        """The name of each output that is computed."""
        return [slot.name for slot in self._call.schema.outputs[: len(self._call.results)]]

    def num_operands(self) -> int:
        """The number of operands, absent ones included."""
        return len(self._operands)

    def operands_source(self) -> list[Variable | None]:
        """The value of each operand, or None where it is absent."""
        return [None if value is None else handle(value) for value in self._operands.values()]

    def operand_source(self, index: int) -> Variable | None:
        """The value of one operand."""
        return self.operands_source()[index]

    def operands(self) -> list[OpOperand]:
        """Each operand."""
        return [OpOperand(self, index) for index in range(self.num_operands())]

    def operand(self, index: int) -> OpOperand:
        """One operand."""
        return self.operands()[index]

    def results(self) -> list[Variable]:
        """Each result."""
        values = leaves(self._call.results, Value)
        if self._call.schema.name == "parameter":  # in PIR, updates leave it the same value
            return [value.variable for value in values]
        return [handle(value) for value in values]

    def result(self, index: int) -> Variable:
        """One result."""
        return self.results()[index]

    def num_results(self) -> int:
        """The number of results."""
        return len(self.results())

    def blocks(self) -> list[Block]:
        """The branches or the loop body."""
        return list(leaves(list(self._call.arguments.values()), Region))

    def get_parent_block(self) -> Block:
        """The block that it is in."""
        return self.block


class BackwardOperation(Operation):
    """One of the operators that a gradient node shows as under PIR. It cannot be edited."""

    def __init__(self, block: Block, call: Call, gradient: Node) -> None:
        super().__init__(block, call)
        self._gradient = gradient

    @property
    def _nodes(self) -> list[Node]:
        return [self._gradient]

    @property
    def _computed(self) -> list[Value | None]:
        inputs = enumerate(self._gradient["inputs"])
        returned = {versions[-1]: returned_for(self._gradient, at) for at, versions in inputs}
        return [returned.get(cast(BackwardResult, result).of) for result in self.results()]

    def operand(self, index: int) -> NoReturn:
        """Refused: the operands are what it depends on, but not in Paddle's order."""
        refuse(f"taking an operand of {self.name()} by position", "use operands_source()")

    operand_source = operand


def _flat(tree: Any) -> list[Any]:
    """The tensors and numbers in nested lists and slices."""
    return list(leaves(tree, (Value, int, float)))


def _cached(block: Block, key: Any, make: Any) -> Any:
    cache = block.program.compiled  # emptied by every edit
    if ("view", key) not in cache:
        cache["view", key] = make()
    return cache["view", key]


def _lowering(block: Block, node: Node) -> Lowering:
    def make() -> Lowering:
        primitive = node.as_primitive and node.kernel.primitive
        return Lowering(block, node).improvise(primitive) if primitive else lower(block, node)

    return _cached(block, ("lowering", node), make)


def node_operations(block: Block, node: Node) -> list[Operation]:
    """The operators that a node shows as."""

    def make() -> list[Operation]:
        lowering = _lowering(block, node)
        return [Operation(block, call, lowering) for call in lowering.calls]

    return _cached(block, node, make)


def _shown(block: Block, node: Node) -> list[Operation]:
    """As `node_operations`, but under PIR a gradient is the operators of Paddle's backward pass."""
    if node.kernel is not GRAD or block.program.legacy:
        return node_operations(block, node)

    def make() -> list[Operation]:
        calls = backward_calls(block, node, partial(_lowering, block))
        return [BackwardOperation(block, call, node) for call in calls]

    return _cached(block, ("backward", node), make) or node_operations(block, node)


def updates_after(block: Block, start: Node | None) -> list[Operation]:
    """The operators after the node `start` that change state, which is what `minimize` returns."""
    changes = [
        node
        for node in block.nodes_after(start)
        if node.has_effect() or any(value.variable.is_state for value in node.results)
    ]
    return [node_operations(block, node)[-1] for node in changes]


def _source(value: Value) -> Operation:
    """PIR's operator for a feed, or for state as a run finds it."""
    if value.variable.is_state and not value.variable.is_data:
        call = improvise("parameter", {"parameter_name": value.name}, [value])
    else:
        arguments = {"name": value.name, "shape": list(value.spec.shape), "dtype": value.spec.dtype}
        call = improvise("data", arguments, [value])
    return _cached(value.block, value, lambda: Operation(value.block, call))


def _sink(block: Block, value: Value) -> Operation:
    """PIR's operator that stores state."""
    if isinstance(value.variable, Parameter):
        return Operation(
            block, improvise("set_parameter", {"x": value, "parameter_name": value.name})
        )
    return Operation(block, improvise("shadow_output", {"x": value, "output_name": value.name}))


def _with_prelude(operation: Operation) -> list[Operation]:
    operation.num_operands()
    return [*operation._prelude, operation]


def _pir_operations(block: Block) -> list[Operation]:
    read = {operand for node in block.walk() for operand in node.operands}
    inputs = [
        variable.versions[0]
        for variable in block.vars.values()
        if variable.versions[0].node is None
        and (len(variable.versions) == 1 or variable.versions[0] in read)
    ]
    found = [_source(value) for value in inputs] if block.parent is None else []
    for node in filterfalse(ends_shadow, block.nodes):  # such a cast is part of the gradient
        for operation in _shown(block, node):
            found += _with_prelude(operation)
        found += [_sink(block, v) for v in leaves(node.returns, Value) if v.variable.is_state]
    return found


def operations(block: Block) -> list[Operation]:
    """The operators of a block, in the view that its program takes."""

    def make() -> list[Operation]:
        if not block.program.legacy:
            return _pir_operations(block)
        return [operation for node in block.nodes for operation in node_operations(block, node)]

    return list(_cached(block, (block, block.program.legacy), make))


def defining_op(value: Value | Variable) -> Operation | None:
    """The operator that computes a value. The legacy view has none for feeds and state."""
    variable = value if isinstance(value, Variable) else value.variable
    if isinstance(variable, Implied):
        return variable.operation
    value = value.value if isinstance(value, Variable) else value
    if value.node is None:
        return None if value.block.program.legacy or value.block.parent else _source(value)
    is_part = ends_shadow(value.node) and not value.block.program.legacy
    found = _shown(value.block, value.node["x"].node if is_part else value.node)
    return next((op for op in found if value in op._computed), found[-1])


def result_index(variable: Variable) -> int:
    """The position of a variable among the results of the operator that computes it."""
    operation = variable.op
    if isinstance(variable, Implied):
        return [result is variable for result in operation.results()].index(True)
    computed = operation._computed
    return computed.index(variable.value) if variable.value in computed else 0


def uses(variable: Variable) -> list[OpOperand]:
    """Each operand that a variable is, as it is bound now."""
    return [
        OpOperand(operation, index)
        for block in variable.block.program.blocks
        for operation in operations(block)
        for index, value in enumerate(operation._operands.values())
        if value is variable.value
    ]
