"""The IR: nodes in SSA form, each one call of a kernel."""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from paddleshim._core.arguments import leaves, map_tree
from paddleshim._core.errors import Origin
from paddleshim._core.kernel import Kernel
from paddleshim._core.spec import Spec

if TYPE_CHECKING:
    from paddleshim._ir.block import Block
    from paddleshim._ir.variable import Variable


class Role(enum.IntEnum):
    """Which part of a training step a node belongs to. The numbers are Paddle's `op_role`."""

    FORWARD = 0
    BACKWARD = 1
    OPTIMIZE = 2


@dataclass(eq=False, slots=True)
class Value:
    """One tensor of a run. It is assigned once: a `Variable` names a succession of values."""

    spec: Spec
    block: Block
    #: What computes it. A feed, state as the run finds it, or a block's argument has no node.
    node: Node | None = None
    variable: Variable = field(init=False)
    #: The flag as the user set it, or None to follow the operands.
    stop_gradient: bool | None = None
    #: Whether any operand wanted a gradient when this was recorded.
    follows_gradient: bool = False
    #: The nodes that read it, as an ordered set. A branch or loop reads what its blocks read.
    users: dict[Node, None] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.variable.name

    @property
    def stopped(self) -> bool:
        return not self.follows_gradient if self.stop_gradient is None else self.stop_gradient

    def __repr__(self) -> str:
        return self.name


@dataclass(eq=False, slots=True)
class Node:
    """One call of a kernel. Once it is in a block, only an `Editor` may change it."""

    kernel: Kernel
    #: In the kernel's order, with a `Value` for each tensor. A `Block` runs as a function.
    arguments: list[Any]
    origin: Origin
    role: Role = Role.FORWARD
    name_scope: str = "/"
    #: What the kernel returns: a `Value`, None, or a tuple or list of these.
    returns: Any = None
    #: For each operand that the kernel overwrites: its value before and after.
    written: list[tuple[Value, Value]] = field(default_factory=list)
    #: For a gradient: the values through which it does not flow.
    cuts: frozenset[Value] = frozenset()
    #: What `device_guard` said, such as "gpu:1". A pipeline reads the stage from it.
    device: str = ""
    #: It shows in `block.ops` under its kernel's name as a primitive operator.
    as_primitive: bool = False

    @property
    def operands(self) -> list[Value]:
        return list(leaves(self.arguments, Value))

    @property
    def results(self) -> list[Value]:
        return [*leaves(self.returns, Value), *(after for _, after in self.written)]

    @property
    def blocks(self) -> list[Block]:
        return list(leaves(self.arguments, Region))

    def __getitem__(self, parameter: str) -> Any:
        return self.arguments[list(self.kernel.signature.parameters).index(parameter)]

    def with_arguments(self, **changes: Any) -> Node:
        """A copy, in no block, with other arguments for the parameters named."""
        named = dict(zip(self.kernel.signature.parameters, self.arguments, strict=True))
        return replace(self, arguments=list((named | changes).values()))

    def compute(self, tensor_of: Callable[[Value], Any]) -> Any:
        """Call the kernel on the torch tensors that `tensor_of` gives for its operands."""
        arguments = map_tree(tensor_of, self.arguments, Value)
        pairs = zip(self.kernel.parameters, arguments, strict=True)
        return self.kernel.function(*(parameter.read(argument) for parameter, argument in pairs))

    def has_effect(self) -> bool:
        """Whether it must run even if no result is needed."""
        return self.kernel.effect or any(n.has_effect() for b in self.blocks for n in b.nodes)


class Region:
    """A sequence of nodes as a function from `arguments` to `yields`. A `Block` is one."""

    def __init__(self, nodes: Iterable[Node] = ()) -> None:
        self._nodes = tuple(nodes)
        self.arguments: list[Value] = []
        #: The outer values that it reads. They are passed after the arguments.
        self.captured: list[Value] = []
        self.yields: list[Value] = []

    @property
    def nodes(self) -> tuple[Node, ...]:
        return self._nodes

    def walk(self) -> Iterator[Node]:
        """Every node, those of nested blocks before the node that owns them."""
        for node in self.nodes:
            for block in node.blocks:
                yield from block.walk()
            yield node
