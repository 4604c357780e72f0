"""What stands in for Python values that depend on tensors."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import torch

from paddleshim._core import errors
from paddleshim._core.dtype import default_dtype
from paddleshim._core.kernel import cast
from paddleshim._core.spec import UNKNOWN, Spec
from paddleshim._core.tensor import TensorBase, describe
from paddleshim._ir.program import defaults
from paddleshim._ir.variable import Variable
from paddleshim._kernels import array as arrays
from paddleshim._kernels import creation, shape

NUMBERS = (bool, int, float, np.bool_, np.integer, np.floating)


class Dygraph2StaticException(TypeError):
    """Python code that cannot become a program."""


def refuse(problem: str) -> NoReturn:
    """Raise, and name the user's line."""
    raise Dygraph2StaticException(f"{problem}\n{errors.origin()}")


class _Recording(threading.local):
    """What is kept while one outermost function is converted."""

    active = False

    def reset(self) -> None:
        #: By id, each value that may really be None, with the tensor that says whether it is.
        self.absent: dict[int, tuple[Any, Variable]] = {}
        #: What puts back the containers that have been given variables.
        self.undo: list[Callable[[], None]] = []


recording = _Recording()


def absence(value: Any) -> Any:
    """Whether a value is None: a bool, or a tensor."""
    known = recording.absent.get(id(value)) if recording.active else None
    return value is None if known is None else known[1]


@dataclass(frozen=True)
class Conflict:
    """The value of a variable to which two paths gave things that no one tensor can hold."""

    first: str
    second: str
    origin: errors.Origin

    def refuse(self, *_: Any) -> NoReturn:
        refuse(
            f"a value is {self.first} on one path and {self.second} on another, after\n"
            f"{self.origin}\nA program cannot hold both, but the value is used at"
        )

    __bool__ = __iter__ = refuse


def number_dtype(number: Any) -> torch.dtype:
    """The dtype of the tensor that a number becomes."""
    if isinstance(number, (bool, np.bool_)):
        return torch.bool
    return torch.int64 if isinstance(number, (int, np.integer)) else default_dtype()


def as_tensor(value: Any) -> Any:
    """A tensor as it is, and a number as a 0-D one."""
    if isinstance(value, NUMBERS):
        return creation.full([], value, number_dtype(value))
    if not isinstance(value, TensorBase):
        refuse(f"a list whose length depends on a tensor cannot hold a {type(value).__name__}")
    return value


def scalar(tensor: TensorBase, dtype: torch.dtype | None = None) -> Any:
    """The one element of a tensor, as a 0-D tensor."""
    if any(size not in (1, UNKNOWN) for size in tensor._spec.shape):
        refuse(f"a tensor of one element is needed here, but this one is {describe(tensor)}")
    tensor = shape.reshape(tensor, []) if tensor.ndim else tensor
    return tensor if dtype in (None, tensor._spec.dtype) else cast(tensor, dtype)


def integer(value: Any) -> Any:
    """A 0-D int64 tensor, or an int where the tensor is a size that is already known."""
    if not isinstance(value, TensorBase):
        return value
    known, block = value._spec.values, defaults.main.current_block()
    steady = isinstance(value, Variable) and (value.value.block is block or not block.repeats)
    if steady and known and len(known) == 1 and known[0] is not None:
        return known[0]
    return scalar(value, torch.int64)


def widened(variable: Variable, spec: Spec) -> Variable:
    """Forget what a new variable's spec has over `spec`."""
    variable.value.spec = spec
    return variable


def _needs_length(*_: Any) -> NoReturn:
    refuse(
        "the length of this sequence is not known until the program runs, so it can only be "
        "indexed, joined by concat or stack, or iterated by a `for` statement"
    )


class TensorList:
    """A list whose length depends on a tensor. It is held as a tensor array."""

    #: The list that it stands in for, and under which every alias must keep knowing it.
    owner: list[Any] | None = None

    def __init__(self, array: Variable) -> None:
        self.array = array

    @classmethod
    def of(cls, items: Iterable[Any], spec: Spec) -> TensorList:
        """A list of these items, and later of any that have this spec."""
        array = arrays.create_array(spec.dtype)
        for position, item in enumerate(items):
            item = item if isinstance(item, TensorBase) else creation.full([], item, spec.dtype)
            array = arrays.array_write(array, item, position)
        return cls(widened(array, Spec(spec.shape, spec.dtype, array=True)))

    def _position(self, index: Any) -> Any:
        if not isinstance(index, (int, np.integer, TensorBase)):
            _needs_length()
        index = integer(index)
        if isinstance(index, TensorBase):
            return index + cast(index < 0, torch.int64) * arrays.array_length(self.array)
        return arrays.array_length(self.array) + index if index < 0 else index

    def _write(self, position: Any, item: Any) -> None:
        item, held = as_tensor(item), self.array._spec
        if (item.ndim, item._spec.dtype) != (held.ndim, held.dtype):
            refuse(f"a list whose length depends on a tensor holds {describe(held)}, not {item}")
        self.array = arrays.array_write(self.array, item, position)

    def __getitem__(self, index: Any) -> Variable:
        return arrays.array_read(self.array, self._position(index))

    def __setitem__(self, index: Any, item: Any) -> None:
        self._write(self._position(index), item)

    def append(self, item: Any) -> None:
        self._write(arrays.array_length(self.array), item)

    def extend(self, items: Iterable[Any]) -> None:
        for item in items:
            self.append(item)

    def __iadd__(self, items: Iterable[Any]) -> TensorList:
        self.extend(items)
        return self

    def copy(self) -> TensorList:
        return TensorList(self.array)

    def __add__(self, items: Iterable[Any]) -> TensorList:
        return self.copy().__iadd__(items)

    __len__ = __iter__ = __eq__ = pop = insert = remove = reverse = clear = _needs_length


@dataclass(frozen=True, eq=False)
class Steps:
    """A sequence of unknown length, such as `range(tensor)`."""

    length: Any
    item: Callable[[Any], Any]

    __len__ = __iter__ = _needs_length


def load(value: Any) -> Any:
    """The value of a name, an attribute or a subscript, as rewritten code is to use it."""
    if type(value) in (list, set, deque) and len(value) == 1:
        (item,) = value
        value = item.target if type(item) is Forward else value
    if type(value) is Conflict:
        value.refuse()
    return value


@dataclass(eq=False)
class Forward:
    """The only item of a container that has a stand-in. Other frames may hold the container."""

    target: TensorList | Conflict

    @classmethod
    def of(cls, container: Any, target: TensorList | Conflict) -> Forward:
        if isinstance(target, TensorList):
            target.owner = container
        return cls(target)
