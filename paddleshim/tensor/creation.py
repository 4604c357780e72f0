"""Making tensors."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from paddleshim._core import convert, kernel
from paddleshim._core.dtype import as_torch
from paddleshim._core.mode import mode
from paddleshim._core.namespace import export
from paddleshim._core.place import as_device
from paddleshim._core.public import method, public
from paddleshim._core.tensor import TensorBase
from paddleshim._kernels import creation


@public
def to_tensor(data: Any, dtype: Any = None, place: Any = None, stop_gradient: bool = True) -> Any:
    """A new tensor with a copy of `data`: a number, nested lists, an array or a tensor."""
    with mode.using(device=as_device(place)):
        if isinstance(data, TensorBase):
            tensor = kernel.cast(data.detach(), dtype or data.dtype)
        else:
            wanted = None if dtype is None else as_torch(dtype)
            constant = convert.from_data(data, wanted, torch.device("cpu"))
            tensor = creation.assign_value(np.asarray(convert.to_numpy(constant)), constant.dtype)
    tensor.stop_gradient = stop_gradient
    return tensor


@method
def zero_(x: TensorBase) -> TensorBase:
    """Set every element to zero."""
    x._update(lambda current: creation.full_like(current, 0))
    return x


export(globals())
