"""The IR: nodes in SSA form, each one call of a kernel."""

from __future__ import annotations

import enum
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from paddleshim._core.arguments import leaves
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
    """One call of a kernel."""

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
        return self.arguments[self._position(parameter)]

    def __setitem__(self, parameter: str, argument: Any) -> None:
        self.arguments[self._position(parameter)] = argument

    def _position(self, parameter: str) -> int:
        return list(self.kernel.signature.parameters).index(parameter)

    def has_effect(self) -> bool:
        """Whether it must run even if no result is needed."""
        return self.kernel.effect or any(n.has_effect() for b in self.blocks for n in b.nodes)


class Region:
    """The part of a `Block` that runs: a function from `arguments` to `yields`."""

    def __init__(self, nodes: Iterable[Node] = ()) -> None:
        self.nodes = list(nodes)
        self.arguments: list[Value] = []
        #: The outer values that it reads. They are passed after the arguments.
        self.captured: list[Value] = []
        self.yields: list[Value] = []

    def walk(self) -> Iterator[Node]:
        """Every node, those of nested blocks before the node that owns them."""
        for node in self.nodes:
            for block in node.blocks:
                yield from block.walk()
            yield node
