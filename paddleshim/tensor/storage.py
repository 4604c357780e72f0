"""The methods of tensors that concern memory: its device and its layout."""

from __future__ import annotations

from typing import Any, NoReturn

import numpy as np
import torch

from paddleshim._core import kernel
from paddleshim._core.aliases import TensorLike
from paddleshim._core.dtype import DataType, VarType
from paddleshim._core.kernel import Function
from paddleshim._core.place import CUDAPinnedPlace, Place, as_device
from paddleshim._core.public import method
from paddleshim._core.reversed_views import ReversedView
from paddleshim._core.tensor import Tensor, TensorBase, wrap
from paddleshim._ir.program import defaults
from paddleshim.tensor.manipulation import astype


def _method(function: Function) -> Function:
    setattr(Tensor, function.__name__, function)
    return function


def _property(getter: Function) -> None:
    setattr(Tensor, getter.__name__, property(getter))


# Devices. A program runs where its executor does, so moving a static variable changes nothing.


def _moved(x: Any, device: torch.device, blocking: bool = True) -> Any:
    if not isinstance(x, Tensor) or x._t.device == device:
        return x
    # A copy to main memory is always waited for: nothing else would before it is read.
    result = wrap(x._t.to(device, non_blocking=not blocking and device.type != "cpu"))
    result.persistable = x.persistable
    return result


@method
def cpu(x: TensorLike) -> Any:
    """The tensor in main memory."""
    return _moved(x, torch.device("cpu"))


@method
def cuda(x: TensorLike, device_id: int | None = None, blocking: bool = True) -> Any:
    """The tensor on a GPU, by default the current one."""
    current = device_id is None and as_device(None).type == "cuda"
    return _moved(x, as_device(None if current else f"gpu:{device_id or 0}"), blocking)


@_method
def pin_memory(x: Tensor, blocking: bool = True) -> Tensor:
    """The tensor in page-locked main memory."""
    return wrap(x._t.to(as_device(CUDAPinnedPlace())).pin_memory())


def _names_dtype(value: Any) -> bool:
    if isinstance(value, str):
        return value.upper() in DataType.__members__
    return isinstance(value, (DataType, VarType, np.dtype, torch.dtype, type))


@method
def to(x: Any, *args: Any, copy: bool = False, non_blocking: bool = False, **kwargs: Any) -> Any:
    """The tensor on a `device`, in a `dtype`, or with both as an `other` tensor has them.

    As in Paddle, a dtype that is given by name or as numpy's always makes a copy.
    """
    names = ["device", "dtype", "blocking"]
    if args and (isinstance(args[0], TensorBase) or _names_dtype(args[0])):
        names = ["other" if isinstance(args[0], TensorBase) else "dtype", "blocking"]
    given = {**dict(zip(names, args, strict=False)), **kwargs}
    if not 0 < len(given) == len(args) + len(kwargs) or given.keys() - {"other", *names, "device"}:
        raise TypeError("to() takes a device, a dtype, both, or another tensor, and `blocking`")
    device, dtype = given.get("device"), given.get("dtype")
    if (other := given.get("other")) is not None:
        device, dtype = other._t.device if isinstance(other, Tensor) else None, other.dtype
    result = x if dtype is None else astype(x, dtype.lower() if isinstance(dtype, str) else dtype)
    if device is not None:
        blocking = not non_blocking and given.get("blocking") is not False
        result = _moved(result, as_device(device), blocking)
    copy = copy or isinstance(dtype, (str, np.dtype))
    return kernel.assign(x) if copy and result is x else result


@_method
def _to(x: Tensor, device: Any = None, dtype: Any = None, blocking: bool | None = None) -> Tensor:
    return to(x, device=device, dtype=dtype, blocking=blocking)


@_method
def _copy_to(x: Tensor, place: Place, blocking: bool = True) -> Tensor:
    copy = wrap(x._t.detach().to(as_device(place), copy=True))
    copy.persistable = x.persistable
    return copy


