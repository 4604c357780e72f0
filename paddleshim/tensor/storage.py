"""The methods of tensors that concern memory: its device, its layout, and who shares it."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
import torch

from paddleshim._core import convert, kernel
from paddleshim._core.dtype import DataType, VarType, differentiable
from paddleshim._core.kernel import Function
from paddleshim._core.place import CUDAPinnedPlace, Place, as_device
from paddleshim._core.public import method
from paddleshim._core.tensor import Tensor, TensorBase, describe, wrap
from paddleshim._graph.program import defaults
from paddleshim._graph.scope import DenseTensor
from paddleshim.tensor.manipulation import astype


def _method(function: Function) -> Function:
    setattr(Tensor, function.__name__, function)
    return function


def _property(getter: Function) -> None:
    setattr(Tensor, getter.__name__, property(getter))


def _adopt(x: Tensor, memory: torch.Tensor) -> Tensor:
    """Point `x` at other memory, of any shape and dtype. A parameter stays the leaf that it was."""
    version = x.inplace_version
    if x._t.requires_grad and x._t.is_leaf and differentiable(memory.dtype):
        if x._t.shape != memory.shape or x._t.dtype is not memory.dtype:
            x._t.grad = None
        x._swap_memory(memory.detach())
    else:
        x._rebind(memory.detach())
    x._rebindings = version + 1 - x._t._version
    return x


# Devices. A program runs where its executor does, so moving a static variable changes nothing.


def _moved(x: Any, device: torch.device, blocking: bool = True) -> Any:
    if not isinstance(x, Tensor) or x._t.device == device:
        return x
    # A copy to main memory is always waited for: nothing else would before it is read.
    result = wrap(x._t.to(device, non_blocking=not blocking and device.type != "cpu"))
    result.persistable = x.persistable
    return result


@method
def cpu(x: Any) -> Any:
    """The tensor in main memory."""
    return _moved(x, torch.device("cpu"))


@method
def cuda(x: Any, device_id: int | None = None, blocking: bool = True) -> Any:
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
def is_contiguous(x: Any) -> bool:
    """Whether the elements lie in row-major order without gaps."""
    return not isinstance(x, Tensor) or x._t.is_contiguous()


@method
def contiguous(x: Any) -> Any:
    """The tensor itself if it is contiguous, and otherwise a copy that is."""
    return x if is_contiguous(x) else kernel.assign(x)


@_method
def stride(x: Tensor, dim: int | None = None, /) -> Any:
    """The elements between neighbours along each axis, or along one."""
    return list(x._t.stride()) if dim is None else x._t.stride(dim)


@_method
def get_strides(x: Tensor) -> list[int]:
    """The elements between neighbours along each axis."""
    return list(x._t.stride())


Tensor.strides = property(get_strides)  # type: ignore[attr-defined]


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
    """Whether only some rows are stored. Sparse gradients are held densely, so none is."""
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
def _grad_name(x: Tensor) -> str:
    return f"{x.name}@GRAD"


@_method
def _grad_value(x: Tensor) -> DenseTensor | None:
    return None if (grad := x.grad) is None else get_tensor(grad)


@_method
def _use_gpudnn(x: Tensor, use: bool = True) -> Tensor:
    return x


@_property
def _place_str(x: Tensor) -> str:
    return str(x.place)


@_method
def _numel(x: Tensor) -> int:
    return x._t.numel()


@_method
def _md5sum(x: Tensor) -> str:
    return hashlib.md5(convert.to_numpy(x._t).tobytes(), usedforsecurity=False).hexdigest()


# Replacing the contents, unseen by gradients


@_method
def copy_(x: Tensor, other: Tensor, blocking: bool = True, *, non_blocking: bool = False) -> Tensor:
    """Take the shape and a copy of the elements of a tensor of the same dtype."""
    if not _is_initialized(x):
        return _adopt(x, other._t.clone())
    if other._t.dtype is not x._t.dtype:
        raise RuntimeError(f"(PreconditionNotMet) cannot copy {describe(other)} to {describe(x)}")
    if other._t.shape != x._t.shape:
        return _adopt(x, other._t.to(x._t.device, copy=True))
    x._overwrite(other)
    return x


@_method
def set_tensor(x: Tensor, value: DenseTensor | Tensor) -> None:
    """Take the shape, the dtype and a copy of the elements of a tensor, or of its contents."""
    _adopt(x, value._t.detach().to(x._t.device, copy=True))


@_method
def set_vocab(x: Tensor, vocab: dict[str, int]) -> None:
    """Carry a vocabulary, for `get_map_tensor`."""
    vars(x)["_vocab"] = dict(vocab)


@_method
def get_map_tensor(x: Tensor) -> dict[str, int]:
    """The vocabulary that `set_vocab` was given."""
    if "_vocab" not in vars(x):
        raise SystemError("(Fatal) get_map_tensor() is for a tensor that carries a vocabulary")
    return dict(vars(x)["_vocab"])


@_method
def set_string_list(x: Tensor, strings: list[str]) -> NoReturn:
    """Refused: only Paddle's retired tokenizer operator reads strings from a tensor."""
    raise NotImplementedError("a tensor cannot hold strings; tokenise them in Python")


