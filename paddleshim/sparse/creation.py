"""Making sparse tensors."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import torch

from paddleshim._core.aliases import DTypeLike, TensorLike
from paddleshim._core.dtype import dtype_name
from paddleshim._core.mode import mode
from paddleshim._core.namespace import export
from paddleshim._core.place import as_device, as_place
from paddleshim._core.spec import UNKNOWN
from paddleshim._core.tensor import Tensor, TensorBase, describe
from paddleshim._kernels import sparse as kernels
from paddleshim.sparse._tensor import Pattern, SparseTensor, as_leaf
from paddleshim.tensor.conversion import to_tensor
from paddleshim.tensor.manipulation import astype


def _tensor(data: Any, place: Any, dtype: Any = None) -> Any:
    if not isinstance(data, TensorBase):
        return to_tensor(data, dtype, place)
    data = data if dtype is None else astype(data, dtype)
    return data if mode.recorder else data.to(as_place(as_device(place)))


def _index(name: str, data: Any, place: Any, ndim: int) -> Any:
    index = _tensor(data, place)
    if index._spec.dtype not in (torch.int8, torch.int16, torch.int32, torch.int64):
        raise TypeError(f"{name} must be signed integers, not {dtype_name(index.dtype)}")
    if index.ndim != ndim:
        raise ValueError(f"{name} must be {ndim}-D, but it is {describe(index)}")
    return index


def _values(data: Any, place: Any, dtype: Any, stop_gradient: bool) -> Any:
    values = _tensor(data, place, dtype or None)
    if values.ndim == 0:
        raise ValueError("values must have a row for each entry, but it is 0-D")
    if mode.recorder is None:
        values.stop_gradient = stop_gradient
    return values[:]


def _fitted(indices: Any, values: Any, shape: Sequence[Any] | None) -> list[Any]:
    """The sizes of the sparse axes. Those that `shape` does not give just hold the entries."""
    count, tail = indices.shape[0], list(values.shape[1:])
    if shape is None:
        shape = [UNKNOWN] * count + tail
    shape = [UNKNOWN if size is None else int(size) for size in shape]
    if not isinstance(indices, Tensor):
        least = [indices[axis].max() + 1 for axis in range(count)]
    elif len(values) != indices.shape[1]:
        raise ValueError(f"there are {indices.shape[1]} positions, but {len(values)} values")
    elif indices._t.numel() == 0:
        least = [0] * count
    else:
        lowest, highest = torch.stack(indices._t.aminmax(dim=1)).tolist()
        least = [index + 1 for index in highest]
        if min(lowest) < 0 or any(0 <= n < m for n, m in zip(shape, least, strict=False)):
            raise ValueError(f"the indices, from {lowest} to {highest}, do not fit in {shape}")
    if len(shape) < count or (isinstance(values, Tensor) and len(shape) != count + len(tail)):
        raise ValueError(f"{count} sparse axes and the dense axes {tail} do not make {shape}")
    return [fit if size == UNKNOWN else size for size, fit in zip(shape, least, strict=False)]


def sparse_coo_tensor(
    indices: Any,
    values: Any,
    shape: Sequence[int] | None = None,
    dtype: DTypeLike = None,
    place: Any = None,
    stop_gradient: bool = True,
) -> TensorLike:
    """A COO tensor. `indices` has a row for each sparse axis and a column for each of `values`.

    As in Paddle, `stop_gradient` is set on `values` too, in eager mode.
    """
    indices = _index("indices", indices, place, 2)
    values = _values(values, place, dtype, stop_gradient)
    declared_as_column = not isinstance(values, Tensor) and values._spec.shape[1:] == (1,)
    if declared_as_column and shape is not None and len(shape) == indices.shape[0]:
        values = values.reshape([-1])  # `shape` decides whether there is a dense axis
    return SparseTensor(Pattern(indices, _fitted(indices, values, shape)), values)


def sparse_csr_tensor(
    crows: Any,
    cols: Any,
    values: Any,
    shape: Sequence[int] | None = None,
    dtype: DTypeLike = None,
    place: Any = None,
    stop_gradient: bool = True,
) -> TensorLike:
    """A CSR matrix or batch. `crows` has where each row starts, from zero in each matrix."""
    crows, cols = _index("crows", crows, place, 1), _index("cols", cols, place, 1)
    values = _values(values, place, dtype, stop_gradient)
    if shape is None:
        matrices = int((crows[1:] < crows[:-1]).sum()) + 1
        shape = [matrices] * (matrices > 1) + [len(crows) // matrices - 1, UNKNOWN]
    shape = [int(size) for size in shape]
    if len(shape) not in (2, 3) or values.ndim != 1:
        raise ValueError(f"CSR takes 2 or 3 axes and 1-D values, not {shape} and {values.shape}")
    if not crows._spec.admits([math.prod(shape[:-2]) * (shape[-2] + 1)]):
        raise ValueError(f"crows needs {shape[-2] + 1} elements a matrix, but is {describe(crows)}")
    indices = kernels.sparse_csr_indices(crows, cols, shape)
    return as_leaf(SparseTensor(Pattern(indices, _fitted(indices, values, shape), True), values))


export(globals())
