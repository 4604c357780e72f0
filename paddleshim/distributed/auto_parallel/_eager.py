"""Eager mode in a process that has DTensors. Nothing here costs other processes any time."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.distributed as dist
from torch.distributed.tensor import DTensor, Partial

from paddleshim._core.arguments import Kind, leaves, map_tree
from paddleshim._core.kernel import Kernel
from paddleshim._core.mode import mode
from paddleshim._core.parameter import EagerParamBase
from paddleshim._core.tensor import Tensor, wrap
from paddleshim._job.group import _or_world
from paddleshim.distributed.auto_parallel import _dispatch, _dtensor

#: By the id of each parameter that FSDP keeps sharded: what gives the form that it has now.
FULLY_SHARDED: dict[int, Callable[[], torch.Tensor]] = {}
#: The plain parameters that every process is known to hold the same values of.
_agreed = weakref.WeakValueDictionary[int, Tensor]()


def agree_on(tensor: torch.Tensor) -> None:
    """Overwrite a plain tensor with the first process's."""
    shared = tensor.detach().contiguous()
    _or_world(None)._call(dist.broadcast, shared, 0)
    tensor.data.copy_(shared)


def _unsharded(x: DTensor) -> torch.Tensor:
    """Under FSDP each process has data of its own, so kernels work on plain, whole parameters."""
    mesh = x.device_mesh
    if mesh in _dtensor.MESHES:
        return x
    x = FULLY_SHARDED[id(x)]() if id(x) in FULLY_SHARDED else x  # type: ignore[assignment]
    if not isinstance(x, DTensor):
        return x
    whole = _dtensor.part(x, mesh, _dtensor.replicated(mesh), [Partial()] * mesh.ndim)
    if whole.requires_grad:  # it is read outside the layer that owns it
        whole.register_hook(lambda grad: grad / mesh.size())
    return whole


def _function(kernel: Kernel, values: Sequence[Any]) -> Callable[..., Any]:
    if _dtensor.MESHES and _dtensor.share_random_state():  # they were initialised differently
        for param in leaves(values, EagerParamBase):
            if not (isinstance(param._t, DTensor) or param.is_distributed or id(param) in _agreed):
                agree_on(param._t)
                _agreed[id(param)] = param
    meshes = {x._t.device_mesh for x in leaves(values, Tensor) if isinstance(x._t, DTensor)}
    if not meshes:
        return kernel.function
    if meshes.isdisjoint(_dtensor.MESHES) and not _updates(kernel):
        return lambda *arguments: kernel.function(*map_tree(_unsharded, arguments, DTensor))
    return functools.partial(_dispatch.run, kernel)


def _updates(kernel: Kernel) -> bool:
    """Whether it is part of an optimiser's step, which works on FSDP's shards."""
    on_lists = kernel.parameters[0].kind is Kind.TENSORS
    return on_lists and (bool(kernel.writes) or kernel.shards == "items")


def _reading(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def read(self: Tensor, *args: Any, **kwargs: Any) -> Any:
        if isinstance(self._t, DTensor):
            self = wrap(_dtensor.whole(self._t))
        return method(self, *args, **kwargs)

    return read


def _fitted(result: Any, target: Tensor) -> Any:
    if not isinstance(result, Tensor) or result._t.shape != target._t.shape:
        return result
    either = isinstance(result._t, DTensor) or isinstance(target._t, DTensor)
    return wrap(_dtensor.conform(result._t, target._t)) if either else result


_PLAIN = {
    name: getattr(Tensor, name) for name in ("_update", "_receive", "_overwrite", "_swap_memory")
}


class _Writers:
    """Tensor's methods that write, for a source and a target that may be laid out differently."""

    def _update(self: Any, compute: Callable[[Any], Any], rebind: bool = False) -> None:
        _PLAIN["_update"](self, lambda current: _fitted(compute(current), self), rebind)

    def _receive(self: Any, result: Any) -> None:
        _PLAIN["_receive"](self, _fitted(result, self))

    def _overwrite(self: Any, result: Any) -> None:
        _PLAIN["_overwrite"](self, _fitted(result, self))

    def _swap_memory(self: Any, tensor: torch.Tensor) -> None:
        tensor = _fitted(wrap(tensor), self)._t
        if isinstance(tensor, DTensor) or isinstance(self._t, DTensor):
            # Setting `data` would leave a DTensor's own shard as it is.
            self._rebind(tensor.detach().requires_grad_(self._t.requires_grad))
        else:
            _PLAIN["_swap_memory"](self, tensor)


@functools.cache
def activate() -> None:
    """Send every kernel call through here, and have Tensor's own methods cope with shards."""
    mode.sharded = staticmethod(_function)
    for name in ("tolist", "item", "_scalar", "__index__", "__format__", "__repr__"):
        setattr(Tensor, name, _reading(getattr(Tensor, name)))
    for name in _PLAIN:
        setattr(Tensor, name, getattr(_Writers, name))
