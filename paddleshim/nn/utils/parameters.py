"""Clipping the gradients of many parameters, and moving their values to and from one vector."""

from __future__ import annotations

import math
from typing import Any

import torch

from paddleshim._core.aliases import TensorLike
from paddleshim._core.errors import check_choice
from paddleshim._core.namespace import export
from paddleshim._core.tensor import Tensor, TensorBase, wrap
from paddleshim._ir.recorder import in_dynamic_mode
from paddleshim._kernels import torch_private


def _tensors(parameters: Any) -> list[Any]:
    if not in_dynamic_mode():
        raise RuntimeError("the parameters have values and gradients only in eager mode")
    return [parameters] if isinstance(parameters, TensorBase) else list(parameters)


def _unwrapped(parameters: Any) -> list[torch.Tensor]:
    return [x._t for x in _tensors(parameters)]


def _gradients(parameters: Any) -> list[torch.Tensor]:
    return [grad._t.detach() for x in _tensors(parameters) if (grad := x.grad) is not None]


def clip_grad_norm_(
    parameters: Any, max_norm: float, norm_type: float = 2.0, error_if_nonfinite: bool = False
) -> TensorLike:
    """Scale the gradients so that their joint norm is at most `max_norm`. Returns what it was."""
    grads = _gradients(parameters)
    check_choice("norm_type", norm_type, (0, 1, 2, math.inf))
    total = torch.nn.utils.get_total_norm(grads, norm_type, error_if_nonfinite)
    factor = (float(max_norm) / (total + 1e-6)).clamp(max=1.0)
    if grads:
        torch_private.foreach_mul_(grads, factor)
    return wrap(total)


def clip_grad_value_(parameters: Any, clip_value: float) -> None:
    """Clip each element of the gradients to within `clip_value` of zero."""
    if clip_value < 0:
        raise ValueError(f"clip_value cannot be negative, but is {clip_value}")
    for grad in _gradients(parameters):
        grad.clamp_(-float(clip_value), float(clip_value))


def parameters_to_vector(parameters: Any, name: str | None = None) -> TensorLike:
    """A new leaf with every parameter's elements, in order."""
    vector = wrap(torch.cat([x.detach().flatten() for x in _unwrapped(parameters)]))
    vector.stop_gradient = False
    return vector


def vector_to_parameters(vec: Tensor, parameters: Any, name: str | None = None) -> None:
    """Fill the parameters, in order, from the start of a vector."""
    targets = _unwrapped(parameters)
    counts = [x.numel() for x in targets]
    if vec.ndim != 1 or len(vec) < sum(counts):
        raise ValueError(f"vec must be a vector of {sum(counts)} elements, not {list(vec.shape)}")
    for x, values in zip(targets, vec._t.detach()[: sum(counts)].split(counts), strict=True):
        x.data.copy_(values.view_as(x))


export(globals())
