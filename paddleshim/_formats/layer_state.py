"""Moving values into and between a layer's tensors."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from paddleshim._core import convert, errors
from paddleshim._core.dtype import differentiable
from paddleshim._core.tensor import Tensor, describe, wrap
from paddleshim._ir.scope import DenseTensor, global_scope

#: Checkpoints keep a table of parameter names under this key.
NAME_TABLE = "StructuredToParameterName@@"


def _elements(value: Any) -> torch.Tensor:
    if isinstance(value, (Tensor, DenseTensor)):
        return value._t.detach()
    return convert.view_numpy(np.asarray(value))


def load(
    own: Mapping[str, Any], given: Mapping[str, Any], by_path: bool
) -> tuple[list[str], list[str]]:
    """Copy `given` into `own`, and return the missing and the unexpected keys.

    A missing or misshapen entry is skipped with a warning, as in Paddle. A wrong dtype raises
    before anything is changed.
    """
    missing, matched = [], {}
    for path, tensor in own.items():
        key = path if by_path else tensor.name
        value = _elements(given[key]) if key in given else None
        if value is not None and value.numel() == 1 and {value.ndim, tensor.ndim} == {0, 1}:
            value = value.reshape([1] * tensor.ndim)  # scalars had the shape [1] before 2.5
        if value is None or tuple(value.shape) != tensor._spec.shape:
            problem = (
                "is not found in the provided dict"
                if value is None
                else f"receives a shape {list(value.shape)}, but expects {list(tensor.shape)}"
            )
            errors.warn(f"Skip loading for {path}. {key} {problem}.")
            missing.append(path)
        elif value.dtype is not tensor._spec.dtype:
            raise AssertionError(f"{path} is {describe(tensor)}; cannot load {describe(value)}")
        else:
            matched[key] = tensor, value
    for tensor, value in matched.values():
        if isinstance(tensor, Tensor):
            tensor._overwrite(wrap(value))
        else:
            global_scope().var(tensor.name).get_tensor().set(wrap(value))
    return missing, [key for key in given if key not in matched and key != NAME_TABLE]


def move(tensor: Any, device: torch.device | None, dtype: torch.dtype | None) -> None:
    """Change a tensor's device or dtype, and its gradient's, keeping the wrapper."""
    if not isinstance(tensor, Tensor):
        raise NotImplementedError("a layer cannot change device or dtype in static mode")
    old = tensor._t
    new = old.detach().to(device, dtype)
    if (new.device, new.dtype) != (old.device, old.dtype):
        if tensor._in_graph.is_leaf and differentiable(
            new.dtype
        ):  # the same leaf, so its hooks stay
            leaf = tensor._in_graph
            grad, leaf.grad = leaf.grad, None
            tensor._swap_memory(new)
            leaf.grad = None if grad is None else grad.to(device, dtype)
        else:
            tensor._rebind(old.to(device, dtype))
