"""Optimisers for a job in eager mode."""

from __future__ import annotations

import sys
from typing import Any

from paddleshim._core.aliases import TensorLike
from paddleshim._core.namespace import alias_module, export
from paddleshim._job.group import Group
from paddleshim.distributed._clipping import clip_across
from paddleshim.distributed.collective import broadcast
from paddleshim.distributed.fleet.base.distributed_strategy import SWITCHES, DistributedStrategy
from paddleshim.distributed.fleet.base.topology import HybridCommunicateGroup
from paddleshim.distributed.parallel import _average_gradients


class _SharedOutOptimizer:
    """Each process of the group updates its own parameters, and sends them to the others."""

    def __init__(self, optimizer: Any, group: Group) -> None:
        self._inner_opt, self._group = optimizer, group
        self._param2rank: dict[str, int] = {}
        loads = [0] * self._group.nranks
        for param in sorted(optimizer._all_parameters(), key=lambda p: -p.size):
            self._param2rank[param.name] = owner = loads.index(min(loads))
            loads[owner] += param.size
        update = optimizer._create_optimization_pass  # it follows the clip, which needs them all
        optimizer._create_optimization_pass = lambda pairs: update(
            [pair for pair in pairs if self._owns(pair[0])]
        )

    def _owns(self, param: Any) -> bool:
        return self._param2rank[param.name] == self._group.rank

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_inner_opt"), name)

    def step(self) -> None:
        """Update this process's parameters, and fetch the others."""
        self._inner_opt.step()
        for param in self._all_parameters():
            if not param.stop_gradient:
                broadcast(param, self._group.ranks[self._param2rank[param.name]], self._group)

    def minimize(self, loss: TensorLike) -> tuple[list[Any], list[Any]]:
        """`step`, after `loss.backward()`."""
        self.step()
        return [], self._inner_opt.backward(loss)


class DygraphShardingOptimizer(_SharedOutOptimizer):
    """It first averages the gradients over the sharding group."""

    def __init__(self, optimizer: Any, hcg: HybridCommunicateGroup) -> None:
        super().__init__(optimizer, hcg.get_sharding_parallel_group())

    def step(self) -> None:
        _average_gradients(self._all_parameters(), self._group)
        super().step()


class HybridParallelOptimizer:
    """Adapts an optimiser to a job's groups. Making one gives that optimiser, or its wrapper."""

    def __new__(
        cls, optimizer: Any, hcg: HybridCommunicateGroup, strategy: DistributedStrategy
    ) -> Any:
        for name in SWITCHES:
            if getattr(strategy, name) and name != "pipeline":  # here pp_degree makes the pipeline
                raise NotImplementedError(
                    f"strategy.{name} rewrites a program, so it needs static mode"
                )

        def share(param: Any) -> float:
            copies = 1 if param.is_distributed else hcg.get_model_parallel_world_size()
            return getattr(param, "is_firstly_shared", True) / copies

        if hcg._parts.nranks > 1:
            clip_across(optimizer, hcg._parts, share)
        sharded = hcg.get_sharding_parallel_world_size() > 1
        return DygraphShardingOptimizer(optimizer, hcg) if sharded else optimizer


export(globals())

for _name in ("dygraph_sharding_optimizer", "hybrid_parallel_optimizer"):
    alias_module(f"{__name__}.{_name}", sys.modules[__name__])
