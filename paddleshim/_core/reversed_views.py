"""Views with negative steps, such as `x[::-1]`, which Paddle has and torch lacks.

Such a tensor holds a flipped copy of the memory that it views. The copy is refreshed whenever it is
read, and written back whenever it is changed. Other tensors pay nothing for this.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import torch

from paddleshim._core.arguments import map_tree
from paddleshim._core.spec import Spec
from paddleshim._core.tensor import Size, Tensor, TensorBase, wrap

_SLOT = vars(Tensor)["_t"]


class ReversedView(Tensor):
    """A tensor whose elements are those of `_memory`, flipped along `_axes`."""

    __slots__ = ()
    #: The elements as they were last read, in row-major order. It is this tensor in torch's graph.
    _copy: torch.Tensor = _SLOT
    _memory: torch.Tensor
    _axes: list[int]
    #: Torch's count of the writes to `_copy`, when it was last written back.
    _written: int
    _quick = property()  # unreadable, so every call is dispatched

    @property
    def _t(self) -> torch.Tensor:
        self._write_back()
        self._copy.data.copy_(self._memory.flip(self._axes))
        return self._copy

    @_t.setter
    def _t(self, tensor: torch.Tensor) -> None:
        if not tensor.is_set_to(self._copy):
            self._separate()
        _SLOT.__set__(self, tensor)

    def _write_back(self) -> None:
        if self._copy._version != self._written:
            self._written = self._copy._version
            self._memory.copy_(self._copy.detach().flip(self._axes))

    def _separate(self) -> None:
        """Become an ordinary tensor, with the elements as they are now."""
        _SLOT.__set__(self, self._t)
        del self._memory, self._axes, self._written
        self.__class__ = Tensor  # type: ignore[assignment]

    # Describing it reads no elements.

    @property
    def _torch_dtype(self) -> torch.dtype:
        return self._spec.dtype

    @property
    def _spec(self) -> Spec:
        return Spec(tuple(self._copy.shape), self._copy.dtype)

    @property
    def shape(self) -> Size:
        return Size(self._copy.shape)

    @property
    def ndim(self) -> int:
        return self._copy.ndim

    def __len__(self) -> int:
        return len(wrap(self._copy))

    @property
    def stop_gradient(self) -> bool:
        return not self._copy.requires_grad

    @stop_gradient.setter
    def stop_gradient(self, stop: bool) -> None:
        if not stop and not self._in_graph.requires_grad:
            self._separate()  # an optimiser may now write to it, in a way that torch does not count
        vars(Tensor)["stop_gradient"].fset(self, stop)

    def detach(self) -> Tensor:
        return as_view(wrap(self._copy.detach().clone()), self, self._copy)

    data = property(detach, vars(Tensor)["data"].fset)

    # Writing

    def _update(self, compute: Callable[[Any], Any], rebind: bool = False) -> None:
        super()._update(compute, rebind)
        if type(self) is ReversedView:
            self._write_back()

    def _receive(self, result: TensorBase) -> None:
        super()._receive(result)
        if type(self) is ReversedView:
            self._write_back()

    def _overwrite(self, result: TensorBase) -> None:
        super()._overwrite(result)
        self._memory.data.copy_(self._copy.detach().flip(self._axes))

    def _swap_memory(self, tensor: torch.Tensor) -> None:
        self._separate()
        self._swap_memory(tensor)

    def _bequeath(self, heir: Tensor) -> None:
        if type(heir) is Tensor and heir._t is self._copy:
            _link(heir, self._memory, self._axes)

    # A copy of it is an ordinary tensor.

    def _plain(self) -> Tensor:
        twin = wrap(self._t)
        twin._name = self._name
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Tensor:
        return self._plain().__deepcopy__({})

    def __reduce_ex__(self, protocol: Any) -> Any:
        return Tensor, (), self._plain().__getstate__()


def _link(x: Any, memory: torch.Tensor, axes: Collection[int]) -> None:
    x._memory, x._axes, x._written = memory, sorted(axes), x._t._version
    x.__class__ = ReversedView


def _locate(x: ReversedView, view: torch.Tensor) -> tuple[torch.Tensor, set[int]] | None:
    """The memory behind a view of `x._copy`, and the axes along which it runs backwards.

    There is none if the view joins axes that do not follow one another in that memory.
    """
    origin, sizes, steps = x._memory.storage_offset(), [1], [0]
    for axis, (size, step) in enumerate(zip(x._memory.shape, x._memory.stride(), strict=True)):
        if axis in x._axes:
            origin, step = origin + (size - 1) * step, -step
        if steps[-1] == step * size:
            sizes[-1], steps[-1] = sizes[-1] * size, step
        elif size > 1:
            sizes, steps = [*sizes, size], [*steps, step]
    spans = np.array(view.shape, np.int64) - 1
    offsets = np.array([view.storage_offset(), *(view.stride() * (spans > 0))], np.int64)
    places = np.transpose(np.unravel_index(offsets, sizes))
    start, moves = places[0], places[1:]
    if (start + spans @ moves >= sizes).any():
        return None
    strides = moves @ steps
    lowest = origin + start @ steps + spans @ strides.clip(max=0)
    memory = x._memory.as_strided(view.shape, abs(strides).tolist(), int(lowest))
    return memory, set(np.flatnonzero(strides < 0).tolist())


def as_view(result: Tensor, x: Tensor, view: torch.Tensor, axes: Collection[int] = ()) -> Tensor:
    """Make `result`, a row-major copy of `view.flip(axes)`, share the memory of `x` instead."""
    if not view.numel():
        return result
    if not isinstance(x, ReversedView):
        _link(result, view.detach(), axes)
    elif (found := _locate(x, view)) is not None:
        _link(result, found[0], found[1] ^ set(axes))
    return result


def part_of(x: ReversedView, view: torch.Tensor) -> Tensor:
    """The tensor for a view of `x._copy`."""
    return as_view(wrap(view.clone(memory_format=torch.contiguous_format)), x, view)


def follow(x: ReversedView, results: Any) -> Any:
    """The results of an eager call on `x`, with those that view its copy viewing its memory."""
    address = x._copy.untyped_storage().data_ptr()

    def relinked(result: Tensor) -> Tensor:
        view = result._t
        shares = view.layout is torch.strided and view.untyped_storage().data_ptr() == address
        return part_of(x, view) if shares and view.dtype is x._copy.dtype else result

    return map_tree(relinked, results, Tensor)
