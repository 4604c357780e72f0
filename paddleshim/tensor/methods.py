"""The methods and properties of tensors, eager or static, that are not also functions."""

from __future__ import annotations

from typing import Any

from paddleshim._core.aliases import DTypeLike, PlaceLike, ScalarLike, TensorLike
from paddleshim._core.call_forms import is_size, refill
from paddleshim._core.dtype import as_torch
from paddleshim._core.kernel import Function
from paddleshim._core.public import method
from paddleshim._core.tensor import Tensor, TensorBase
from paddleshim._kernels import creation, shape
from paddleshim.tensor import creation as factories
from paddleshim.tensor.manipulation import astype


def _property(getter: Function) -> property:
    setattr(TensorBase, getter.__name__, property(getter))
    return vars(TensorBase)[getter.__name__]


# Description


@method
def dim(x: TensorLike) -> int:
    """The number of axes."""
    return x.ndim


@method
def ndimension(x: TensorLike) -> int:
    """The number of axes."""
    return x.ndim


@_property
def size(x: TensorLike) -> TensorLike:
    """The number of elements of a static variable, as a variable."""
    return shape.numel(x)


@method
def element_size(x: TensorLike) -> int:
    """The bytes in one element."""
    return x._torch_dtype.itemsize


@_property
def itemsize(x: TensorLike) -> int:
    """The bytes in one element."""
    return x._torch_dtype.itemsize


@method
def is_same_shape(x: TensorLike, y: TensorLike, /) -> bool:
    """Whether two tensors have one shape."""
    return x._spec.shape == y._spec.shape


# Transposes


@_property
def T(x: TensorLike) -> TensorLike:
    """A view with the axes in reverse order."""
    return shape.transpose(x, list(range(x.ndim))[::-1])


@_property
def mT(x: TensorLike) -> TensorLike:
    """A view with the last two axes exchanged."""
    if x.ndim < 2:
        raise ValueError(f"mT needs two axes or more, but the tensor has {x.ndim}")
    return shape.transpose(x, [*range(x.ndim - 2), -1, -2])


# Gradients, as torch spells it


@method
def requires_grad_(x: TensorLike, requires_grad: bool = True) -> Any:
    """Set `stop_gradient` to the opposite."""
    if not isinstance(requires_grad, bool):
        raise TypeError(f"requires_grad must be a bool, not {type(requires_grad).__name__}")
    x.stop_gradient = not requires_grad
    return x


TensorBase.requires_grad = property(  # type: ignore[attr-defined]
    lambda x: not x.stop_gradient, requires_grad_, doc="The opposite of `stop_gradient`."
)


# Dtypes


@method
def type_as(x: TensorLike, other: Any) -> Any:
    """`x` in the dtype of `other`."""
    return astype(x, other.dtype)


def _conversion(name: str, dtype: str) -> None:
    target = as_torch(dtype)

    def convert(x: Any) -> Any:
        return astype(x, target)

    convert.__name__, convert.__doc__ = name, f"The tensor as {dtype}."
    method(convert)


for _dtype, _nickname in {
    "bool": None,
    "uint8": "byte",
    "int8": "char",
    "int16": "short",
    "int32": "int",
    "int64": "long",
    "bfloat16": None,
    "float16": "half",
    "float32": "float",
    "float64": "double",
    "complex64": "cfloat",
    "complex128": "cdouble",
}.items():
    _conversion(_dtype, _dtype)
    _conversion(_nickname or _dtype, _dtype)


# Filling, and new tensors like this one


@method
def fill_(x: TensorLike, value: ScalarLike) -> TensorLike:
    """Set every element to `value`."""
    return refill(x, creation.full_like, value)


@method
def zero_(x: TensorLike) -> TensorLike:
    """Set every element to zero."""
    return refill(x, creation.full_like, 0)


@method
def new_full(
    x: TensorLike,
    size: Any,
    fill_value: Any,
    *,
    dtype: DTypeLike = None,
    device: PlaceLike = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> TensorLike:
    """A tensor with every element `fill_value`, by default of this dtype on this device."""
    return factories.full(
        size,
        fill_value,
        x.dtype if dtype is None else dtype,
        device=x._t.device if device is None and isinstance(x, Tensor) else device,
        requires_grad=requires_grad,
        pin_memory=pin_memory,
    )


def _new(name: str, value: int) -> None:
    def new(
        x: Any,
        size: Any,
        *more_sizes: Any,
        dtype: Any = None,
        device: Any = None,
        requires_grad: bool = False,
        pin_memory: bool = False,
    ) -> Any:
        sizes = [size, *more_sizes] if more_sizes or is_size(size) else size
        placement = {"device": device, "requires_grad": requires_grad, "pin_memory": pin_memory}
        return new_full(x, sizes, value, dtype=dtype, **placement)

    new.__name__, new.__doc__ = name, f"`new_full` with the value {value}."
    method(new)


_new("new_empty", 0)
_new("new_zeros", 0)
_new("new_ones", 1)
