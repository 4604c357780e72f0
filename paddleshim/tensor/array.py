"""Tensor arrays: Python lists in eager mode, variables that loops can carry in static mode."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddleshim._core.aliases import TensorLike, TensorOrList
from paddleshim._core.namespace import export
from paddleshim._core.public import without_zero_dim
from paddleshim._core.tensor import TensorBase
from paddleshim._core.versions import release
from paddleshim._ir.recorder import in_dynamic_mode
from paddleshim._ir.variable import Variable
from paddleshim._kernels import array as arrays


def _is_list(array: Any) -> bool:
    if not (isinstance(array, list) or (isinstance(array, TensorBase) and array._spec.array)):
        raise TypeError(f"expected a tensor array, but received {type(array).__name__}")
    return isinstance(array, list)


def create_array(dtype: Any, initialized_list: Sequence[TensorBase] | None = None) -> TensorOrList:
    """A tensor array, empty or with these tensors."""
    if not isinstance(initialized_list, (list, tuple, type(None))):
        raise TypeError(f"expected a list of tensors, but received {initialized_list!r}")
    array = [] if in_dynamic_mode() else arrays.create_array(dtype)
    for position, x in enumerate(initialized_list or ()):
        array_write(x, position, array)
    return array


def array_write(x: TensorBase, i: TensorLike, array: Any = None) -> Any:
    """Put `x` at position `i` of `array`, or of a new one, and return the array."""
    if not isinstance(x, TensorBase):
        raise TypeError(f"an array holds tensors, but received {type(x).__name__}")
    array = create_array(x.dtype) if array is None else array
    if not _is_list(array):
        array._receive(arrays.array_write(array, x, i))
    elif 0 <= int(i) <= len(array):
        array[int(i) : int(i) + 1] = [x]
    else:
        raise AssertionError(f"cannot write at {int(i)} in an array of length {len(array)}")
    return array


def array_read(array: Any, i: TensorLike) -> Any:
    """The tensor at position `i`."""
    return array[int(i)] if _is_list(array) else arrays.array_read(array, i)


def array_length(array: Any) -> Any:
    """The number of tensors in an array."""
    if _is_list(array):
        return len(array)
    length = arrays.array_length(array)
    return length if release.zero_dim else without_zero_dim(length)


def tensor_array_to_tensor(
    input: TensorOrList, axis: int = 1, use_stack: bool = False, name: str | None = None
) -> Sequence[TensorLike]:
    """An array's tensors concatenated or stacked, and how much of `axis` each takes."""
    _is_list(input)
    return arrays.array_to_tensor(input, axis, use_stack)


def _append(array: Variable, x: TensorBase) -> None:
    """Put `x` at the end of a tensor array."""
    array_write(x, array_length(array), array)


def _pop(array: Variable, index: Any = -1) -> Any:
    """Take a tensor, by default the last, out of a tensor array."""
    x = array_read(array, index)
    array._receive(arrays.array_without(array, index))
    return x


Variable.append, Variable.pop = _append, _pop  # type: ignore[attr-defined]

export(globals())
