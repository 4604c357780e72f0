"""The small tensors that follow from shapes and constants alone.

Paddle computes `reshape(x, [shape(y)[0], -1])` with tensor operators. Knowing which values are such
sizes serves three ends. Recording keeps the elements that are known, so later shapes are known too.
A run computes them on the host, since reading one back would make a GPU wait. And an export turns
them into formulas of symbolic sizes.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from typing import Any

import torch

from paddleshim._core.arguments import READERS, Kind, leaves, map_tree
from paddleshim._core.kernel import Kernel, Parameter
from paddleshim._core.mode import mode
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._ir.node import Node, Value

_MOST_ELEMENTS = 16
_CPU = torch.device("cpu")


def is_small(spec: Spec) -> bool:
    """Whether it is no larger than a shape could be."""
    return not (spec.array or UNKNOWN in spec.shape) and math.prod(spec.shape) <= _MOST_ELEMENTS


def is_size(spec: Spec) -> bool:
    """Whether it could hold a shape."""
    return is_small(spec) and spec.dtype in (torch.int32, torch.int64)


def derivations(
    nodes: Iterable[Node],
    fixed: Set[Value] = frozenset(),
    constants: Callable[[Spec], bool] = is_size,
) -> Iterator[Node]:
    """The nodes that compute such tensors, from shapes and from the `constants` that qualify.

    Those that give a `fixed` value are left out.
    """
    derived: set[Value] = set()
    for node in nodes:
        kernel, results = node.kernel, node.results
        exact = kernel.moves or kernel.elementwise or kernel.name == "share_data"
        if kernel.name in ("full", "assign_value"):
            exact = constants(results[0].spec)
        follows = kernel.measures or (exact and derived.issuperset(node.operands))
        if follows and all(is_small(x.spec) for x in results) and fixed.isdisjoint(results):
            derived.update(results)
            yield node


def with_elements(kernel: Kernel, arguments: list[Any], result: Any) -> Any:
    """The `Spec`s of a kernel that only moves elements, with the `values` that it moves into them.

    The kernel is run on those values. Any that is not an int, such as None for an unknown one, is
    replaced by a marker for the time being.
    """
    # An index that is not known moves elements to places that are not known.
    indices = [spec.values or [None] for spec in leaves(arguments[1:], Spec)]
    if not all(map(is_size, leaves([arguments, result], Spec))) or any(
        type(item) is not int for values in indices for item in values
    ):
        return result
    marked: dict[int, Any] = {}

    def number(item: Any) -> int:
        if type(item) is not int:
            marked[marker := len(marked) - 2**31] = item
            return marker
        return item

    def real(spec: Spec) -> torch.Tensor:
        elements = map(number, spec.values or [None] * math.prod(spec.shape))
        return torch.tensor([*elements], dtype=spec.dtype, device=_CPU).reshape(spec.shape)

    def described(tensor: torch.Tensor) -> Spec:
        values = tuple(marked.get(item, item) for item in tensor.flatten().tolist())
        return Spec(tuple(tensor.shape), tensor.dtype, values)

    tensors = zip(kernel.parameters, map_tree(real, arguments, Spec), strict=True)
    with mode.using(device=_CPU):
        moved = kernel.function(*(parameter.read(argument) for parameter, argument in tensors))
    return map_tree(described, moved, torch.Tensor)


def takes_numbers(parameter: Parameter) -> bool:
    """Whether a kernel wants this argument on the host: an attribute, or a subscript."""
    return parameter.kind in READERS or (parameter.kind, parameter.name) == (Kind.TREE, "index")


def read_as_numbers(node: Node) -> Iterator[Value]:
    """The operands of those arguments."""
    for parameter, argument in zip(node.kernel.parameters, node.arguments, strict=True):
        if takes_numbers(parameter):
            yield from leaves(argument, Value)


def on_host(nodes: Sequence[Node], tracked: Set[Value] = frozenset()) -> set[Value]:
    """The sizes that `nodes` read as numbers, those that they are computed from, and all shapes.

    One that a gradient is taken with respect to must stay where its readers are.
    """
    possible = {value for node in derivations(nodes, tracked, is_small) for value in node.results}
    wanted = {value for node in nodes if node.kernel.measures for value in node.results}
    for node in reversed(nodes if possible else ()):
        wanted.update(possible.intersection(read_as_numbers(node)))
        if not wanted.isdisjoint(node.results):
            wanted.update(node.results, () if node.kernel.measures else node.operands)
    return wanted
