"""What a tensor or a dtype is like."""

from __future__ import annotations

from typing import Any

import torch

from paddleshim._core.aliases import ShapeLike, TensorLike
from paddleshim._core.dtype import as_torch, differentiable, dtype_name
from paddleshim._core.kernel import cast
from paddleshim._core.namespace import export
from paddleshim._core.public import public
from paddleshim._core.tensor import TensorBase
from paddleshim._core.versions import release
from paddleshim._ir.recorder import in_dynamic_mode
from paddleshim._kernels import creation
from paddleshim._kernels import shape as shapes

numel = public(shapes.numel, method=True)


@public
def shape(input: TensorLike) -> TensorLike:
    """The sizes, as a tensor. In static mode it holds those that are not yet known too."""
    sizes = shapes.shape(input)
    return sizes if release.int64_shapes else cast(sizes, "int32")


@public(method=True)
def rank(input: TensorLike) -> TensorLike:
    """The number of axes, as an int32 tensor."""
    _dtype(input)
    return creation.full([], input.ndim, "int32")


def _dtype(x: Any) -> torch.dtype:
    if not isinstance(x, TensorBase):
        raise TypeError(f"expected a Tensor, but received {type(x).__name__}")
    return x._spec.dtype


@public(method=True, aliases={"obj": "x"})
def is_tensor(x: Any) -> bool:
    """Whether `x` is a tensor, eager or static."""
    return isinstance(x, TensorBase)


@public(method=True)
def is_floating_point(x: TensorLike) -> bool:
    """Whether the dtype is a real float type."""
    return _dtype(x).is_floating_point


@public(method=True)
def is_complex(x: TensorLike) -> bool:
    """Whether the dtype is complex."""
    return _dtype(x).is_complex


@public(method=True)
def is_integer(x: TensorLike) -> bool:
    """Whether the dtype is an integer type."""
    return not differentiable(_dtype(x)) and _dtype(x) is not torch.bool


def check_shape(
    shape: ShapeLike,
    op_name: str,
    expected_shape_type: Any = (list, tuple, TensorBase),
    expected_element_type: Any = (int, TensorBase),
    expected_tensor_dtype: Any = ("int32", "int64"),
) -> None:
    """In static mode, refuse a shape that is not made of these types."""
    if in_dynamic_mode():
        return
    if not isinstance(shape, expected_shape_type):
        raise TypeError(f"{op_name}: a shape cannot be a {type(shape).__name__}")
    for size in [shape] if isinstance(shape, TensorBase) else shape:
        if size is not shape and not isinstance(size, expected_element_type or object):
            raise TypeError(f"{op_name}: a size cannot be a {type(size).__name__}")
        given = dtype_name(size.dtype) if isinstance(size, TensorBase) else None
        if given and expected_tensor_dtype and given not in expected_tensor_dtype:
            raise TypeError(f"{op_name}: sizes must be in {expected_tensor_dtype}, not {given}")


def tolist(x: TensorLike) -> Any:
    """The elements as nested lists."""
    return x.tolist()


class _Limits:
    def __repr__(self) -> str:
        shown = {k: f"{v:g}" if isinstance(v, float) else v for k, v in vars(self).items()}
        fields = ", ".join(f"{name}={value}" for name, value in shown.items())
        return f"paddle.{type(self).__name__}({fields})"


class iinfo(_Limits):
    """The range of an integer dtype."""

    def __init__(self, dtype: Any) -> None:
        dtype = as_torch(dtype)
        if differentiable(dtype) or dtype is torch.bool:
            raise ValueError(f"iinfo needs an integer dtype, not {dtype_name(dtype)}")
        info = torch.iinfo(dtype)
        self.min, self.max, self.bits, self.dtype = info.min, info.max, info.bits, info.dtype


class finfo(_Limits):
    """The range and precision of a float dtype, or of the parts of a complex one."""

    def __init__(self, dtype: Any = None, *, type: Any = None) -> None:
        dtype = as_torch(type if dtype is None else dtype)
        if not differentiable(dtype):
            raise ValueError(f"finfo needs a float or complex dtype, not {dtype_name(dtype)}")
        info = torch.finfo(dtype)
        self.min, self.max, self.eps = info.min, info.max, info.eps
        self.resolution = info.resolution
        self.smallest_normal = self.tiny = info.tiny
        self.bits, self.dtype = info.bits, info.dtype


export(globals())
