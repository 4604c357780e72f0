"""Sharing an optimiser's state out among replicas, a whole parameter at a time."""

from __future__ import annotations

from typing import Any

from paddleshim._core.namespace import export
from paddleshim.distributed.collective import broadcast
from paddleshim.distributed.fleet.base.topology import HybridCommunicateGroup
from paddleshim.distributed.group import Group
from paddleshim.distributed.parallel import _average_gradients


class _SharedOutOptimizer:
    """Each process of the group updates its own parameters, from gradients that all have."""

    def __init__(self, optimizer: Any, group: Group) -> None:
        self._inner_opt, self._group = optimizer, group
        self._param2rank: dict[str, int] = {}
        loads = [0] * self._group.nranks
        for param in sorted(optimizer._all_parameters(), key=lambda p: -p.size):
            self._param2rank[param.name] = owner = loads.index(min(loads))
            loads[owner] += param.size
        update = optimizer._create_optimization_pass  # it follows the clip, which needs them all
        optimizer._create_optimization_pass = lambda pairs: update(
            [pair for pair in pairs if self._param2rank[pair[0].name] == self._group.rank]
        )

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_inner_opt"), name)

    def step(self) -> None:
        """Update this process's parameters, and fetch the others."""
        self._inner_opt.step()
        for param in self._all_parameters():
            if not param.stop_gradient:
                broadcast(param, self._group.ranks[self._param2rank[param.name]], self._group)

    def minimize(self, loss: Any) -> tuple[list[Any], list[Any]]:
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


export(globals())
