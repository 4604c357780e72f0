"""Finding the writes that a program recorded from eager code would lose.

In eager mode a write reaches every tensor that shares the memory. In a program it rebinds one
variable.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from paddleshim._core import errors
from paddleshim._core.arguments import leaves
from paddleshim._core.spec import UNKNOWN
from paddleshim._core.versions import release
from paddleshim._ir.liveness import LivePart
from paddleshim._ir.node import Node, Region, Value
from paddleshim._ir.variable import Variable
from paddleshim.jit.dy2static._values import Dygraph2StaticException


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


def check_writes(block: Region, results: Sequence[Value]) -> None:
    """Refuse a block whose `results` depend on a write that reaches them through a view."""
    kept = set(LivePart(block, results).walk())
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

    for node in block.walk():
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
        elif node.kernel.view or (name == "getitem" and release.slices_share):
            base, *indices = node.operands
            if not any(index.spec.ndim for index in indices):
                groups[variable] = groups.setdefault(base.variable, [base.variable])
                groups[variable].append(variable)
    check(results)
