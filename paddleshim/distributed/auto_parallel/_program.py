"""Programs with sharded variables. A run shards the state as it finds it in the scope."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Iterable
from typing import Any

import torch

from paddleshim._core.kernel import Kernel
from paddleshim._ir.scope import DenseTensor, Scope
from paddleshim._ir.variable import Parameter, Variable
from paddleshim._runtime.binding import loaded
from paddleshim.distributed.auto_parallel import _dispatch, _dtensor, _eager

#: The parameters that every process is known to hold the same values of.
_agreed = weakref.WeakSet[DenseTensor]()


class Layouts:
    """How a program's tensors are sharded. A run consults it as the program's `Strategy` says."""

    def __init__(self, own_shard: Callable[..., torch.Tensor]) -> None:
        #: The mesh and the placements of each piece of state that has any, by its name.
        self.state: dict[str, Any] = {}
        self._own_shard = own_shard

    def on_shards(self, kernel: Kernel, function: Callable[..., Any]) -> Callable[..., Any]:
        """What a run calls in place of a kernel's `function`."""
        return function if kernel.shards == "itself" else functools.partial(_dispatch.run, kernel)

    def shard(self, state: Iterable[Variable], scope: Scope, device: torch.device) -> None:
        """Replace the whole tensors in `scope` by this process's shards."""
        for variable in sorted(state, key=lambda variable: variable.name):
            layout = self.state.get(variable.name)
            if not (layout or isinstance(variable, Parameter)):
                continue
            tensor, slot = loaded(variable, scope, device), variable.get_value(scope)
            if isinstance(tensor, _dtensor.DTensor):
                continue
            if isinstance(variable, Parameter) and slot not in _agreed:
                _eager.agree_on(tensor)
                _agreed.add(slot)
            slot._held = tensor if layout is None else self._own_shard(tensor, *layout)
