"""Scopes: where the state of programs lives between runs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partialmethod
from typing import Any

import numpy as np
import torch

from paddleshim._core import convert, printing
from paddleshim._core.dtype import VarType, as_torch, as_var_type
from paddleshim._core.lod import (
    Level,
    Lod,
    checked,
    grouped_like,
    lod_of,
    misfit,
    offsets_of,
    with_lod,
)
from paddleshim._core.place import Place, as_device, as_place
from paddleshim._core.settings import Override, Settings
from paddleshim._core.tensor import Tensor
from paddleshim._kernels.indexing import read


class DenseTensor:
    """A tensor in a scope, one to feed, or one fetched with `return_numpy=False`.

    It is Paddle's `LoDTensor`: offsets beside it may group its rows into sequences.
    """

    _dims: Sequence[int] = ()

    def __init__(self, tensor: torch.Tensor | Sequence[Sequence[int]] | None = None) -> None:
        """Hold a tensor with its LoD, or else start empty with these lengths of sequences."""
        self._held = tensor if isinstance(tensor, torch.Tensor) else None
        self._lod: Lod = () if self._held is None else lod_of(self._held)
        if isinstance(tensor, Sequence):
            self.set_recursive_sequence_lengths(tensor)

    @classmethod
    def copy_of(cls, tensor: torch.Tensor) -> DenseTensor:
        """A tensor of a run for users to keep."""
        return cls(grouped_like(tensor.detach().clone(), tensor))

    def grouping(self, rows: torch.Tensor, name: str) -> torch.Tensor:
        """These rows with this LoD, for a run. An error calls them `name`."""
        return with_lod(rows.detach(), checked(self._lod, rows, name)) if self._lod else rows

    @property
    def _t(self) -> torch.Tensor:
        if self._held is None:
            raise ValueError("this tensor holds no data yet; run the startup program first")
        return self._held

    def set(self, array: Any, place: Any = None, zero_copy: bool = False) -> None:
        """Hold a copy of `array`, or with `zero_copy` its own memory if the place is the CPU."""
        if isinstance(array, (Tensor, DenseTensor)):
            self._held = array._t.detach().to(as_device(place), copy=True)
        elif zero_copy:
            self._held = convert.view_numpy(np.asarray(array)).to(as_device(place))
        else:
            self._held = convert.from_data(np.asarray(array), None, as_device(place))

    def shape(self) -> list[int]:
        """The sizes."""
        return list(self._t.shape)

    _get_dims = shape

    def lod(self) -> list[list[int]]:
        """For each level, the offset at which each sequence starts, and last the end."""
        return offsets_of(self._lod)

    def recursive_sequence_lengths(self) -> list[list[int]]:
        """For each level, the length of each sequence."""
        return [level.lengths.tolist() for level in self._lod]

    def set_lod(self, lod: Sequence[Sequence[int]]) -> None:
        """Group the rows by the offsets of each level."""
        self._group(tuple(map(Level, lod)))

    def set_recursive_sequence_lengths(
        self, recursive_sequence_lengths: Sequence[Sequence[int]]
    ) -> None:
        """Group the rows by the lengths of each level."""
        self._group(tuple(map(Level.of_lengths, recursive_sequence_lengths)))

    def _group(self, lod: Lod) -> None:
        if problem := misfit(lod, self._rows()):
            raise ValueError(f"(InvalidArgument) the LoD does not fit the tensor: {problem}")
        self._lod = lod

    def _rows(self) -> int | None:
        """None while there are none, so that the LoD may be set first."""
        return None if self._held is None or not self._held.ndim else len(self._held) or None

    def has_valid_recursive_sequence_lengths(self) -> bool:
        """Whether the LoD still fits, now that the elements may have been set anew."""
        return misfit(self._lod, self._rows()) is None

    def _dtype(self) -> VarType:
        return as_var_type(self._t.dtype)

    def _place(self) -> Place:
        return as_place(self._t.device)

    def _is_initialized(self) -> bool:
        return self._held is not None

    def _get_float_element(self, offset: int) -> Any:
        return self._t.flatten()[offset].item()

    def _set_float_element(self, offset: int, value: Any) -> None:
        elements = self._t.clone(memory_format=torch.contiguous_format)
        elements.view(-1)[offset] = np.asarray(value).item()
        self._held = elements

    _get_double_element = _get_complex64_element = _get_complex128_element = _get_float_element
    _set_double_element = _set_complex64_element = _set_complex128_element = _set_float_element

    def _set_dims(self, dims: list[int]) -> None:
        self._dims = list(dims)

    def _mutable_data(self, place: Any, dtype: Any) -> int:
        """Hold zeros in the sizes that `_set_dims` was given, and return their address."""
        self._held = torch.zeros(self._dims, dtype=as_torch(dtype), device=as_device(place))
        return self._ptr()

    _alloc_float = partialmethod(_mutable_data, dtype="float32")
    _alloc_double = partialmethod(_mutable_data, dtype="float64")
    _alloc_int = partialmethod(_mutable_data, dtype="int32")

    def _to_dlpack(self) -> object:
        """A capsule for the memory, which can be consumed once."""
        return torch.utils.dlpack.to_dlpack(self._t.detach())

    def _ptr(self) -> int:
        return self._t.data_ptr()

    def _copy_from(self, tensor: DenseTensor, place: Any, batch_size: int = -1) -> None:
        self.set(tensor if batch_size < 0 else DenseTensor(tensor._t[:batch_size]), place)

    def __getitem__(self, index: Any) -> DenseTensor:
        return DenseTensor(read(self._t, index if isinstance(index, tuple) else (index,)).clone())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        array = convert.to_numpy(self._t)
        return array if dtype is None else array.astype(dtype, copy=False)

    def __repr__(self) -> str:
        held = "" if self._held is None else printing.format_elements(self._held, indent=12)
        return f"DenseTensor({held})"


class DenseTensorArray(list[DenseTensor]):
    """A list of tensors outside any program."""

    def _move_to_list(self) -> list[DenseTensor]:
        return list(self)


class ScopeVariable:
    """A named slot of a scope."""

    def __init__(self) -> None:
        self._tensor = DenseTensor()

    def get_tensor(self) -> DenseTensor:
        """The tensor in the slot. Setting it changes what programs see."""
        return self._tensor

    def set_int(self, number: int) -> None:
        """Keep a plain number in the slot."""
        self._number = number

    def get_int(self) -> int:
        """The number that `set_int` was given."""
        return self._number

    def is_int(self) -> bool:
        """Whether there is such a number."""
        return "_number" in vars(self)

    def get_lod_tensor_array(self) -> DenseTensorArray:
        """A persistable array as the latest run left it. Each run makes its own anew."""
        return vars(self).setdefault("_array", DenseTensorArray())

    get_dense_tensor_array = get_lod_tensor_array


class Scope:
    """State by name. A child scope also sees its parent's."""

    def __init__(self) -> None:
        self._slots: dict[str, ScopeVariable] = {}
        self._parent: Scope | None = None

    def var(self, name: str) -> ScopeVariable:
        """This scope's slot of that name, made if need be."""
        return self._slots.get(name) or self._slots.setdefault(name, ScopeVariable())

    def find_var(self, name: str) -> ScopeVariable | None:
        """The slot of that name, here or in a parent."""
        return self._slots.get(name) or (self._parent.find_var(name) if self._parent else None)

    def new_scope(self) -> Scope:
        """A child scope."""
        child = Scope()
        child._parent = self
        return child

    def local_var_names(self) -> list[str]:
        """The names of this scope's own slots."""
        return list(self._slots)

    def size(self) -> int:
        """The number of this scope's own slots."""
        return len(self._slots)

    def erase(self, names: list[str]) -> None:
        """Remove these slots."""
        for name in names:
            self._slots.pop(name, None)


class _Scopes(Settings):
    default = Scope()


_scopes = _Scopes()


def global_scope() -> Scope:
    """The scope that executors use by default."""
    return _scopes.default


@contextmanager
def scope_guard(scope: Scope) -> Iterator[None]:
    """Make `scope` the default one within the block."""
    if not isinstance(scope, Scope):
        raise TypeError(f"scope_guard takes a Scope, but received {type(scope).__name__}")
    with _scopes.guard(default=scope):
        yield


def private_scope(scope: Scope) -> Override:
    """As `scope_guard`, for paddleshim's own work: other threads keep their default scope."""
    return _scopes.using(default=scope)
