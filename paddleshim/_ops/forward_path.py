"""The forward operators that a gradient passes through, in the order that Paddle visits them."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterator
from itertools import takewhile

from paddleshim._core.arguments import leaves
from paddleshim._core.dtype import differentiable
from paddleshim._core.errors import Origin
from paddleshim._ir.block import Block
from paddleshim._ir.integer_paths import carriers
from paddleshim._ir.liveness import LivePart
from paddleshim._ir.node import Node, Role, Value
from paddleshim._ops.call import Call
from paddleshim._ops.gradient_forms import RECORDED_OTHERWISE, SHOWN_AS_IN_PADDLE, form_of
from paddleshim._ops.lowering import Lowering


def _differentiable_operands(call: Call) -> Iterator[Value]:
    """The operands that the gradient of a call has results for."""
    return leaves([call.arguments[name] for name in form_of(call).gives], Value)


class ForwardPath:
    """The calls between a gradient node's inputs and its outputs.

    `lowering_of` gives the calls of a forward node.
    """

    def __init__(self, block: Block, node: Node, lowering_of: Callable[[Node], Lowering]) -> None:
        self._block, self._node = block, node
        self._forward = LivePart(block, node["outputs"], keep=lambda _: False, narrow=False)
        self._lowerings = [*map(lowering_of, self._forward.nodes)]
        #: The values that depend on what the gradient is taken with respect to.
        self.active = {value for value in leaves(node["inputs"], Value) if not value.stopped}
        #: The call that computes each value. No gradient passes through a write to state.
        self._makers: dict[Value, Call] = {}
        for lowering in self._lowerings:
            written = [after for _, after in lowering.node.written]
            for call in lowering.calls:
                results = [value for value in leaves(call.results, Value) if value not in written]
                self._makers.update(dict.fromkeys(results, call))
                if not self.active.isdisjoint(leaves([*call.arguments.values()], Value)):
                    floats = {value for value in results if differentiable(value.spec.dtype)}
                    self.active |= floats - node.cuts
        #: The calls, and the values that no call computes, in the order of the backward pass.
        self.backwards = [item for item in self._visit() if isinstance(item, (Call, Value))]

    def differentiated(self, call: Call) -> list[Value]:
        """The operands of a call that it passes gradients to."""
        return [value for value in _differentiable_operands(call) if value in self.active]

    def is_whole(self) -> bool:
        """Whether Paddle's pass ends where this one does.

        Paddle's also goes through integers. Given a list of inputs, it may keep operators for
        other values: a step past an input that was computed, or a copy for another term of a sum.
        """
        steps = (node for node in self._forward.nodes if node.role is Role.FORWARD)
        integers = (x for node in steps for x in node.operands if not differentiable(x.spec.dtype))
        if any(x.stop_gradient is False for x in integers):
            return False
        calls = (item for item in self.backwards if isinstance(item, Call))
        ends = (c for c in calls if form_of(c).is_ordinary or not self.differentiated(c))
        beyond = {x for call in ends for x in _differentiable_operands(call)} - self.active
        return all(x.stopped for x in beyond) and not carriers(self._forward, self._node.cuts)

    def doubtful_node(self) -> Node | None:
        """A node because of which Paddle may have other operators, or these in another order.

        A function that is several operators here need not be the same ones there. And Paddle
        orders the whole pass otherwise if the program has overwritten a variable.
        """
        for node in takewhile(lambda node: node is not self._node, self._block.walk()):
            is_write = node.kernel.name in ("assign", "array_write")
            if is_write and node.returns is not node.returns.variable.versions[0]:
                return node
        counts = Counter[Origin]()  # for each of the user's calls, the operators that it shows as
        for lowering in self._lowerings:
            is_known = lowering.node.kernel.name in SHOWN_AS_IN_PADDLE
            steps = sum(call.schema.name != "full" for call in lowering.calls)
            counts[lowering.node.origin] += 1 if is_known else steps
        on_path = {c for c in self.backwards if isinstance(c, Call) and self.differentiated(c)}
        for lowering in self._lowerings:
            for call in on_path.intersection(lowering.calls):
                is_other = call.schema.improvised or call.schema.name in RECORDED_OTHERWISE
                if is_other or counts[lowering.node.origin] > 1:
                    return lowering.node
        return None

    # PIR passes a list through `builtin.combine` and `builtin.split`, which also take their turns.

    def _vertex(self, value: Value) -> Hashable:
        """What gives a value: a call, the split of one of its outputs, or else the value itself."""
        if (call := self._makers.get(value)) is None:
            return value
        lists = (name for name, item in call.outputs().items() if isinstance(item, list))
        within = next((name for name in lists if value in call.outputs()[name]), None)
        return call if within is None else ("split", call, within)

    def _sources(self, vertex: Hashable) -> list[Hashable]:
        """What gives the active operands of a vertex."""
        match vertex:
            case ("split", Call() as call, _):
                return [call]
            case ("combine", Call() as call, str(name)):
                operands = leaves(call.arguments[name], Value)
                return [self._vertex(value) for value in operands if value in self.active]
            case Call(arguments=arguments) as call:
                return [
                    ("combine", call, slot.name)
                    if slot.many
                    else self._vertex(arguments[slot.name])
                    for slot in call.schema.inputs
                    if not self.active.isdisjoint(leaves(arguments[slot.name], Value))
                ]
        return []

    def _visit(self) -> Iterator[Hashable]:
        """Breadth first from the outputs. A vertex has its turn once all its readers had theirs."""
        place = {value: at for at, value in enumerate(self._makers)}
        outputs = sorted(self._node["outputs"], key=lambda value: place.get(value, -1))
        roots = [self._vertex(value) for value in outputs if value in self.active]
        readers = dict.fromkeys(roots, 0)
        pending = list(readers)
        while pending:
            for source in self._sources(pending.pop()):
                if source not in readers:
                    pending.append(source)
                readers[source] = readers.get(source, 0) + 1
        queue = deque(vertex for vertex, count in readers.items() if not count)
        while queue:
            yield (vertex := queue.popleft())
            for source in self._sources(vertex):
                readers[source] -= 1
                if not readers[source]:
                    queue.append(source)
