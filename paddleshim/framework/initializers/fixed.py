"""Initializers that draw no random numbers."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch

from paddleshim._core.aliases import TensorLike
from paddleshim._core.kernel import cast
from paddleshim._core.namespace import export
from paddleshim._core.tensor import Tensor, describe
from paddleshim._ir.block import Block
from paddleshim._kernels.creation import assign_value, full
from paddleshim._kernels.scatter import scatter
from paddleshim._kernels.shape import reshape
from paddleshim.framework.initializers.base import Initializer, _cast_like


class ConstantInitializer(Initializer):
    """Every element is `value`. `force_cpu` is a hint."""

    def __init__(self, value: float = 0.0, force_cpu: bool = False) -> None:
        if value is None:
            raise ValueError("value must not be None")
        self._value = value

    def forward(self, var: TensorLike, block: Block | None = None) -> None:
        value = self._value if isinstance(self._value, int) else float(self._value)
        var._overwrite(full(list(var.shape), value, var.dtype))


class Constant(ConstantInitializer):
    """Every element is `value`."""

    def __init__(self, value: float = 0.0) -> None:
        super().__init__(value)


class NumpyArrayInitializer(Initializer):
    """The elements of an array. An eager tensor takes the array's shape too."""

    def __init__(self, value: np.ndarray) -> None:
        if not isinstance(value, np.ndarray):
            raise AssertionError(f"value must be an array, but received {type(value).__name__}")
        self._value = value

    def forward(self, var: TensorLike, block: Block | None = None) -> None:
        spec, values = var._spec, self._value
        # Here uint16 holds numbers, not the bits of bfloat16.
        values = values.astype("float32" if values.dtype == np.uint16 else values.dtype)
        if not isinstance(var, Tensor):
            if values.size != math.prod(spec.shape):
                raise ValueError(f"an array of shape {values.shape} cannot fill {describe(var)}")
            values = values.reshape(spec.shape)
        # Model files have no lists in half precision.
        half = spec.dtype in (torch.float16, torch.bfloat16)
        elements = _cast_like(assign_value(values, torch.float32 if half else spec.dtype), var)
        if values.shape == spec.shape:
            var._overwrite(elements)
        else:
            var.data = elements


class Assign(NumpyArrayInitializer):
    """The elements of an array, a list or a Tensor."""

    def __init__(self, value: Any, name: str | None = None) -> None:
        if isinstance(value, Tensor):
            value = cast(value, "float32") if value._t.dtype is torch.bfloat16 else value
        elif not isinstance(value, (np.ndarray, list, tuple)):
            raise TypeError(f"Assign takes an array, list or Tensor, not {type(value).__name__}")
        super().__init__(np.asarray(value))


class Bilinear(Initializer):
    """Square filters that make a transposed convolution upsample."""

    def __init__(self) -> None:
        super().__init__()

    def forward(self, var: TensorLike, block: Block | None = None) -> None:
        shape, dtype = var._spec.shape, var._spec.dtype
        if len(shape) != 4 or shape[2] != shape[3]:
            raise ValueError(f"Bilinear fills square 2-D filters, not {describe(var)}")
        if not dtype.is_floating_point:
            raise TypeError(f"Bilinear fills floats, not {describe(var)}")
        size = shape[3]
        factor = math.ceil(size / 2)
        centre = (2 * factor - 1 - factor % 2) / (2 * factor)
        index = np.arange(size * size).reshape(size, size)
        # Paddle does not round the row down, so its filters are not symmetric.
        rows, columns = (1 - abs(at / factor - centre) for at in (index / size, index % size))
        filters = np.broadcast_to(rows * columns, shape).astype("float32")
        var._overwrite(_cast_like(assign_value(filters, torch.float32), var))


class Dirac(Initializer):
    """Filters that pass on as many input channels as they can, in each of `groups`."""

    def __init__(self, groups: int = 1, name: str | None = None) -> None:
        if not isinstance(groups, int) or groups <= 0:
            raise AssertionError(f"groups must be a positive integer, but received {groups!r}")
        self._groups = groups

    def forward(self, var: Any, block: Block | None = None) -> None:
        shape = var._spec.shape
        if len(shape) not in (3, 4, 5) or shape[0] % self._groups:
            raise AssertionError(
                f"Dirac fills 1-D, 2-D or 3-D filters in {self._groups} equal group(s), "
                f"not {describe(var)}"
            )
        per_group = shape[0] // self._groups
        group, channel = np.indices((self._groups, min(per_group, shape[1]))).reshape(2, -1)
        centre = [size // 2 for size in shape[2:]]
        offsets = np.ravel_multi_index((group * per_group + channel, channel, *centre), shape)
        zeros = reshape(full(list(shape), 0.0, torch.float32), [-1])
        index, ones = assign_value(offsets, "int64"), assign_value(np.ones(len(offsets)), "float32")
        var._overwrite(_cast_like(reshape(scatter(zeros, index, ones), list(shape)), var))


export(globals())
