"""The dtype in which two tensors of different dtypes are combined."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from paddleshim._core import convert, versions
from paddleshim._core.dtype import differentiable, dtype_name
from paddleshim._core.place import current_device
from paddleshim._core.spec import Spec
from paddleshim._core.tensor import Tensor, TensorBase, wrap

_NARROW_FLOATS = (np.float16, np.float32)


class PromotionError(TypeError, ValueError):
    """Dtypes with no common one. Paddle raises TypeError, or ValueError in bitwise operators."""


def _stand_in(spec: Spec) -> torch.Tensor:
    return torch.empty((1,) * min(spec.ndim, 1), dtype=spec.dtype, device="cpu")


def promoted(name: str, x: Spec, y: Spec, widens: bool) -> torch.dtype:
    """The common dtype of the operands of operator `name`, or TypeError if Paddle has none."""
    release = versions.release
    floats = x.dtype.is_floating_point and y.dtype.is_floating_point
    if x.dtype.is_complex or y.dtype.is_complex or floats:
        if floats and not release.widens_floats:
            return x.dtype
        if not release.strict_promotion or widens:
            return torch.promote_types(x.dtype, y.dtype)
    elif not release.strict_promotion:
        return x.dtype
    elif x.ndim and y.ndim:
        raise PromotionError(
            f"(InvalidType) {name}: dtypes are promoted only between floats, and between complex "
            f"and real, but received {dtype_name(x.dtype)} and {dtype_name(y.dtype)}. Cast one "
            f"operand. {versions.hint('2.6', 'cast the right operand to the dtype of the left')}"
        )
    return torch.result_type(_stand_in(x), _stand_in(y))  # a 0-D operand yields within its kind


def arrays_follow(name: str, values: Sequence[Any], widens: bool) -> Sequence[Any]:
    """The arguments of a binary operator, with an array in the dtype of the tensor beside it.

    That is Paddle 2's rule, on either side. Complex numbers, and floats if the kernel `widens`,
    are still promoted. In every release, eager integers truncate a NumPy scalar such as
    `np.float32(2.5)`, which unlike `np.float64(2.5)` is not a Python float.
    """
    for at, (array, tensor) in enumerate((values[:2], values[1::-1])):
        if type(array) in _NARROW_FLOATS and not name.startswith("bitwise"):
            if isinstance(tensor, Tensor) and not differentiable(tensor._spec.dtype):
                whole = bool(array) if tensor._spec.dtype is torch.bool else int(array)
                return [*values[:at], whole, *values[at + 1 :]]
        elif (
            isinstance(array, np.ndarray)
            and isinstance(tensor, TensorBase)
            and not versions.release.promotes_arrays
        ):
            dtype = tensor._spec.dtype
            floats = array.dtype.kind == "f" and dtype.is_floating_point
            widened = floats and widens and versions.release.widens_floats
            if name == "divide" and not differentiable(dtype):
                dtype = torch.float32
            if not (widened or array.dtype.kind == "c"):
                converted = wrap(convert.from_data(array, dtype, current_device()))
                return [*values[:at], converted, *values[at + 1 :]]
    return values
