"""Cutting a program into the stages that `device_guard` names.

A process keeps one stage: its section. That receives what it reads of earlier stages, runs its
part of the forward pass, and sends on what later stages read. Gradients go back the same way.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from paddleshim._core.kernel import KERNELS
from paddleshim._core.tensor import Tensor
from paddleshim._ir.gradient import _add_input, reach
from paddleshim._ir.node import Node, Role, Value
from paddleshim._ir.program import Program
from paddleshim._ir.variable import Variable
from paddleshim._job.group import Group, _own_group, get_world_size, new_group
from paddleshim._runtime.run import Run
from paddleshim.distributed._stages import Stages
from paddleshim.distributed.fleet.base.topology import CommunicateTopology
from paddleshim.distributed.fleet.meta_optimizers.micro_batches import SectionRun
from paddleshim.nn.clip import ClipGradByGlobalNorm


def _named_stage(node: Node) -> int | None:
    index = node.device.partition(":")[2]
    return int(index) if index.isdigit() else None


def _assign(nodes: list[Node], count: int) -> dict[Node | None, set[int]]:
    """The stages that run each node.

    One with no stage of its own follows its latest operand, or else its earliest reader. One for
    "gpu:all" runs wherever it is read.
    """
    earliest: dict[Node | None, int] = {}
    for node in nodes:
        sources = [earliest[value.node] for value in node.operands if value.node in earliest]
        stage = _named_stage(node)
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


class Section:
    """This process's share of a program whose last node is the gradient of its loss.

    In a job of one process it is all of the stages.
    """

    def __init__(
        self,
        whole: Program,
        pairs: list[tuple[Any, Any]],
        configs: Mapping[str, Any],
        checkpoints: Collection[str],
    ) -> None:
        self.program = whole.clone()
        self._block = self.program.global_block()
        *forward, self._gradient = self._block.nodes
        if not pairs or any(node.role is not Role.FORWARD for node in forward):
            raise NotImplementedError("a pipeline trains with one gradient, that of its loss")
        if (batches := configs["accumulate_steps"]) < 1:
            raise ValueError(f"accumulate_steps must be positive, but it is {batches}")
        self._join(1 + max(_named_stage(node) or 0 for node in forward), configs["schedule_mode"])
        #: For each parameter that other stages use too, the group of all that do.
        self.tied: dict[str, Group] = {}
        if self.stages.count > 1:
            self._cut(forward, pairs)
        own = self._block.vars
        self.pairs = [
            (param if isinstance(param, Tensor) else own[param.name], own[grad.name])
            for param, grad in pairs
            if grad.name in own
        ]
        self.batches, self.checkpoints = batches, checkpoints
        self.whole, self.length = whole, len(whole.global_block().nodes)
        whole.runner = self.program.runner = self._run
        whole._pipeline_opt = {  # type: ignore[attr-defined]
            "section_program": self.program,
            "pipeline_stage": self.stages.index,
            "num_pipeline_stages": self.stages.count,
            "num_microbatches": batches,
        }

    def _run(self, program: Program, *args: Any) -> Run:
        """The runner of both programs, which their clones inherit."""
        nodes = program.global_block().nodes
        if program is self.program or (program is self.whole and len(nodes) == self.length):
            return SectionRun(self, *args)
        if all(node.role is Role.FORWARD for node in nodes):
            return Run(program, *args)
        raise NotImplementedError(
            "after minimize() cuts a program into stages, it cannot be added to or cloned for "
            "training; use its _pipeline_opt['section_program']"
        )

    def _join(self, count: int, schedule: str) -> None:
        count = 1 if get_world_size() == 1 else count
        copies, rest = divmod(get_world_size(), count)
        if rest:
            raise ValueError(f"{count} stages cannot be shared by {get_world_size()} processes")
        grid = CommunicateTopology(["data", "pipe"], [copies, count])
        self.stages = Stages(grid.get_comm_list("pipe"), schedule)
        self.replicas = _own_group(grid.get_comm_list("data"))

    def share(self, param: Any) -> float:
        """The part of a gradient's square that this stage adds to the global norm."""
        return 1 / self.tied[param.name].nranks if param.name in self.tied else 1.0

    def _cut(self, forward: list[Node], pairs: list[tuple[Any, Any]]) -> None:
        me, gradient = self.stages.index, self._gradient
        stages = _assign(forward, self.stages.count)
        flowing = reach(gradient["outputs"], gradient.cuts) - gradient.cuts
        #: By value and reading stage, the stage that sends it.
        crossings: dict[tuple[Value, int], int] = {}
        users: dict[Value, set[int]] = defaultdict(set)
        for node in forward:
            for value in node.operands:
                users[value] |= stages[node]
                for stage in sorted(stages[node] - stages[value.node]) if value.node else ():
                    crossings[value, stage] = min(stages[value.node])
        self._tie(users, pairs)

        (loss,), (seed,) = gradient["outputs"], gradient["seeds"]
        has_loss = me == max(stages[loss.node])
        gradient["outputs"], gradient["seeds"] = ([loss], [seed]) if has_loss else ([], [])
        inputs = zip(gradient["inputs"], gradient.returns, strict=True)
        kept = [(versions, result) for versions, result in inputs if me in users[versions[0]]]
        gradient["inputs"], gradient.returns = [x for x, _ in kept], [grad for _, grad in kept]

        start: list[Node] = []
        middle: list[Node] = []
        end: list[Node] = []
        for (value, reader), source in crossings.items():
            if value.spec.array:
                raise NotImplementedError(f"the tensor array {value.name} cannot leave its stage")
            if me == reader:
                start.append(self._receive(value, source, Role.FORWARD))
                if value in flowing:
                    grad = _add_input(gradient, self._block, value.variable, [value]).value
                    end.append(self._send(grad, source, Role.BACKWARD))
            elif me == source:
                middle.append(self._send(value, reader, Role.FORWARD))
                if value in flowing:
                    grad = Value(value.spec.bare(), self._block)
                    Variable(grad, self.program.fresh_name(value.variable.grad_name))
                    middle.append(self._receive(grad, reader, Role.BACKWARD))
                    gradient["outputs"].append(value)
                    gradient["seeds"].append(grad)
        own = [node for node in forward if me in stages[node]]
        middle.sort(key=lambda node: node.role)
        self._block.nodes[:] = [*start, *own, *middle, gradient, *end]
        self._forget_others()

    def _tie(self, users: Mapping[Value, set[int]], pairs: list[tuple[Any, Any]]) -> None:
        trained = set[int]()
        for param, _ in pairs:
            if isinstance(getattr(param, "gradient_clip_attr", None), ClipGradByGlobalNorm):
                raise NotImplementedError("in a pipeline, give the optimizer its grad_clip")
            stages = sorted(users[self.program.resolve(param).versions[0]])
            trained.update(stages)
            for line in self.stages.lines if len(stages) > 1 else ():
                if (group := new_group([line[stage] for stage in stages])).is_member():
                    self.tied[param.name] = group
        if idle := set(range(self.stages.count)) - trained:
            raise ValueError(f"stage {min(idle)} of the pipeline has no parameter to train")

    def _message(self, name: str, arguments: list[Any], role: Role, returns: Any) -> Node:
        arguments.append(self.stages.down if role is Role.FORWARD else self.stages.up)
        like = replace(self._gradient, cuts=frozenset(), written=[], device="")
        return replace(like, kernel=KERNELS[name], arguments=arguments, role=role, returns=returns)

    def _send(self, value: Value, stage: int, role: Role) -> Node:
        node = self._message("send_v2", [value, self.stages.ranks[stage], value.spec], role, ())
        node.arguments.append(False)  # a stage does not wait for the next to be ready
        return node

    def _receive(self, value: Value, stage: int, role: Role) -> Node:
        value.node = self._message("recv_v2", [self.stages.ranks[stage], value.spec], role, value)
        return value.node

    def _forget_others(self) -> None:
        """Drop the variables that no node of the section touches, but for feeds."""
        here = {v for node in self._block.walk() for v in (*node.operands, *node.results)}
        for variable in list(self._block.vars.values()):
            versions = [value for value in variable.versions if value in here]
            if variable.is_data and variable.versions[0] not in here:
                versions.insert(0, variable.versions[0])
            if versions:
                variable.versions, variable.value = versions, versions[-1]
            else:
                self._block.forget(variable)
        self.program.touch()
