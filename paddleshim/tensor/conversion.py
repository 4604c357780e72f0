"""Tensors from Python data, arrays and other libraries."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from paddleshim._core import convert, kernel
from paddleshim._core.aliases import DTypeLike, PlaceLike, TensorLike
from paddleshim._core.arguments import NUMBERS, leaves
from paddleshim._core.call_forms import placed
from paddleshim._core.dtype import as_torch, dtype_name
from paddleshim._core.mode import mode as _mode
from paddleshim._core.namespace import export
from paddleshim._core.place import Place, as_device
from paddleshim._core.public import public, without_zero_dim
from paddleshim._core.tensor import Tensor, TensorBase, wrap
from paddleshim._core.versions import release
from paddleshim._kernels import creation, joining
from paddleshim._kernels import shape as shapes

_CPU = torch.device("cpu")
_NUMPY_FLOATS = (torch.float16, torch.float32, torch.float64)


def _first_tensor(data: Any) -> TensorBase | None:
    """The first tensor in nested lists. Long lists of numbers are passed over quickly."""
    if isinstance(data, (list, tuple)) and not NUMBERS.issuperset(map(type, data)):
        return next((found for found in map(_first_tensor, data) if found is not None), None)
    return data if isinstance(data, TensorBase) else None


def _list_dtype(data: Any) -> torch.dtype | None:
    """The dtype that eager Paddle gives nested lists that hold tensors, since NumPy joins them."""
    parts = list(leaves(data, (TensorBase, np.ndarray, np.generic, *NUMBERS)))
    dtypes = {part._spec.dtype for part in parts if isinstance(part, TensorBase)}
    if any(dtype.is_floating_point and dtype not in _NUMPY_FLOATS for dtype in dtypes):
        return None
    others = {np.asarray(part).dtype for part in parts if not isinstance(part, TensorBase)}
    joined = np.result_type(*map(dtype_name, dtypes), *others)
    if release.lists_keep_dtype and any(isinstance(item, TensorBase) for item in data):
        return as_torch(joined)
    return convert.from_data([joined.type(0)], None, _CPU).dtype


def _stacked(data: Any, dtype: torch.dtype | None = None) -> Any:
    """One tensor for nested lists of tensors and numbers, in the widest dtype among them.

    The numbers take `dtype`, if that is given.
    """
    if isinstance(data, TensorBase):
        return data
    if _first_tensor(data) is None:
        return _constant(data, dtype)
    parts = [_stacked(item, dtype) for item in data]
    dtype = dtype or parts[0]._spec.dtype
    for part in parts:
        dtype = torch.promote_types(dtype, part._spec.dtype)
    if {tuple(part.shape) for part in parts} == {(), (1,)}:  # sizes, as older releases gave them
        parts = [shapes.reshape(part, []) for part in parts]
    return joining.stack([p if p._spec.dtype is dtype else kernel.cast(p, dtype) for p in parts])


def _constant(data: Any, dtype: torch.dtype | None) -> Any:
    if _mode.recorder is None:
        return wrap(convert.from_data(data, dtype, as_device(None)))
    values = convert.from_data(data, dtype, _CPU)
    return creation.assign_value(convert.to_numpy(values), values.dtype)


def _from_any(data: Any, dtype: torch.dtype | None) -> Any:
    if _first_tensor(data) is None:
        if isinstance(data, torch.Tensor):
            return _from_any(wrap(data), dtype)
        foreign = hasattr(data, "__array__") and not isinstance(data, (np.ndarray, np.generic))
        return _constant(np.asarray(data) if foreign else data, dtype)
    if dtype is None and _mode.recorder is None and not isinstance(data, TensorBase):
        dtype = _list_dtype(data)
    source = _stacked(data, dtype)
    if _mode.recorder is None and isinstance(source, Tensor):
        layout = torch.contiguous_format
        return wrap(source._t.detach().to(as_device(None), dtype, copy=True, memory_format=layout))
    result = kernel.cast(source, dtype or source.dtype)
    result.stop_gradient = True
    return result


def to_tensor(data: Any, dtype: Any = None, place: Any = None, stop_gradient: bool = True) -> Any:
    """A new tensor with a copy of `data`: a number, nested lists, an array or a tensor.

    Arrays and tensors keep their dtype. Python floats take the default one.
    """
    wanted = None if dtype is None else as_torch(dtype)
    if place is None:
        result = _constant(data, wanted) if type(data) is np.ndarray else _from_any(data, wanted)
    else:
        with _mode.using(device=as_device(place)):
            result = _from_any(data, wanted)
        if isinstance(place, Place) and place.is_cuda_pinned_place() and _mode.recorder is None:
            result._t = result._t.pin_memory()
    if not (release.zero_dim or isinstance(data, (np.ndarray, TensorBase))):
        result = without_zero_dim(result)
    if not stop_gradient:
        result.stop_gradient = False
    return result


_placed_tensor = placed(to_tensor)


def as_tensor(
    data: Any,
    dtype: DTypeLike = None,
    device: PlaceLike = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Any:
    """`to_tensor`, with torch's keywords. As in Paddle, it always copies."""
    options = {"device": device, "requires_grad": requires_grad, "pin_memory": pin_memory}
    return _placed_tensor(data, dtype, **options)


