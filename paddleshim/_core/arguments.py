"""The annotations that a kernel's parameters may have, and the conversion that each selects.

| Annotation | The caller gives | The kernel gets |
| --- | --- | --- |
| `torch.Tensor`, optionally `| None` | a tensor | a torch tensor |
| `Tensors`, optionally `| None` | a list of tensors | a list of torch tensors |
| `Operand` | a tensor, array or number | a torch tensor or a number |
| `Int`, `Scalar` | a number or a one-element tensor | a number |
| `Ints` | an int, a tensor, or a list of either | an int or a list of ints |
| `DType` | any spelling of a dtype | a torch dtype |
| `Tree` | tensors anywhere in tuples, lists and slices | torch tensors there |
| anything else | a plain attribute | the same |

`None` passes through all but the first two, which need their `| None`.
"""

from __future__ import annotations

import enum
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
import torch

from paddleshim._core import convert
from paddleshim._core.dtype import as_torch, differentiable
from paddleshim._core.place import current_device
from paddleshim._core.tensor import Tensor, TensorBase, describe, wrap

Tensors: TypeAlias = Sequence[torch.Tensor]
Operand: TypeAlias = Any
Int: TypeAlias = int
Scalar: TypeAlias = float
Ints: TypeAlias = Any
DType: TypeAlias = torch.dtype
Tree: TypeAlias = Any

NUMBERS = frozenset({int, float, bool, complex})
_PLAIN_NUMBERS = (int, float, complex, torch.SymInt, torch.SymFloat)


class Kind(enum.Enum):
    """How an argument is converted. The values are the annotations."""

    TENSOR = "torch.Tensor"
    TENSORS = "Tensors"
    OPERAND = "Operand"
    INT = "Int"
    SCALAR = "Scalar"
    INTS = "Ints"
    DTYPE = "DType"
    TREE = "Tree"
    PLAIN = ""


def map_tree(function: Callable[[Any], Any], tree: Any, leaf: Any) -> Any:
    """A copy of nested tuples, lists and slices, with `function` applied to each `leaf` type."""
    if isinstance(tree, leaf):
        return function(tree)
    if isinstance(tree, list):
        return [map_tree(function, item, leaf) for item in tree]
    if isinstance(tree, tuple):
        return tuple([map_tree(function, item, leaf) for item in tree])
    if isinstance(tree, slice):
        return slice(*map_tree(function, (tree.start, tree.stop, tree.step), leaf))
    return tree


def leaves(tree: Any, leaf: Any) -> Iterator[Any]:
    """Each `leaf` type in nested tuples, lists and slices, in order."""
    if isinstance(tree, leaf):
        yield tree
    elif isinstance(tree, (list, tuple)):
        for item in tree:
            yield from leaves(item, leaf)
    elif isinstance(tree, slice):
        yield from leaves((tree.start, tree.stop, tree.step), leaf)


def unwrap_tree(tree: Any) -> Any:
    """Torch tensors in place of Tensors."""
    return map_tree(operator.attrgetter("_t"), tree, TensorBase)


def wrap_tree(tree: Any) -> Any:
    """Tensors in place of torch tensors."""
    return map_tree(wrap, tree, torch.Tensor)


def laid_out(result: torch.Tensor) -> torch.Tensor:
    """Paddle's results are row-major unless they are views. Torch's follow their operands."""
    return result.contiguous() if result._base is None else result


def read_number(value: Any) -> Any:
    """The Python number in a one-element torch tensor. Anything else is returned as it is."""
    if not isinstance(value, torch.Tensor):
        return value
    if value.numel() != 1:
        raise ValueError(f"expected a tensor of one element, but received {describe(value)}")
    return value.item()


def read_ints(value: Any) -> Any:
    """Python ints for a torch tensor, or for a list that holds some."""
    if isinstance(value, torch.Tensor):
        return value.flatten().tolist() if value.ndim else value.item()
    return [read_number(item) for item in value] if isinstance(value, list) else value


#: For the attributes that may be given as tensors: how their values are read at run time.
READERS = {Kind.INT: read_number, Kind.SCALAR: read_number, Kind.INTS: read_ints}


class NotATensorError(ValueError, TypeError):
    """Paddle raises ValueError for this in eager mode and TypeError in static mode."""


class NotAnIntegerError(TypeError, ValueError):
    """Paddle raises either for a size or an axis that is no integer, depending on the operator."""


def _tensor(value: Any) -> TensorBase:
    if not isinstance(value, TensorBase):
        raise NotATensorError(f"must be a Tensor, but received {type(value).__name__}")
    return value


def _tensors(value: Any) -> list[TensorBase]:
    if not isinstance(value, (list, tuple)):
        raise NotATensorError(f"must be a list of Tensors, but received {type(value).__name__}")
    return [_tensor(item) for item in value]


def _operand(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return wrap(convert.from_data(value, None, current_device()))
    if isinstance(value, np.generic):
        return value.item()
    return value if isinstance(value, _PLAIN_NUMBERS) else _tensor(value)


def _int(value: Any) -> Any:
    if isinstance(value, TensorBase):
        if differentiable(value._spec.dtype):
            raise NotAnIntegerError(f"must hold integers, but received a tensor {describe(value)}")
        return value
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if isinstance(value, torch.SymInt):  # a size under `torch.export`
        return value
    if not isinstance(value, (int, np.integer)):
        raise NotAnIntegerError(f"must hold integers, but received {value!r}")
    return int(value)


def _scalar(value: Any) -> Any:
    if isinstance(value, (np.generic, np.ndarray)):
        return value.item()
    if not isinstance(value, (*_PLAIN_NUMBERS, TensorBase)):
        raise TypeError(f"must be a number or a Tensor, but received {value!r}")
    return value


def _ints(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, (list, tuple, range)):
        if any(isinstance(x, TensorBase) and x._spec.dtype is torch.bool for x in value):
            raise NotAnIntegerError("must hold integers, but received a tensor of bools")
        return [_int(item) for item in value]
    return _int(value)


#: Checks an argument and puts it in its canonical form. Tensors stay wrapped.
NORMALISERS: dict[Kind, Callable[[Any], Any]] = {
    Kind.TENSOR: _tensor,
    Kind.TENSORS: _tensors,
    Kind.OPERAND: _operand,
    Kind.INT: _int,
    Kind.SCALAR: _scalar,
    Kind.INTS: _ints,
    Kind.DTYPE: as_torch,
}


def plain_ints(value: Any) -> Any:
    """A list of Python's ints, or None, quickly. Raises TypeError for any other `Ints`."""
    if type(value) is not list:
        if value is None:
            return value
        if isinstance(value, Tensor):
            raise TypeError
    for item in value:
        if type(item) is not int:
            raise TypeError
    return [*value]
