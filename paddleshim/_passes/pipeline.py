"""Cutting a program into the stages that `device_guard` names.

A process keeps one stage. That receives what it reads of earlier stages, runs its part of the
forward pass, and sends on what later stages read. Gradients go back the same way.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from paddleshim._ir.editor import Editor, editing
from paddleshim._ir.gradient import add_inputs, reach
from paddleshim._ir.node import Node, Role, Value
from paddleshim._ir.program import Program
from paddleshim._job.stages import Stages
from paddleshim._kernels.collective import recv, send


def named_stage(node: Node) -> int | None:
    """The stage that `device_guard` gave a node, if any."""
    index = node.device.partition(":")[2]
    return int(index) if index.isdigit() else None


def _assign(nodes: Sequence[Node], count: int) -> dict[Node | None, set[int]]:
    """The stages that run each node.

    One with no stage of its own follows its latest operand, or else its earliest reader. One for
    "gpu:all" runs wherever it is read.
    """
    earliest: dict[Node | None, int] = {}
    for node in nodes:
        sources = [earliest[value.node] for value in node.operands if value.node in earliest]
        stage = named_stage(node)
        if stage is not None and stage < max(sources, default=0):
            raise ValueError(
                f"{node.kernel.name} on {node.device} reads a result of stage {max(sources)}, "
                f"but a pipeline only goes forward. It was recorded at\n{node.origin}"
            )
        if stage is not None or sources:
            earliest[node] = max(sources) if stage is None else stage
    stages: dict[Node | None, set[int]] = {}
    readers: dict[Node | None, set[int]] = defaultdict(set)
    for node in reversed(nodes):
        if node.device.endswith(":all"):
            stages[node] = readers[node] or set(range(earliest.get(node, 0), count))
        else:
            stages[node] = {earliest.get(node, min(readers[node], default=0))}
        for value in node.operands:
            readers[value.node] |= stages[node]
    return stages


class _Messages:
    """Inserts the nodes that pass a value to or from another stage."""

    def __init__(self, edit: Editor, stages: Stages, like: Node) -> None:
        self._edit, self._stages, self._like = edit, stages, like

    def _insert(self, function: Any, role: Role, before: Node | None, **arguments: Any) -> Node:
        arguments["group"] = self._stages.down if role is Role.FORWARD else self._stages.up
        ordered = list(function.kernel.signature.bind(**arguments).args)
        node = Node(function.kernel, ordered, self._like.origin, role, returns=())
        return self._edit.insert(node, before)

    def send(self, value: Value, stage: int, role: Role, before: Node | None) -> None:
        peer = self._stages.ranks[stage]  # a stage does not wait for the next to be ready
        self._insert(send, role, before, x=value, peer=peer, spec=value.spec, wait=False)

    def receive(self, value: Value, stage: int, role: Role, before: Node | None) -> None:
        node = self._insert(recv, role, before, peer=self._stages.ranks[stage], spec=value.spec)
        self._edit.update(node, returns=value)


def keep_stage(program: Program, stages: Stages) -> dict[Value, set[int]]:
    """Leave only this process's stage of a program whose last node is the gradient of its loss.

    Returns the stages that read each value.
    """
    *forward, gradient = program.global_block().nodes
    me, placed = stages.index, _assign(forward, stages.count)
    flowing = reach(gradient["outputs"], gradient.cuts) - gradient.cuts
    readers: dict[Value, set[int]] = defaultdict(set)
    senders: dict[tuple[Value, int], int] = {}  # by value and receiving stage
    for node in forward:
        for value in node.operands:
            readers[value] |= placed[node]
            for stage in sorted(placed[node] - placed[value.node]) if value.node else ():
                if value.spec.array:
                    raise NotImplementedError(f"the tensor array {value} cannot leave its stage")
                senders[value, stage] = min(placed[value.node])
    received = [(value, sender) for (value, stage), sender in senders.items() if stage == me]
    sent = [(value, stage) for (value, stage), sender in senders.items() if sender == me]
    has_loss = me == max(placed[gradient["outputs"][0].node])
    outputs, seeds = (list(gradient[name]) if has_loss else [] for name in ("outputs", "seeds"))
    inputs = zip(gradient["inputs"], gradient.returns, strict=True)
    own = {result: versions for versions, result in inputs if me in readers[versions[0]]}

    with editing(program.global_block()) as edit:
        messages = _Messages(edit, stages, gradient)
        edit.set(gradient, inputs=list(own.values()))
        edit.update(gradient, returns=list(own))
        for value, stage in received:
            messages.receive(value, stage, Role.FORWARD, before=forward[0])
            if value in flowing:
                (grad,) = add_inputs(gradient, edit.block, {value.variable: [value]}).values()
                messages.send(grad.value, stage, Role.BACKWARD, before=None)
        for value, stage in sent:
            messages.send(value, stage, Role.FORWARD, before=gradient)
        for value, stage in sent:
            if value in flowing:
                seed = edit.new_value(value.spec.bare(), program.fresh_name(f"{value}@GRAD"))
                messages.receive(seed, stage, Role.BACKWARD, before=gradient)
                outputs.append(value)
                seeds.append(seed)
        edit.set(gradient, outputs=outputs, seeds=seeds)
        for node in reversed(forward):
            if me not in placed[node]:
                edit.erase(node)
        edit.forget_unused_inputs(but={v for v in edit.block.vars.values() if v.is_data})
    return readers