@_method
def reconstruct_from_(x: Tensor, other: Tensor) -> None:
    """Become another name for the memory of `other`, with its `stop_gradient`."""
    _adopt(x, other._t).stop_gradient = other.stop_gradient


@_method
def set_(
    x: Tensor,
    source: Tensor | None = None,
    shape: Any = None,
    stride: Any = None,
    offset: int = 0,
    name: str | None = None,
) -> Tensor:
    """Become a view of the memory of `source`, from `offset` bytes into it; or become empty."""
    if source is None:
        return _adopt(x, x._t.new_empty(0))
    if not isinstance(source, Tensor) or offset % source._t.itemsize:
        raise ValueError("set_ takes a Tensor, and an offset in bytes that falls on an element")
    if shape is None:
        shape, stride = source._t.shape, stride or source._t.stride()
    stride = stride or [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    return _adopt(x, source._t.detach().as_strided(shape, stride, offset // source._t.itemsize))


@_method
def resize_(x: Tensor, shape: Any, fill_zero: bool = False, name: str | None = None) -> Tensor:
    """Take any shape, keeping the first elements. New ones are zero, whatever `fill_zero` says."""
    if not isinstance(shape, (list, tuple)):
        raise ValueError(f"shape must be a list or tuple, not {type(shape).__name__}")
    flat, count = x._t.detach().flatten(), math.prod(shape)
    if count > len(flat):
        flat = torch.cat([flat, flat.new_zeros(count - len(flat))])
    return _adopt(x, flat[:count].view(shape))


@_method
def apply(x: Tensor, func: Callable[[Tensor], Tensor]) -> Tensor:
    """`func(x)`, for a tensor that takes no gradient."""
    if not x.stop_gradient:
        raise RuntimeError("cannot apply a function to a tensor whose stop_gradient is False")
    return func(x)


@_method
def apply_(x: Tensor, func: Callable[[Tensor], Tensor]) -> Tensor:
    """Become `func(x)`."""
    return _adopt(x, apply(x, func)._t)


# Sharing


@_method
def _is_initialized(x: Tensor) -> bool:
    return x._t.numel() > 0


@_method
def _clear_data(x: Tensor) -> None:
    set_(x)


Tensor._clear = _clear_data  # type: ignore[attr-defined]


@_method
def _share_buffer_to(x: Tensor, other: Tensor) -> None:
    keeps_shape = _is_initialized(other) and other._t.numel() == x._t.numel()
    _adopt(other, x._t.view(other._t.shape) if keeps_shape else x._t)


@_method
def _share_underline_tensor_to(x: Tensor, other: Tensor) -> None:
    _adopt(other, x._t)


@_method
def _is_shared_buffer_with(x: Tensor, other: Tensor) -> bool:
    first, second = (tensor._t.untyped_storage().data_ptr() for tensor in (x, other))
    return first == second != 0


@_method
def _is_shared_underline_tensor_with(x: Tensor, other: Tensor) -> bool:
    return x._t.is_set_to(other._t)


@_method
def _slice(x: Tensor, begin_idx: int, end_idx: int) -> Tensor:
    return wrap(x._t.detach()[begin_idx:end_idx])


class _Contents(DenseTensor):
    """What `Tensor.get_tensor` returns: setting it changes the tensor."""

    def __init__(self, owner: Tensor) -> None:
        self._owner = owner

    @property
    def _held(self) -> torch.Tensor | None:
        return self._owner._t.detach()

    @_held.setter
    def _held(self, tensor: Any) -> None:
        old = self._owner._t
        if (tensor.shape, tensor.dtype, tensor.device) == (old.shape, old.dtype, old.device):
            self._owner._overwrite(wrap(tensor))
        else:
            _adopt(self._owner, tensor)

    def _share_data_with(self, other: DenseTensor) -> None:
        _adopt(self._owner, other._t)

    def _is_initialized(self) -> bool:
        return _is_initialized(self._owner)

    def _clear(self) -> None:
        _clear_data(self._owner)

    def _numel(self) -> int:
        return _numel(self._owner)


@_method
def value(x: Tensor) -> Tensor:
    """The tensor itself, as in `x.value().get_tensor()`."""
    return x


@_method
def get_tensor(x: Tensor) -> DenseTensor:
    """The contents, in the form that a scope holds them."""
    return _Contents(x)


@_method
def __dlpack__(x: Tensor, **options: Any) -> Any:
    if not x.stop_gradient:
        raise BufferError("cannot export a tensor whose stop_gradient is False; use detach()")
    return x._t.__dlpack__(**options)


@_method
def __dlpack_device__(x: Tensor) -> Any:
    return x._t.__dlpack_device__()
