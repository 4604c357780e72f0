"""Which nodes some results need. Runs, clones, saved models and passes all ask this."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import compress

from paddleshim._core.arguments import leaves, map_tree
from paddleshim._ir.node import Node, Region, Value
from paddleshim._kernels.programs import GRAD, SWITCH, WHILE_LOOP

Keep = Callable[[Node], bool]


class LivePart(Region):
    """The nodes of a region that `results` need, and those that are to be kept in any case.

    The region itself is not changed. With `narrow`, a gradient, branch or loop is replaced by a
    copy that computes only the results that are needed, and whose blocks are live parts themselves.
    """

    def __init__(
        self,
        source: Region,
        results: Iterable[Value],
        keep: Keep = Node.has_effect,
        narrow: bool = True,
    ) -> None:
        yields = list(results)
        self.source, self._keep = source, keep
        #: The results, and every value that the live nodes read.
        self.needed = set(yields)
        #: For each live node of the source, last first: itself, or its narrowed copy.
        self.live: dict[Node, Node] = {}
        for node in reversed(source.nodes):
            if not self.needed.isdisjoint(node.results) or keep(node):
                self.live[node] = self._narrowed(node) if narrow else node
                self.needed.update(self.live[node].operands)
        super().__init__(reversed(self.live.values()))
        self.arguments, self.captured, self.yields = source.arguments, source.captured, yields

    def substitute(self, copies: Mapping[Node, Node]) -> None:
        """Run these copies in place of their nodes, here and in the narrowed blocks."""
        self._nodes = tuple(copies.get(node, node) for node in self.nodes)
        for node in self.nodes:
            for part in leaves(node.arguments, LivePart):
                part.substitute(copies)

    def _part(self, block: Region, wanted: Iterable[bool] | None = None) -> LivePart:
        yields = block.yields if wanted is None else compress(block.yields, wanted)
        return LivePart(block, yields, self._keep)

    def _narrowed(self, node: Node) -> Node:
        if node.kernel not in (GRAD, SWITCH, WHILE_LOOP):
            if not node.blocks:
                return node
            return replace(node, arguments=map_tree(self._part, node.arguments, Region))
        wanted = [result in self.needed for result in node.returns]
        if node.kernel is GRAD:
            twin = node.with_arguments(inputs=list(compress(node["inputs"], wanted)))
        elif node.kernel is SWITCH:
            parts = [self._part(block, wanted) for block in node.blocks]
            twin = node.with_arguments(branches=parts, captured=_captured(node, parts))
        else:
            body, wanted = self._loop_body(node["body"], wanted)
            carried = list(compress(node["carried"], wanted))
            twin = node.with_arguments(body=body, carried=carried, captured=_captured(node, [body]))
        twin.returns = list(compress(node.returns, wanted))
        return twin

    def _loop_body(self, body: Region, wanted: list[bool]) -> tuple[LivePart, list[bool]]:
        """A loop carries its condition, what is wanted after it, and what an iteration reads."""
        wanted = [True, *wanted[1:]]
        part = self._part(body, wanted)
        more = [was or x in part.needed for was, x in zip(wanted, body.arguments, strict=True)]
        if more != wanted:
            return self._loop_body(body, more)
        part.arguments = list(compress(body.arguments, wanted))
        return part, wanted


def _captured(node: Node, parts: list[LivePart]) -> list[Value]:
    """Have the parts capture only what one of them reads, and return that."""
    captured = [x for x in node["captured"] if any(x in part.needed for part in parts)]
    for part in parts:
        part.captured = captured
    return captured