def asarray(
    obj: Any,
    *,
    dtype: DTypeLike = None,
    device: PlaceLike = None,
    copy: bool | None = None,
    requires_grad: bool = False,
) -> Any:
    """A tensor with a copy of `obj`, or with `copy=False` one that shares its memory."""
    if copy is not False:
        return to_tensor(obj, dtype, device, not requires_grad)
    shared = from_numpy(obj) if isinstance(obj, np.ndarray) else obj
    if not (
        isinstance(shared, Tensor)
        and (dtype is None or as_torch(dtype) is shared._t.dtype)
        and (device is None or as_device(device) == shared._t.device)
    ):
        raise ValueError("copy=False, but this conversion needs a copy")
    result = wrap(shared._t.detach())
    result.stop_gradient = not requires_grad
    return result


def from_numpy(ndarray: np.ndarray) -> Tensor:
    """A CPU tensor that shares the memory of an array."""
    if not isinstance(ndarray, np.ndarray):
        raise TypeError(f"from_numpy takes a numpy array, not {type(ndarray).__name__}")
    return wrap(convert.view_numpy(ndarray))


@public
def assign(x: TensorLike, output: TensorLike = None) -> TensorLike:
    """A copy of a tensor, array, list or number, left in `output` if that is given."""
    if isinstance(x, TensorBase):
        result = kernel.assign(x)
    elif _first_tensor(x) is not None:
        result = _stacked(x)
    elif isinstance(x, (np.ndarray, list, tuple, int, float, np.generic)):
        array = np.asarray([x] if np.isscalar(x) else x)
        narrowed = array.dtype == np.float64 and not release.assigns_float64
        result = _constant(array, torch.float32 if narrowed else None)
    else:
        raise TypeError(f"assign takes a Tensor, array, list or number, not {type(x).__name__}")
    if output is None:
        return result
    if not isinstance(output, TensorBase):
        raise TypeError(f"output must be a Tensor, but received {type(output).__name__}")
    if not (isinstance(output, Tensor) and output._t.requires_grad and output._t.is_leaf):
        output._receive(result)
    elif result._spec == output._spec:  # a parameter stays the leaf that it was
        output._overwrite(result)
    else:
        output._t.data, output._t.grad = result._t.detach(), None
    return output


def _typed(name: str, dtype: str) -> type:
    def new(cls: type, *args: Any) -> Any:
        if all(isinstance(size, int) for size in args):
            return creation.full(list(args) or [0], 0, dtype)
        (data,) = args
        return to_tensor(data, dtype)

    doc = f"Makes a {dtype} tensor from data, or of the given sizes."
    return type(name, (), {"__new__": new, "__doc__": doc, "__module__": __name__})


BoolTensor = _typed("BoolTensor", "bool")
ByteTensor = _typed("ByteTensor", "uint8")
CharTensor = _typed("CharTensor", "int8")
ShortTensor = _typed("ShortTensor", "int16")
IntTensor = _typed("IntTensor", "int32")
LongTensor = _typed("LongTensor", "int64")
HalfTensor = _typed("HalfTensor", "float16")
BFloat16Tensor = _typed("BFloat16Tensor", "bfloat16")
FloatTensor = _typed("FloatTensor", "float32")
DoubleTensor = _typed("DoubleTensor", "float64")

export(globals())
