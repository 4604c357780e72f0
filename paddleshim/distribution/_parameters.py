"""The arguments of distributions: conversion and checks."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from paddleshim._core.dtype import default_dtype, differentiable, dtype_name
from paddleshim._core.errors import warn
from paddleshim._core.kernel import cast
from paddleshim._core.mode import mode
from paddleshim._core.spec import Spec
from paddleshim._core.tensor import Tensor, TensorBase
from paddleshim.tensor import broadcast_tensors, clip, to_tensor


def as_parameters(*given: Any, complex_first: bool = False) -> Sequence[Any]:
    """Tensors as they are; or numbers, lists and arrays as tensors of one shape.

    Those have single precision, unless the first inexact array among them has double.
    """
    tensors = [item for item in given if isinstance(item, TensorBase)]
    if tensors and len(tensors) < len(given):
        raise ValueError("if one parameter of a distribution is a Tensor, all must be")
    if not tensors:
        arrays = np.broadcast_arrays(*given)
        if any(array.dtype.kind not in "biufc" for array in arrays):
            raise TypeError(f"the parameters of a distribution must be numbers, not {given!r}")
        codes = [a.dtype.char for a in given if isinstance(a, np.ndarray) and a.dtype.kind in "fc"]
        real = "d" if codes and codes[0] in "dD" else "f"
        tensors = [
            to_tensor(a.astype(real.upper() if np.iscomplexobj(a) else real)) for a in arrays
        ]
    if any(tensor._spec.dtype.is_complex for tensor in tensors[complex_first:]):
        raise TypeError("this parameter of the distribution cannot be complex")
    return tensors


def _is_inexact(x: Any) -> bool:
    return isinstance(x, TensorBase) and differentiable(x._spec.dtype)


def broadcast(*given: Any, dtype: Any = None, arrays: bool = False) -> Sequence[Any]:
    """Tensors and real numbers, and with `arrays` lists and arrays too, as tensors of one shape.

    What is not a float tensor takes the dtype of the first that is, or `dtype`, or the default.
    """
    kinds = (TensorBase, numbers.Real, *((list, tuple, np.ndarray) if arrays else ()))
    for item in given:
        if not isinstance(item, kinds):
            raise TypeError(f"this parameter of a distribution cannot be a {type(item).__name__}")
    dtype = next((x.dtype for x in given if _is_inexact(x)), dtype or default_dtype())
    tensors = [x if isinstance(x, TensorBase) else to_tensor(x, dtype) for x in given]
    tensors = [x if _is_inexact(x) else cast(x, dtype) for x in tensors]
    return tensors if len({x._spec.shape for x in tensors}) == 1 else broadcast_tensors(tensors)


def check_static_floats(*given: Any) -> None:
    """Refuse what Paddle takes only in eager mode: anything but floats and tensors."""
    for item in given if mode.recorder else ():
        if not isinstance(item, float | TensorBase):
            raise TypeError(f"static mode needs a float or a tensor, not {type(item).__name__}")


def check_positive(name: str, parameter: Any, or_zero: bool = False) -> None:
    """Refuse a parameter that is not positive, if its elements are known yet."""
    if mode.recorder is None and isinstance(parameter, Tensor):
        elements = parameter._t
        if not (elements >= 0 if or_zero else elements > 0).all():
            raise ValueError(f"every element of {name} must be positive{' or zero' * or_zero}")


def inside_unit(probs: Any) -> Any:
    """Probabilities kept a rounding error away from 0 and 1."""
    margin = torch.finfo(probs._spec.dtype).eps
    return clip(probs, margin, 1 - margin)


def in_dtype_of(parameter: Any, value: Any) -> Any:
    """`value`, in the dtype of a distribution's parameter."""
    check_kind(value, TensorBase, "value")
    return value if value.dtype == parameter.dtype else cast(value, parameter.dtype)


def observed(parameter: Any, value: Any) -> Any:
    """`in_dtype_of`, with Paddle's warning when that changes the precision."""
    converted = in_dtype_of(parameter, value)
    if converted is not value and all(x._spec.dtype.is_floating_point for x in (value, converted)):
        warn(f"value is converted to {dtype_name(parameter.dtype)}, the dtype of the distribution")
    return converted


def check_kind(other: Any, kind: type, name: str = "other") -> None:
    """Refuse an argument of another kind, by default the second distribution of a divergence."""
    if not isinstance(other, kind):
        wanted = "Tensor" if kind is TensorBase else kind.__name__
        raise TypeError(f"{name} must be a {wanted}, but received {type(other).__name__}")


def check_same_batch(own: Any, other: Any, kind: type) -> None:
    """Refuse a divergence from a distribution of another kind or batch shape."""
    check_kind(other, kind)
    if not Spec(own.batch_shape, default_dtype()).admits(other.batch_shape):
        raise ValueError(f"the batch shapes differ: {own.batch_shape} and {other.batch_shape}")
