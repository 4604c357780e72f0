"""Torch's FSDP around a Layer.

FSDP manages torch modules, so each block of the model gets one to hold its parameters. Our
parameters keep the shards. While FSDP has gathered a block, kernels are given that instead.
"""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.fsdp import fully_shard

from paddleshim._core.arguments import leaves, map_tree
from paddleshim._core.place import current_device
from paddleshim._core.tensor import Tensor, wrap
from paddleshim._job.group import Group
from paddleshim.distributed.auto_parallel import _dtensor, _eager
from paddleshim.distributed.fleet.meta_parallel.tensor_parallel import _tensors_in
from paddleshim.distributed.objects import all_gather_object
from paddleshim.distributed.parallel import DataParallel
from paddleshim.nn.layer import Layer, LayerList, Sequential


class _Holder(torch.nn.Module):
    """FSDP watches its inputs and outputs for the start and the end of the backward pass."""

    def __init__(self, params: Sequence[Any], inner: Sequence[_Holder], mesh: DeviceMesh) -> None:
        super().__init__()
        self.inner = torch.nn.ModuleList(inner)
        for at, param in enumerate(params):
            self.register_parameter(f"p{at}", torch.nn.Parameter(param._t.detach()))
        fully_shard(self, mesh=mesh)
        for at, param in enumerate(params):
            param._rebind(getattr(self, f"p{at}"))
            _eager.FULLY_SHARDED[id(param._t)] = functools.partial(getattr, self, f"p{at}")

    def forward(self, run: Callable[..., Any], *inputs: torch.Tensor) -> list[torch.Tensor]:
        return [output._t for output in _tensors_in(run(iter(inputs)))]

    def call(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        given, results = (args, list(kwargs.values())), []

        def run(inputs: Iterator[torch.Tensor]) -> Any:
            def watched(x: Tensor) -> Tensor:
                return wrap(next(inputs)) if x._t.requires_grad else x

            positional, named = map_tree(watched, given, Tensor)
            results.append(function(*positional, **dict(zip(kwargs, named, strict=True))))
            return results[0]

        self(run, *(x._t for x in leaves(given, Tensor) if x._t.requires_grad))
        return results[0]


def _blocks(layer: Layer) -> Iterator[Layer]:
    """The items of the outermost lists of layers."""
    for child in layer.children():
        is_item = isinstance(layer, (LayerList, Sequential)) and not isinstance(child, LayerList)
        yield from [child] if is_item else _blocks(child)


def _mesh(group: Group, copies: Group | None) -> DeviceMesh:
    def torch_group(each: Group) -> Any:
        return each._connected() or torch.distributed.group.WORLD

    if copies is None:
        return DeviceMesh.from_group(torch_group(group), current_device().type)
    all_gather_object(grid := list[Any](), group.ranks, copies)
    groups, names = [torch_group(copies), torch_group(group)], ("copies", "shards")
    return DeviceMesh.from_group(groups, current_device().type, grid, mesh_dim_names=names)


def _like_parameter(key: str, param: Any, state: Any) -> None:
    if param.is_dist() and state.shape == param.shape and not key.endswith("pow_acc"):
        state._rebind(_dtensor.place(state._t, param._t.device_mesh, param._t.placements, True))


class FullySharded(DataParallel):
    """What FSDP cannot or should not hold stays whole, and `DataParallel` averages it."""

    def __init__(self, layers: Layer, group: Group, copies: Group | None, whole: set[int]) -> None:
        super().__init__(DataParallel(layers, group=copies) if copies else layers, group=group)
        trained = [p for p in layers.parameters() if p.ndim and not p.stop_gradient]
        plain = [p for p in trained if not p.is_dist() and id(p) not in whole]
        largest: Any = max(plain, key=lambda param: param.size, default=None)
        free = {id(p): p for p in plain if p.dtype == largest.dtype}  # FSDP takes one dtype
        for param in free.values():
            param.no_sync, param._lay_out_state = True, _like_parameter
        _eager.activate()
        mesh, blocks, holders = _mesh(group, copies), list(dict.fromkeys(_blocks(layers))), []
        owners = Counter(
            id(p)
            for layer in layers.sublayers(include_self=True)
            for p in layer._parameters.values()
        )
        for block in blocks:
            own = [
                free.pop(id(p)) for p in block.parameters() if id(p) in free and owners[id(p)] == 1
            ]
            if own:
                holders.append(_Holder(own, (), mesh))
                block.forward = functools.partial(holders[-1].call, block.forward)  # type: ignore[method-assign]
        self._root: Any = _Holder(list(free.values()), holders, mesh)

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        self._root.reshard()  # a forward pass with no backward pass leaves it gathered
        outputs = self._root.call(super().forward, *inputs, **kwargs)
        if not torch.is_grad_enabled():
            self._root.reshard()
        return outputs

    def get_all_parameters(self, convert2cpu: bool = False) -> None:
        """Nothing needs doing: reading a parameter gathers it, if every process reads."""
