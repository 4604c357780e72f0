"""Moving the state of programs between a scope and files."""

from __future__ import annotations

from collections.abc import Sequence

import torch

from paddleshim._core.tensor import describe
from paddleshim._graph.scope import global_scope
from paddleshim._graph.variable import Variable


def read_state(variable: Variable) -> torch.Tensor:
    """The tensor that a piece of state holds now."""
    if variable.captured is not None:
        return variable.captured._t.detach()
    slot = global_scope().find_var(variable.name)
    if slot is None or not slot.get_tensor()._is_initialized():
        raise RuntimeError(
            f"(PreconditionNotMet) {variable.name} has no value in this scope; "
            "run the startup program first"
        )
    return slot.get_tensor()._t


def write_state(
    variables: Sequence[Variable], tensors: Sequence[torch.Tensor], device: torch.device
) -> None:
    """Give each variable a copy of its tensor. If one does not fit, none changes."""
    if len(variables) != len(tensors):
        raise ValueError(f"{len(variables)} variables cannot be loaded from {len(tensors)} tensors")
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
            slot = scope.find_var(variable.name) or scope.var(variable.name)
            slot.get_tensor()._held = tensor.to(device, copy=True).contiguous()


class StateMismatchError(RuntimeError, AssertionError):
    """A saved tensor does not fit its variable. Paddle raises either, depending on the loader."""
