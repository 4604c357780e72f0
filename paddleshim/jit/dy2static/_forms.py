"""How the Python values of several paths become one value, whose tensors the program chooses.

A `Form` is what the values have in common. It takes each apart into the same list of tensors, and
builds the common value from such a list.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from types import CellType
from typing import Any, NamedTuple

import torch

from paddleshim._core import errors
from paddleshim._core.kernel import cast
from paddleshim._core.spec import UNKNOWN, Spec, common_shape
from paddleshim._core.tensor import TensorBase, describe
from paddleshim._kernels import creation
from paddleshim.jit.dy2static import _heap
from paddleshim.jit.dy2static._values import (
    NUMBERS,
    Conflict,
    Forward,
    TensorList,
    absence,
    number_dtype,
    recording,
    widened,
)

#: The value of a variable that a path has not assigned.
UNBOUND: Any = object()
#: The value of a key or an attribute that a path has not set. Unlike a variable, it can be sought.
_MISSING: Any = object()


class Held(NamedTuple):
    """A value at the end of a path, with the contents that containers had there."""

    value: Any
    heap: Mapping[int, _heap.Contents]

    def contents(self) -> _heap.Contents:
        if self.value is UNBOUND:
            return {}
        return self.heap[id(self.value)] if id(self.value) in self.heap else _heap.read(self.value)

    def part(self, key: Any) -> Held:
        lacking = UNBOUND if self.value is UNBOUND or type(self.value) is CellType else _MISSING
        value = self.contents().get(key, lacking)
        if (
            isinstance(value, TensorList)
            and value.owner is not None
            and type(self.value) is not Forward
        ):
            value = value.owner
        return Held(value, self.heap)

    def resolved(self) -> Held:
        """The stand-in of a container that has one."""
        if isinstance(self.value, _heap.SEQUENCES) and type(self.part(0).value) is Forward:
            return self.part(0).part("target")
        return self


class Form:
    def tensors(self, held: Held) -> list[Any]:
        """Take a value apart. One that is `UNBOUND` gives zeros."""
        return []

    def specs(self) -> list[Spec]:
        return []

    def build(self, tensors: Iterator[Any]) -> Any:
        raise NotImplementedError


@dataclass
class Constant(Form):
    """The same object on every path, or a `Conflict`."""

    value: Any = field(compare=False)
    conflicting: bool = False

    def build(self, tensors: Iterator[Any]) -> Any:
        return self.value


@dataclass
class Leaf(Form):
    """Tensors or numbers."""

    spec: Spec

    def tensors(self, held: Held) -> list[Any]:
        value, dtype = held.value, self.spec.dtype
        if isinstance(value, TensorBase):
            return [value if value._spec.dtype is dtype else cast(value, dtype)]
        if self.spec.array:
            return [TensorList.of([], self.spec).array]
        sizes = [1 if size == UNKNOWN else size for size in self.spec.shape]
        return [creation.full(sizes, 0 if value is UNBOUND else value, dtype)]

    def specs(self) -> list[Spec]:
        return [self.spec]

    def build(self, tensors: Iterator[Any]) -> Any:
        return widened(next(tensors), self.spec)


@dataclass
class Grown(Leaf):
    """Lists of several lengths."""

    def tensors(self, held: Held) -> list[Any]:
        held = held.resolved()
        if isinstance(held.value, TensorList):
            return [held.part("array").value]
        return [TensorList.of(held.contents().values(), self.spec).array]

    def build(self, tensors: Iterator[Any]) -> Any:
        return TensorList(super().build(tensors))


@dataclass
class Parts(Form):
    """Containers or objects with the same keys."""

    like: Any = field(compare=False)
    parts: dict[Any, Form]

    def tensors(self, held: Held) -> list[Any]:
        return [t for key, part in self.parts.items() for t in part.tensors(held.part(key))]

    def specs(self) -> list[Spec]:
        return [spec for part in self.parts.values() for spec in part.specs()]

    def contents(self, tensors: Iterator[Any]) -> _heap.Contents:
        built = {key: part.build(tensors) for key, part in self.parts.items()}
        return {key: item for key, item in built.items() if item is not UNBOUND}

    def build(self, tensors: Iterator[Any]) -> Any:
        contents = self.contents(tensors)
        if isinstance(self.like, tuple):
            return getattr(self.like, "_make", tuple)(contents.values())
        _heap.write(twin := copy.copy(self.like), contents)
        return twin


@dataclass
class Optional(Form):
    """None on some paths. A flag says which, for `is None`."""

    present: Form

    def tensors(self, held: Held) -> list[Any]:
        flag = Leaf(Spec((), torch.bool)).tensors(Held(absence(held.value), {}))
        return flag + self.present.tensors(Held(UNBOUND, {}) if held.value is None else held)

    def specs(self) -> list[Spec]:
        return [Spec((), torch.bool), *self.present.specs()]

    def build(self, tensors: Iterator[Any]) -> Any:
        flag, value = next(tensors), self.present.build(tensors)
        recording.absent[id(value)] = value, flag
        return value


def _described(held: Held) -> str:
    if isinstance(held.value, TensorBase):
        return describe(held.value)
    if isinstance(held.value, (tuple, *_heap.SEQUENCES)):
        items = ", ".join(_described(held.part(key)) for key in list(held.contents())[:4])
        return f"a {type(held.value).__name__} [{items}]"
    plain = isinstance(held.value, (str, type(None), *NUMBERS))
    other = "not set" if held.value is _MISSING else f"a {type(held.value).__name__}"
    return repr(held.value) if plain else other


def _conflict(paths: list[Held]) -> Form:
    for held in paths:
        if isinstance(held.resolved().value, Conflict):
            return Constant(held.resolved().value, True)
    shown = list(dict.fromkeys(map(_described, paths)))
    return Constant(Conflict(shown[0], shown[-1], errors.origin()), True)


def _common_spec(values: list[Any]) -> Spec | None:
    """The spec of these tensors and numbers. A number has size 1, so it broadcasts as it did."""
    specs = [value._spec for value in values if isinstance(value, TensorBase)]
    numbers = [number_dtype(value) for value in values if isinstance(value, NUMBERS)]
    if not values or len(specs) + len(numbers) < len(values):
        return None
    if specs and all(spec.array for spec in specs):  # one of rank 0 may still be empty
        specs = [spec for spec in specs if spec.ndim] or specs
    if len({(spec.ndim, spec.dtype, spec.array) for spec in specs}) > 1:
        return None
    common = specs[0].bare() if specs else Spec((), numbers[0])
    for shape in [*(spec.shape for spec in specs), *((1,) * common.ndim for _ in numbers)]:
        common = replace(common, shape=common_shape(common.shape, shape))
    for dtype in numbers:
        if not torch.can_cast(dtype, common.dtype):
            common = replace(common, dtype=dtype)
    return common


def of_lists(paths: list[Held]) -> Form:
    """The form of lists that are to be held as arrays."""
    items: list[Any] = []
    specs = []
    for held in map(Held.resolved, paths):
        if isinstance(held.value, TensorList):
            specs.append(held.part("array").value._spec)
        elif isinstance(held.value, list):
            items += held.contents().values()
        else:
            return _conflict(paths)
    spec = _common_spec([*items, *(_Described(spec) for spec in specs)])
    if spec is None or (spec.ndim and any(isinstance(item, NUMBERS) for item in items)):
        return _conflict(paths)
    return Grown(replace(spec, array=True))


class _Described(TensorBase):
    """An item of an array."""

    def __init__(self, array: Spec) -> None:
        self.spec = replace(array, array=False)

    @property
    def _spec(self) -> Spec:
        return self.spec


def of_contents(paths: list[Held], varying: bool = False) -> Form:
    """The form of containers or objects, by what they hold."""
    like = paths[0].value
    keys = list(dict.fromkeys(key for held in paths for key in held.contents()))
    if isinstance(like, set):
        return _conflict(paths)
    if isinstance(like, (tuple, *_heap.SEQUENCES)):
        uneven = any(len(held.contents()) != len(keys) for held in paths)
        if uneven or any(held.resolved() is not held for held in paths):
            return of_lists(paths)
    parts = {key: of([held.part(key) for held in paths], varying) for key in keys}
    return Parts(like, parts)


def _equal(first: Any, second: Any) -> bool:
    plain = type(first) is type(second) and isinstance(first, (str, range, *NUMBERS))
    return first is second or (plain and first == second)


def _kind(value: Any) -> type | None:
    """The type of a value that can be taken apart. Shapes are lists or tuples."""
    if type(value) is not tuple and isinstance(value, tuple) and hasattr(value, "_make"):
        return type(value)
    if isinstance(value, (list, tuple)):
        return list if isinstance(value, list) else tuple
    is_record = isinstance(value, dict) or (_heap.has_attributes(value) and not callable(value))
    return type(value) if is_record else None


def of(paths: list[Held], varying: bool = False) -> Form:
    """The form of the values that a variable has on several paths.

    With `varying`, each path made its own tensors, so even one that only one path has must be
    passed out of it.
    """
    bound = [held for held in paths if held.value is not UNBOUND]
    values = [held.value for held in bound]
    varying = varying or len(bound) < len(paths)
    if not values:
        return Constant(UNBOUND)
    if all(_equal(values[0], value) for value in values) and not (
        varying and _has_tensors(bound[0])
    ):
        return Constant(values[0])
    present = [held for held in bound if held.value is not None]
    form = _of_present(present, varying or len(present) < len(bound))
    if all(absence(value) is False for value in values):
        return form
    return Optional(form) if isinstance(form, (Leaf, Parts)) else _conflict(bound)


def _has_tensors(held: Held, depth: int = 6) -> bool:
    """Whether a path may have put tensors in a value. What it found there is tracked apart."""
    if depth and _kind(held.value) is not None and id(held.value) not in held.heap:
        return any(_has_tensors(held.part(key), depth - 1) for key in held.contents())
    return isinstance(held.value, TensorBase)


def _of_present(paths: list[Held], varying: bool) -> Form:
    values = [held.value for held in paths]
    if (spec := _common_spec(values)) is not None:
        return Leaf(spec)
    if any(isinstance(held.resolved().value, TensorList) for held in paths):
        return of_lists(paths)
    kinds = set(map(_kind, values))
    if None in kinds or (len(kinds) > 1 and kinds != {list, tuple}):
        return _conflict(paths)
    return of_contents(paths, varying)
