"""Moving the state of programs between a scope and files."""

from __future__ import annotations

from collections.abc import Sequence

import torch

from paddleshim._core.lod import lod_of
from paddleshim._core.tensor import describe
from paddleshim._ir.scope import global_scope
from paddleshim._ir.variable import Variable


def read_state(variable: Variable) -> torch.Tensor:
    """The tensor that a piece of state holds now."""
    if variable.captured is not None:
        return variable.captured._t.detach()
    if variable.rate is not None:
        variable.rate.refresh(global_scope(), variable.name)
    slot = global_scope().find_var(variable.name)
    if slot is None or not slot.get_tensor()._is_initialized():
        raise RuntimeError(
            f"(PreconditionNotMet) {variable.name} has no value in this scope; "
            "run the startup program first"
        )
    return slot.get_tensor().grouping(slot.get_tensor()._t, variable.name)


def write_state(
    variables: Sequence[Variable],
    tensors: Sequence[torch.Tensor],
    device: torch.device,
    owned: bool = False,
) -> None:
    """Give each variable its tensor, copied unless `owned`. If one does not fit, none changes."""
    if len(variables) != len(tensors):
        raise StateMismatchError(f"{len(variables)} tensors are needed, not {len(tensors)}")
    fitted = []
    for variable, tensor in zip(variables, tensors, strict=True):
        spec = variable.versions[0].spec
        if {spec.shape, tuple(tensor.shape)} == {(), (1,)}:  # releases differ on scalars
            tensor = tensor.reshape(spec.shape)
        if tensor.dtype is not spec.dtype or not spec.admits(tensor.shape):
            raise StateMismatchError(
                f"{variable.name} is {describe(spec)}, and cannot be loaded from {describe(tensor)}"
            )
        fitted.append(tensor)
    scope = global_scope()
    for variable, tensor in zip(variables, fitted, strict=True):
        if variable.captured is not None:
            variable.captured._t.data.copy_(tensor)
        else:
            if variable.rate is not None:  # an earlier `set_lr` must not outlast this
                variable.rate.refresh(scope, variable.name)
            slot = scope.find_var(variable.name) or scope.var(variable.name)
            slot.get_tensor()._held = tensor.to(device, copy=not owned).contiguous()
            slot.get_tensor()._lod = lod_of(tensor)


class StateMismatchError(RuntimeError, AssertionError, ValueError):
    """A saved tensor does not fit its variable. Paddle's loaders raise one each of these."""
