"""A process's share of a program that `device_guard` divides into the stages of a pipeline."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from paddleshim._core.tensor import Tensor
from paddleshim._ir.node import Role
from paddleshim._ir.program import Program
from paddleshim._job.group import Group, _own_group, get_world_size, new_group
from paddleshim._job.stages import Stages
from paddleshim._passes.pipeline import keep_stage, named_stage
from paddleshim.distributed.fleet.base.topology import CommunicateTopology
from paddleshim.nn.clip import ClipGradByGlobalNorm


class Section:
    """This process's share of a program whose last node is the gradient of its loss.

    In a job of one process it is all of the stages.
    """

    def __init__(
        self, whole: Program, pairs: list[tuple[Any, Any]], configs: Mapping[str, Any]
    ) -> None:
        self.program = whole.clone()
        self._block = self.program.global_block()
        *forward, _ = self._block.nodes
        if not pairs or any(node.role is not Role.FORWARD for node in forward):
            raise NotImplementedError("a pipeline trains with one gradient, that of its loss")
        if (batches := configs["accumulate_steps"]) < 1:
            raise ValueError(f"accumulate_steps must be positive, but it is {batches}")
        self._join(1 + max(named_stage(node) or 0 for node in forward), configs["schedule_mode"])
        #: For each parameter that other stages use too, the group of all that do.
        self.tied: dict[str, Group] = {}
        if self.stages.count > 1:
            trained = [self.program.resolve(param).versions[0] for param, _ in pairs]
            readers = keep_stage(self.program, self.stages)
            self._tie([param for param, _ in pairs], [readers[value] for value in trained])
        own = self._block.vars
        self.pairs = [
            (param if isinstance(param, Tensor) else own[param.name], own[grad.name])
            for param, grad in pairs
            if grad.name in own
        ]
        self.batches = batches
        self.whole, self.length = whole, len(whole.global_block().nodes)
        whole.strategy = self.program.strategy = whole.strategy._replace(pipeline=self)
        whole._pipeline_opt = {  # type: ignore[attr-defined]
            "section_program": self.program,
            "pipeline_stage": self.stages.index,
            "num_pipeline_stages": self.stages.count,
            "num_microbatches": batches,
        }

    def runs(self, program: Program) -> bool:
        """Whether a run of `program`, which may be a clone, is a run of this section."""
        nodes = program.global_block().nodes
        if program is self.program or (program is self.whole and len(nodes) == self.length):
            return True
        if all(node.role is Role.FORWARD for node in nodes):
            return False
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

    def _tie(self, parameters: list[Any], readers: list[set[int]]) -> None:
        """Make a group for each parameter that several stages read."""
        trained = set[int]()
        for param, stages in zip(parameters, map(sorted, readers), strict=True):
            if isinstance(getattr(param, "gradient_clip_attr", None), ClipGradByGlobalNorm):
                raise NotImplementedError("in a pipeline, give the optimizer its grad_clip")
            trained.update(stages)
            for line in self.stages.lines if len(stages) > 1 else ():
                if (group := new_group([line[stage] for stage in stages])).is_member():
                    self.tied[param.name] = group
        if idle := set(range(self.stages.count)) - trained:
            raise ValueError(f"stage {min(idle)} of the pipeline has no parameter to train")
