"""The methods of tensors that replace their contents, or share them."""

from __future__ import annotations

import hashlib
import math
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import torch

from paddleshim._core import convert
from paddleshim._core.aliases import IntsLike
from paddleshim._core.dtype import differentiable
from paddleshim._core.lod import Lod, lod_of, with_lod
from paddleshim._core.tensor import Tensor, describe, wrap
from paddleshim._ir.scope import DenseTensor
from paddleshim._kernels import torch_private
from paddleshim._kernels.higher_order import just_runs
from paddleshim._kernels.shape import as_strided
from paddleshim.tensor.storage import _method


def _adopt(x: Tensor, memory: torch.Tensor) -> Tensor:
    """Point `x` at other memory, of any shape and dtype. A parameter stays the leaf that it was."""
    version = x.inplace_version
    vars(x).pop("_freed", None)
    if x._t.requires_grad and x._t.is_leaf and differentiable(memory.dtype):
        if x._t.shape != memory.shape or x._t.dtype is not memory.dtype:
            x._t.grad = None
        x._swap_memory(memory.detach())
    else:
        x._rebind(memory.detach())
    x._rebindings = version + 1 - x._t._version
    return x


def _successor(old: torch.Tensor, memory: torch.Tensor) -> torch.Tensor:
    """A tensor on `memory` that takes the place of `old` in torch's graph.

    Its attribute `stands_for` gets the tensors whose gradients add up to its own.
    """
    if not old.is_leaf:
        with torch.enable_grad():
            new = old.clone()
        new.data, vars(new)["stands_for"] = memory, vars(old).get("stands_for", [lambda: old])
        return new
    new = memory.requires_grad_()
    earlier = vars(old).get("stands_for", [weakref.ref(old)])
    vars(new)["stands_for"] = [*(leaf for leaf in earlier if leaf() is not None), weakref.ref(new)]
    new.grad, old.grad = old.grad, None
    torch_private.move_hooks(old, new)

    def pass_on(leaf: torch.Tensor) -> None:
        gradient, leaf.grad = leaf.grad, None
        new.backward(gradient)

    old.register_post_accumulate_grad_hook(pass_on)
    return new


# Replacing the contents, unseen by gradients


@_method
def _replace_data(x: Tensor, memory: torch.Tensor) -> None:
    """`x.data = y`. What was computed from `x` keeps the old elements for its gradient."""
    old = x._in_graph
    alike = (old.shape, old.dtype, old.device) == (memory.shape, memory.dtype, memory.device)
    if not (just_runs(old) and just_runs(memory)):
        x._swap_memory(memory)
    elif not old.requires_grad:
        x._t = memory
    elif not (alike and (old is not x._t or torch_private.is_held(old))):
        x._swap_memory(memory)
    elif old is x._t:
        x._t = _successor(old, memory)
    else:
        x._t, x._attached = memory.detach(), _successor(old, memory)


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
    shape: Sequence[int] | None = None,
    stride: Sequence[int] | None = None,
    offset: int = 0,
    name: str | None = None,
) -> Tensor:
    """Become a view of the memory of `source`, from `offset` bytes into it; or become empty."""
    x._check_writable()
    if source is None:
        return _adopt(x, x._t.new_empty(0))
    if not isinstance(source, Tensor) or offset % source._t.itemsize:
        raise ValueError("set_ takes a Tensor, and an offset in bytes that falls on an element")
    if shape is None:
        shape, stride = source._t.shape, stride or source._t.stride()
    stride = stride or [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    return _adopt(x, as_strided(source.detach(), list(shape), list(stride), offset)._t)


@_method
def resize_(x: Tensor, shape: IntsLike, fill_zero: bool = False, name: str | None = None) -> Tensor:
    """Take any shape, keeping the first elements. New ones are zero, whatever `fill_zero` says."""
    if not isinstance(shape, (list, tuple)):
        raise ValueError(f"shape must be a list or tuple, not {type(shape).__name__}")
    x._check_writable()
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
    _adopt(x, x._t.new_empty(0))._freed = True


Tensor._clear = _clear_data  # type: ignore[attr-defined]


@_method
def _share_buffer_to(x: Tensor, other: Tensor) -> None:
    keeps_shape = _is_initialized(other) and other._t.numel() == x._t.numel()
    _adopt(other, x._t.view(other._t.shape) if keeps_shape else x._t)


@_method
def _share_underline_tensor_to(x: Tensor, other: Tensor) -> None:
    _adopt(other, x._t)


@_method
def _inplace_assign(x: Tensor, other: Tensor) -> None:
    """Become `other`, in the graph too."""
    x._rebind(other._t.view_as(other._t))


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

    @property
    def _lod(self) -> Lod:
        return lod_of(self._owner._t)

    @_lod.setter
    def _lod(self, lod: Lod) -> None:
        with_lod(self._owner._t, lod)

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


@_method
def _grad_name(x: Tensor) -> str:
    return f"{x.name}@GRAD"


@_method
def _grad_value(x: Tensor) -> DenseTensor | None:
    return None if (grad := x.grad) is None else get_tensor(grad)


@_method
def _numel(x: Tensor) -> int:
    return x._t.numel()


@_method
def _md5sum(x: Tensor) -> str:
    return hashlib.md5(convert.to_numpy(x._t).tobytes(), usedforsecurity=False).hexdigest()
