"""Operators that make tensors from attributes."""

from __future__ import annotations

import numpy as np
import torch

from paddleshim._core import convert
from paddleshim._core.arguments import DType, Ints, Scalar
from paddleshim._core.kernel import kernel
from paddleshim._core.place import current_device
from paddleshim._core.spec import Spec


def _full_spec(shape: list[int | None], value: float | None, dtype: torch.dtype) -> Spec:
    if any(size is not None and size < 0 for size in shape):
        raise ValueError(f"(InvalidArgument) no size may be negative, but the shape is {shape}")
    return Spec((), dtype).with_shape(shape)


@kernel(infer=_full_spec, moves=True)
def full(shape: Ints, value: Scalar, dtype: DType) -> torch.Tensor:
    """A tensor with every element `value`."""
    return torch.full(shape, value, dtype=dtype, device=current_device())


@kernel(elementwise=True)
def full_like(x: torch.Tensor, value: Scalar, dtype: DType | None = None) -> torch.Tensor:
    """A tensor of the shape of `x`, with every element `value`."""
    return torch.full_like(x, value, dtype=dtype, memory_format=torch.contiguous_format)


@kernel(infer=lambda values, dtype: Spec(values.shape, dtype), moves=True)
def assign_value(values: np.ndarray, dtype: DType) -> torch.Tensor:
    """A constant. The array must not change afterwards."""
    return convert.from_data(values, dtype, current_device())
