"""What is done to a program that was recorded from eager code, before it is saved."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import compress

import numpy as np

from paddleshim._core import errors
from paddleshim._core.arguments import leaves
from paddleshim._core.spec import UNKNOWN
from paddleshim._core.versions import release
from paddleshim._ir.node import Node, Region, Value
from paddleshim._ir.variable import Variable
from paddleshim.jit.dy2static._values import Dygraph2StaticException

#: The kernels whose results share the memory of their first operand in eager mode.
_VIEWS = {"slice", "reshape", "flatten", "squeeze", "unsqueeze", "transpose", "narrow"}


def _needs(block: Region, results: Iterable[Value], edit: bool) -> set[Value]:
    """The values that computing `results` reads. With `edit`, what else there is goes."""
    needed, kept = set(results), []
    for node in reversed(block.nodes):
        if not needed.isdisjoint(node.results) or node.has_effect():
            narrow = {"switch": _switch, "while_loop": _loop}.get(node.kernel.name)
            needed.update(narrow(node, needed, edit) if narrow else node.operands)
            kept.append(node)
    if edit:
        block.nodes = kept[::-1]
    return needed


def _switch(node: Node, needed: set[Value], edit: bool) -> list[Value]:
    wanted = [result in needed for result in node.returns]
    read = set().union(*(_needs(b, compress(b.yields, wanted), edit) for b in node.blocks))
    captured = [value for value in node["captured"] if value in read]
    if edit:
        node.returns, node["captured"] = list(compress(node.returns, wanted)), captured
        for block in node.blocks:
            block.yields, block.captured = list(compress(block.yields, wanted)), captured
    return [node["index"], *captured]


def _loop(node: Node, needed: set[Value], edit: bool) -> list[Value]:
    body = node["body"]
    wanted: list[bool] = []
    more = [True, *(result in needed for result in node.returns[1:])]
    while more != wanted:  # a variable is wanted if the next iteration reads it
        wanted, read = more, _needs(body, compress(body.yields, more), edit=False)
        more = [keep or value in read for keep, value in zip(wanted, body.arguments, strict=True)]
    carried = list(compress(node["carried"], wanted))
    captured = [value for value in node["captured"] if value in read]
    if edit:
        body.arguments = list(compress(body.arguments, wanted))
        body.yields, body.captured = list(compress(body.yields, wanted)), captured
        node.returns = list(compress(node.returns, wanted))
        node["carried"], node["captured"] = carried, captured
        _needs(body, body.yields, edit=True)
    return [*carried, *captured]


def _apart(view: Node | None, write: Node) -> bool:
    """Whether two subscripts of one tensor are sure to have no element in common."""
    if view is None or (view.kernel.name, write.kernel.name) != ("getitem", "setitem"):
        return False
    indices = view.arguments[1], write.arguments[1]
    if view.operands[0].variable is not write.operands[0].variable or any(leaves(indices, Value)):
        return False
    least = 2 * max(map(abs, leaves(indices, int)), default=0) + 3
    written = np.zeros([least if n == UNKNOWN else n for n in view.operands[0].spec.shape], bool)
    written[indices[1]] = True
    return not written[indices[0]].any()


def _check_writes(nodes: list[Node], kept: set[Node], results: Sequence[Value]) -> None:
    """In a program a write changes one variable, and none that shares its memory in eager mode."""
    groups: dict[Variable, list[Variable]] = {}
    missed: dict[Variable, Node] = {}

    def check(values: Iterable[Value]) -> None:
        for value in values:
            if (write := missed.pop(value.variable, None)) is None:
                continue
            problem = (
                "a tensor is written in place while another that shares its memory is still in "
                "use, and a program does not pass the write on. Index the whole tensor at once, "
                f"or use clone().\n{write.origin}"
            )
            if write.returns.variable is not groups[value.variable][0]:
                raise Dygraph2StaticException(problem)
            errors.warn(problem)  # the view may well be of other elements

    for node in nodes:
        if node.blocks:
            continue
        check(node.operands if node in kept else ())
        if not isinstance(node.returns, Value):
            continue
        variable, name = node.returns.variable, node.kernel.name
        if node.returns is not variable.versions[0]:
            for other in groups.get(variable, ()):
                if other is not variable and not _apart(other.versions[0].node, node):
                    missed[other] = node
        elif name in _VIEWS or (name == "getitem" and release.slices_share):
            base, *indices = node.operands
            if not any(index.spec.ndim for index in indices):
                groups[variable] = groups.setdefault(base.variable, [base.variable])
                groups[variable].append(variable)
    check(results)


def finish(block: Region, results: Sequence[Value]) -> None:
    """Remove what `results` do not need, down to the variables that branches and loops pass on.

    A program that would lose a write to a view is refused.
    """
    recorded = list(block.walk())
    _needs(block, results, edit=True)
    _check_writes(recorded, set(block.walk()), results)