class _Device(str):
    """A device as torch names it."""

    @property
    def type(self) -> str:
        return torch.device(self).type

    @property
    def index(self) -> int | None:  # type: ignore[override]
        return torch.device(self).index


@_property
def device(x: Tensor) -> str:
    """The device as torch names it: "cpu" or "cuda:0"."""
    return _Device(x._t.device)


@_property
def is_cuda(x: Tensor) -> bool:
    """Whether it is on a GPU."""
    return x._t.is_cuda


@_method
def get_device(x: Tensor) -> int:
    """The number of its GPU, or -1."""
    return x._t.get_device()


# Layout


@method
def is_contiguous(x: TensorLike) -> bool:
    """Whether the elements lie in row-major order without gaps."""
    if isinstance(x, ReversedView):
        return not x._axes and x._memory.is_contiguous()
    return not isinstance(x, Tensor) or x._t.is_contiguous()


@method
def contiguous(x: TensorLike) -> Any:
    """The tensor itself if it is contiguous, and otherwise a copy that is."""
    return x if is_contiguous(x) else kernel.assign(x)


@_method
def stride(x: Tensor, dim: int | None = None, /) -> Any:
    """The elements between neighbours along each axis, or along one."""
    return list(x._t.stride()) if dim is None else x._t.stride(dim)


@_method
def get_strides(x: Tensor) -> list[int]:
    """The elements between neighbours along each axis. A new empty tensor gives its shape."""
    return list(x._t.stride() if x._t.numel() or x._t._base is not None else x._t.shape)


Tensor.strides = property(get_strides)


@_property
def offset(x: Tensor) -> int:
    """The bytes from the start of its memory to its first element."""
    return int(x._t.storage_offset()) * x._t.itemsize


Tensor._offset = Tensor.offset.fget  # type: ignore[attr-defined]


@_method
def data_ptr(x: Tensor) -> int:
    """The address of the first element."""
    return x._t.data_ptr()


@_method
def is_dist(x: Tensor) -> bool:
    """Whether it is spread over several processes, which no tensor is."""
    return False


@_method
def is_selected_rows(x: Tensor) -> bool:
    """Whether only some rows are stored. A sparse gradient is read as a dense one, so none is."""
    return False


@_method
def get_selected_rows(x: Tensor) -> None:
    """None, as for every dense tensor."""


@_method
def rows(x: Tensor) -> NoReturn:
    """Refused, as for every dense tensor."""
    raise SystemError("(Fatal) rows() is for SelectedRows, but this tensor is dense")


# What only a tensor that is spread over several processes has.
Tensor.process_mesh = Tensor.placements = Tensor.num_shard = None  # type: ignore[attr-defined]
Tensor.layout = "NCHW"  # type: ignore[attr-defined]  # Paddle's name for row-major


@_property
def inplace_version(x: Tensor) -> int:
    """How often its memory has been changed in place."""
    return x._t._version + x._rebindings


Tensor._inplace_version = Tensor.inplace_version.fget  # type: ignore[attr-defined]


@_method
def _bump_inplace_version(x: Tensor) -> None:
    torch.autograd.graph.increment_version(x._t)


@_property
def grad_fn(x: Tensor) -> Any:
    """The step of the backward pass that starts from it, or None for a leaf."""
    return x._t.grad_fn


@_property
def block(x: Tensor) -> Any:
    """The block that an initializer is given beside a parameter."""
    return defaults.main.global_block()


Tensor._zero_grads = Tensor.clear_gradient  # type: ignore[attr-defined]
Tensor.grad_ = Tensor.grad  # type: ignore[attr-defined]
Tensor._grad_ivar = Tensor.grad.fget  # type: ignore[attr-defined]
Tensor._copy_gradient_from = Tensor.grad.fset  # type: ignore[attr-defined]
Tensor._set_grad_ivar = Tensor.grad.fset  # type: ignore[attr-defined]


@_method
def _use_gpudnn(x: Tensor, use: bool = True) -> Tensor:
    return x


@_property
def _place_str(x: Tensor) -> str:
    return str(x.place)
