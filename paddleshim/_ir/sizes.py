"""The small tensors that follow from shapes and constants alone, and are read as numbers.

Paddle computes `reshape(x, [shape(y)[0], -1])` with tensor operators. A run does that on the host,
since reading the result back would make a GPU wait. The compiled tier takes it from a plain run.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence, Set

from paddleshim._core.arguments import READERS, Kind, leaves
from paddleshim._core.kernel import Parameter
from paddleshim._core.spec import UNKNOWN
from paddleshim._ir.node import Node, Value

_MOST_ELEMENTS = 16


def is_small(value: Value) -> bool:
    """Whether it is no larger than a shape could be."""
    spec = value.spec
    return not (spec.array or UNKNOWN in spec.shape) and math.prod(spec.shape) <= _MOST_ELEMENTS


def measures(node: Node) -> bool:
    """Whether it reads only the shape of its operand."""
    return node.kernel.name in ("shape", "numel")


def takes_numbers(parameter: Parameter) -> bool:
    """Whether a kernel wants this argument on the host: an attribute, or a subscript."""
    return parameter.kind in READERS or (parameter.kind, parameter.name) == (Kind.TREE, "index")


def read_as_numbers(node: Node) -> Iterator[Value]:
    """The operands of those arguments."""
    for parameter, argument in zip(node.kernel.parameters, node.arguments, strict=True):
        if takes_numbers(parameter):
            yield from leaves(argument, Value)


def on_host(nodes: Sequence[Node], tracked: Set[Value] = frozenset()) -> set[Value]:
    """Such values among the results of `nodes`, those that they are computed from, and all shapes.

    One that a gradient is taken with respect to must stay where its readers are.
    """
    possible: set[Value] = set()
    for node in nodes:
        exact = node.kernel.moves or node.kernel.elementwise
        derived = measures(node) or (exact and possible.issuperset(node.operands))
        if derived and all(map(is_small, results := node.results)) and tracked.isdisjoint(results):
            possible.update(results)
    wanted = {value for node in nodes if measures(node) for value in node.results}
    for node in reversed(nodes if possible else ()):
        wanted.update(possible.intersection(read_as_numbers(node)))
        if not wanted.isdisjoint(node.results):
            wanted.update(node.results, () if measures(node) else node.operands)
    return wanted
