"""What packages borrow from `paddle.framework.io` to load checkpoints in their own way."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from paddleshim._core.place import as_place, current_device
from paddleshim._ir.scope import DenseTensor


def _parse_every_object(
    obj: Any, condition_func: Callable[[Any], bool], convert_func: Callable[[Any], Any]
) -> Any:
    """Convert what meets the condition, at any depth. Dicts and lists are changed in place."""
    if condition_func(obj):
        return convert_func(obj)
    if isinstance(obj, (dict, list)):
        for key in obj if isinstance(obj, dict) else range(len(obj)):
            obj[key] = _parse_every_object(obj[key], condition_func, convert_func)
    elif type(obj) in (tuple, set):
        return type(obj)(_parse_every_object(list(obj), condition_func, convert_func))
    return obj


def _transformed_from_lodtensor(obj: Any) -> bool:
    """Whether this is a tensor as a checkpoint holds one that has no name."""
    return isinstance(obj, np.ndarray)


def _to_LodTensor(ndarray: Any) -> DenseTensor:
    """An array as the kind of tensor that a scope holds."""
    if not isinstance(ndarray, np.ndarray):
        raise TypeError(f"expected a numpy array, but received {type(ndarray).__name__}")
    tensor = DenseTensor()
    tensor.set(ndarray, as_place(current_device()))
    return tensor
