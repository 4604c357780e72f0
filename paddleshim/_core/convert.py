"""Between torch tensors and Python or numpy data, by Paddle's rules."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from paddleshim._core import old_libraries  # noqa: F401  (it follows the release)
from paddleshim._core.dtype import default_dtype


def to_numpy(tensor: torch.Tensor) -> np.ndarray:
    """A copy as an array. Dtypes that numpy lacks give their bits: bfloat16 is uint16."""
    if type(tensor) is not torch.Tensor and hasattr(tensor, "full_tensor"):
        tensor = tensor.detach().full_tensor()  # type: ignore[attr-defined]  # a DTensor
    if tensor.dtype is torch.bfloat16:
        tensor = tensor.detach().view(torch.uint16)
    elif tensor.dtype in (torch.float8_e4m3fn, torch.float8_e5m2):
        tensor = tensor.detach().view(torch.int8)
    return tensor.numpy(force=True).copy()


def view_numpy(array: np.ndarray) -> torch.Tensor:
    """An array as a CPU tensor, sharing its memory where torch can. uint16 is read as bfloat16."""
    if array.dtype.kind not in "biufc":
        raise ValueError(
            f"cannot make a tensor from an array of dtype {array.dtype}: "
            "the data must be numbers, and nested lists must have equal lengths"
        )
    if not (array.flags.writeable and array.dtype.isnative) or min(array.strides, default=0) < 0:
        array = array.astype(array.dtype.newbyteorder("="), order="C")
    tensor = torch.from_numpy(array)
    return tensor.view(torch.bfloat16) if tensor.dtype is torch.uint16 else tensor


def from_data(data: Any, dtype: torch.dtype | None, device: torch.device) -> torch.Tensor:
    """A new tensor from an array, a number or nested lists.

    Arrays and numpy scalars keep their dtype; Python floats take the default one. In a list,
    so do all floats, and int32 becomes int64.
    """
    if not isinstance(data, (np.ndarray, np.generic, int, float, complex, list, tuple, range)):
        raise TypeError(
            "a tensor is made from a number, list, tuple, numpy array or Tensor, "
            f"but received {type(data).__name__}"
        )
    array = np.asarray(data)
    source = torch.from_numpy(array) if torch.compiler.is_compiling() else view_numpy(array)
    if dtype is None and not isinstance(data, (np.ndarray, np.generic)):
        if source.is_complex():
            dtype = torch.complex128 if default_dtype() is torch.float64 else torch.complex64
        elif source.is_floating_point():
            dtype = default_dtype()
        elif source.dtype is torch.int32:
            dtype = torch.int64
    return source.to(device, dtype, copy=True, memory_format=torch.contiguous_format)
